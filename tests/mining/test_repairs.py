"""Tests of which values `Format.repair` corrects and which it must keep."""

import random

import pytest
from support.columns import generate_column

import regrain
from regrain.mining import FitOptions, count_values, fit_column


@pytest.mark.parametrize(
    ("kind", "corrupted", "expected"),
    [
        ("amount", "$7l9.31", "$719.31"),
        ("amount", "$48,20", "$48.20"),
        ("amount", " $48.20", "$48.20"),
        ("amount", '"$48.20"', "$48.20"),
        ("date", "2O21-O3-14", "2021-03-14"),
        ("date", "2021–03–14", "2021-03-14"),
        ("code", "AB\u00a012", "AB 12"),
        ("code", "AB 1\u200b2", "AB 12"),
        ("code", "ab 12", "AB 12"),
        ("code", "АВ 12", "AB 12"),
        ("city", "Gdnask", "Gdansk"),
        ("city", "Malrno", "Malmo"),
        ("city", "TOLEDO", "Toledo"),
        ("cyrillic", "БГ-l23", "БГ-123"),
    ],
)
def test_edit_error_is_repaired_in_seen_and_unseen_values(kind, corrupted, expected):
    values = generate_column(kind, 1000)
    assert regrain.mine([*values, corrupted]).repair(corrupted) == expected
    assert regrain.mine(values).repair(corrupted) == expected


@pytest.mark.parametrize(
    ("kind", "value"),
    [
        ("zip", "1234"),
        ("zip", "12x45"),
        ("zip", "see note"),
        ("zip", "1.2E+04"),
        ("amount", "$12.3"),
        ("amount", "$45.10 (old)"),
        ("amount", "$45.10"),
        ("day_first", "03/25/2021"),
        ("date", "2021-02-30"),
    ],
)
def test_ambiguous_error_has_no_repair(kind, value):
    assert regrain.mine([*generate_column(kind), value]).repair(value) is None


def test_mojibake_is_repaired():
    values = ["Orléans", "Nîmes", "Lyon", "Besançon"] * 40
    assert regrain.mine([*values, "OrlÃ©ans"]).repair("OrlÃ©ans") == "Orléans"


def test_leading_zeros_are_restored_in_padded_column():
    values = [f"{number:06}" for number in random.Random(0).sample(range(3000), 300)]
    assert regrain.mine([*values, "1234"]).repair("1234") == "001234"


@pytest.mark.parametrize(
    ("frequent", "rare"),
    [
        (["MA", "NY", "TX"], "ME"),
        (["10", "20", "50"], "11"),
        (["Y", "N"], "U"),
        (["North Carolina", "Texas"], "South Carolina"),
        (["Technician I", "Driver"], "Technician II"),
        (["employee", "contractor"], "employer"),
        (["roasted", "boiled"], "toasted"),
        (["M8x20", "M6x16", "M10x30"], "M8x200"),
        (["E11.9", "I25.1", "J45.9", "M54.5"], "J45.90"),
        (["2500", "1800", "3200", "4100"], "25000"),
        (["TS-100", "TS-200", "TS-300"], "TS-1000"),
        (["Sarah Mathews", "John Smith"], "Sarah Matthews"),
    ],
)
def test_plausible_value_is_not_repaired_to_frequent_neighbour(frequent, rare):
    assert regrain.mine([*frequent * 200, rare]).repair(rare) is None


PERCENTS = [f"{number % 90 + 10}%" for number in range(2000)]
COUNTS = [str(number % 50) for number in range(1, 900)]
PRICES = [f"{number * 7.13:.2f}" for number in range(1, 200)]
TIMES = [f"{number % 24:02}:{number % 60:02}" for number in range(300)]


@pytest.mark.parametrize(
    ("frequent", "variants"),
    [
        (PERCENTS, ["100%"]),
        (COUNTS, ["1.5", ">40", "10+", "~20", "1/2", "1,5", "2-3", "5k"]),
        (PRICES, ["(12.00)", "12.505", "12.50-", "-12.50"]),
        (generate_column("amount"), ["€12.50", "-$12.50", "512.50"]),
        ([str(number) for number in range(100, 400)], ["221B"]),
        ([f"{number * 7} kg" for number in range(1, 200)], ["14 g"]),
        ([f"{number}°C" for number in range(40)] * 9, ["30°F"]),
        (TIMES, ["-01:30"]),
        (["Iran", "Iceland", "Gambia", "Austria"] * 100, ["Iraq", "Ireland", "Zambia"]),
        (["Mary", "John", "Maria", "Daniel"] * 60, ["Mark", "Joan", "Mario", "Daniela"]),
        (["Columbia", "Frankfort", "Anderson"] * 100, ["Colombia", "Frankfurt", "Andersen"]),
        (["Mr"] * 300 + ["Ms"] * 100, ["Mrs", "Dr"]),
        (["A", "B", "C", "D"] * 100, ["A+", "B-", "C#"]),
        (["Galaxy S23", "Pixel 8"] * 100, ["Pixel 8a", "Galaxy S23+"]),
        (["approved", "refused"] * 100, ["approved?"]),
    ],
)
def test_plausible_variants_have_no_repair(frequent, variants):
    mined = regrain.mine([*frequent, *variants])
    assert {value: mined.repair(value) for value in variants} == dict.fromkeys(variants)


def test_short_hour_is_repaired_only_by_zero_padding():
    assert regrain.mine([*TIMES, "1:30"]).repair("1:30") in (None, "01:30")


def test_frequent_word_is_restored_in_unseen_value():
    rng = random.Random(0)
    streets = [f"{rng.randrange(1, 900)} {name} Avenue" for name in generate_column("city", 300)]
    assert regrain.mine([*streets, "907 Toledo Avneue"]).repair("907 Toledo Avneue") == (
        "907 Toledo Avenue"
    )


@pytest.mark.parametrize("lettered", ["1600B", "48S", "A1075"])
def test_house_number_suffix_is_kept(lettered):
    rng = random.Random(0)
    numbers = [str(rng.randrange(1, 10 ** rng.randint(2, 5))) for _ in range(800)]
    assert regrain.mine([*numbers, "1600B", "48S", "A1075", "33O", "l2"]).repair(lettered) is None


def test_rare_name_is_not_repaired():
    names = [name.split()[0] for name in generate_column("name", 80)]
    table = {"surname": [*[*names, "Wojtekian"] * 25, "Wojtekkian"]}
    assert regrain.fix(table).changes.is_empty()


def test_classification_does_not_depend_on_earlier_calls():
    model = fit_column(count_values(["98765"]), FitOptions(regexes=("[0-9]{5}",)))
    before = model.classify_values({"12O45": 1})
    model.classify_values({"x" * 1500: 1})
    assert before["12O45"].suggestion == "12045"
    assert model.classify_values({"12O45": 1}) == before
