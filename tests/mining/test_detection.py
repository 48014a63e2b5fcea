"""What `profile` and `fix` say about the errors of real tables, and about rare valid values."""

import json
import random
import unicodedata

import pytest
from support.columns import generate_column

import regrain
from regrain.mining.detection.network import WEIGHTS_PATH, load_weights

TOWNS = ["Lincoln", "Springfield", "Riverside", "Franklin", "Clinton", "Georgetown", "Salem"]
TRADES = ["PLUMBING", "CONSTRUCTION", "CATERING", "INSURANCE", "PRINTING", "LANDSCAPING"]
OWNERS = ["MILLER", "GARCIA", "TAYLOR", "NGUYEN", "WILSON", "PATEL", "BROWN", "SCOTT", "YOUNG"]


def get_findings(cells, name="value", **other_columns):
    findings = regrain.profile({name: cells, **other_columns}).findings.filter(column=name)
    return {finding["value"]: finding for finding in findings.iter_rows(named=True)}


def get_changes(table, rules=None):
    return set(regrain.fix(table, rules).changes.select("old", "new").rows())


def draw_values(values, size=600):
    return random.Random(0).choices(values, k=size)


def generate_companies():
    suffixes = ["LLC", "INC", "SERVICES", "GROUP", "COMPANY"]
    return [
        f"{owner} {trade} {suffix}" for owner in OWNERS for trade in TRADES for suffix in suffixes
    ]


def test_misspelt_word_inside_a_longer_value_is_found():
    findings = get_findings([*generate_companies(), "HUGHES CONSTRCUTION LLC"])
    assert list(findings) == ["HUGHES CONSTRCUTION LLC"]
    (finding,) = findings.values()
    assert (finding["suggestion"] or finding["proposal"]) == "HUGHES CONSTRUCTION LLC"


def test_misspelling_in_prose_is_at_most_a_proposal():
    comments = generate_column("comment", 400)
    assert (
        get_changes({"comment": [*comments, "please call me about the inovice before noon"]})
        == set()
    )


@pytest.mark.parametrize(
    ("variant", "reason"),
    [("SPRINGFIELD", "letter case"), ("George town", "spacing or punctuation")],
)
def test_other_spelling_of_a_frequent_value_is_a_variant(variant, reason):
    (finding,) = get_findings([*draw_values(TOWNS), variant]).values()
    assert finding["kind"] == "variant"
    assert reason in finding["reason"]
    assert (finding["suggestion"] or finding["proposal"]) in TOWNS


def test_two_unicode_forms_are_variants():
    towns = ["Orléans", "Nîmes", "Besançon", "Lyon", "Évreux"]
    decomposed = unicodedata.normalize("NFD", "Nîmes")
    (finding,) = get_findings([*draw_values(towns), *[decomposed] * 3]).values()
    assert (finding["kind"], finding["suggestion"]) == ("variant", "Nîmes")
    assert "Unicode form" in finding["reason"]


def test_wrong_accent_in_a_frequent_town_is_repaired():
    towns = draw_values(["Orléans", "Nîmes", "Besançon", "Lyon", "Évreux"])
    assert get_changes({"town": [*towns, "Orlèans"]}) == {("Orlèans", "Orléans")}


def test_sentinel_is_found_and_gets_no_correction():
    rng = random.Random(0)
    (finding,) = get_findings(
        [*(f"{rng.gauss(15, 6):.1f}" for _ in range(400)), *["-9999"] * 5]
    ).values()
    assert (finding["value"], finding["suggestion"], finding["proposal"]) == ("-9999", None, None)


@pytest.mark.parametrize("template", ["${}.50", "¥{}.50", "{} kg"])
def test_extreme_amount_is_found_in_any_notation(template):
    rng = random.Random(0)
    values = [template.format(rng.randint(45, 130)) for _ in range(900)]
    assert list(get_findings([*values, template.format(811)])) == [template.format(811)]


@pytest.mark.parametrize("damaged", ["3-Mar", "4.71E+11"])
def test_spreadsheet_damage_names_its_cause(damaged):
    rng = random.Random(0)
    codes = [f"{rng.randrange(13, 99)}-{rng.randrange(32, 9999)}" for _ in range(300)]
    assert "spreadsheet" in get_findings([*codes, damaged])[damaged]["reason"]


def test_bad_check_digit_is_found():
    def complete_ean(digits):
        return digits + str(-sum(int(d) * (3 if i % 2 else 1) for i, d in enumerate(digits)) % 10)

    rng = random.Random(0)
    codes = [complete_ean(f"400{rng.randrange(10**9):09}") for _ in range(200)]
    wrong = codes[0][:-1] + str((int(codes[0][-1]) + 1) % 10)
    assert list(get_findings([*codes[1:], wrong], "ean")) == [wrong]


def test_truncated_value_is_only_proposed():
    (finding,) = get_findings([*draw_values(TOWNS), "Springfi"]).values()
    assert (finding["suggestion"], finding["proposal"]) == (None, "Springfield")


def test_value_of_another_column_is_found():
    towns, postcodes = draw_values(TOWNS, 300), generate_column("zip")
    towns[5] = postcodes[5]
    assert list(get_findings(towns, "town", postcode=postcodes)) == [postcodes[5]]


def test_next_year_of_identifiers_is_left_alone():
    rules = regrain.profile({"id": [f"18-{number:08}" for number in range(1, 1001)]}).rules
    later = [*(f"18-{number:08}" for number in range(1001, 1200)), "19-00001001"]
    assert get_changes({"id": later}, rules) == set()
    assert get_changes({"id": later}, regrain.Rules({"id": "18-[0-9]{8}"})) == set()


def test_new_series_of_codes_is_no_error():
    codes = [str(500_000 + number) for number in range(20_000)]
    assert get_findings([*codes, *(f"S{10_001 + number}" for number in range(100))]) == {}


@pytest.mark.parametrize(
    ("name", "frequent", "rare"),
    [
        (
            "first_name",
            ["Christian", "Michael", "Jonathan", "Laura"],
            ["Cristian", "Michal", "Jonatan"],
        ),
        (
            "title",
            ["Sixth Grade Teacher", "Scientist I", "Nurse"],
            ["5th Grade Teacher", "Scientist 1"],
        ),
        ("company", ["FIRST BANK", "BEST BUY", "IST LOGISTICS"], ["1ST PROSERVICE"]),
        ("power", [f"{number} mW" for number in range(1, 90)], ["12 MW"]),
        ("language", ["Python", "Java", "Rust", "Haskell"], ["Cython"]),
        ("code", ["NA", "EU", "AS"], ["NHA"]),
        ("area", [str(number) for number in range(3800, 4100)], ["23930"]),
    ],
)
def test_valid_rare_value_is_not_changed(name, frequent, rare):
    assert get_changes({name: [*draw_values(frequent), *rare]}) == set()


def test_dependency_alone_changes_no_value():
    rooms = [f"R{number % 12:02}" for number in range(600)]
    times = [f"{number % 12 + 1}:00 PM" for number in range(600)]
    times[1] = "1:00 PM"
    assert get_changes({"room": rooms, "time": times}) == set()


def test_mojibake_with_a_lost_character_is_left_alone():
    notes = [*generate_column("comment", 200), "â\x1a¢ first point"]
    assert get_changes({"note": notes}) == set()


def test_repair_of_doubled_spaces_keeps_line_breaks():
    notes = [*generate_column("comment", 200), "please  call me\n\nthanks"]
    assert get_changes({"note": notes}) == {
        ("please  call me\n\nthanks", "please call me\n\nthanks")
    }


def draw_numbers(low, high, size):
    rng = random.Random(0)
    return [str(int(low * (high / low) ** rng.random())) for _ in range(size)]


@pytest.mark.parametrize(
    "cells",
    [
        [*draw_numbers(18, 65, 30_000), *["65 or over"] * 100],
        [
            *draw_values(["france", "spain", "italy", "poland", "norway", "greece"]),
            *["czech republic"] * 4,
        ],
        [*draw_values(["Ireland", "France", "Germany", "Spain", "Italy"], 150), "Iceland"],
        [*draw_numbers(1, 9000, 800), "12000"],
        [
            *(f"{number * 1.37:.2f}".rstrip("0").rstrip(".") for number in range(1, 400)),
            "12",
            "250",
        ],
        [*(f"(415) 555-{number:04}" for number in range(100, 400)), "(415) 555-0199 x204"],
    ],
    ids=["label", "two words", "country", "large count", "whole numbers", "extension"],
)
def test_rare_valid_value_is_no_finding(cells):
    assert get_findings(cells) == {}


def test_columns_that_often_go_together_give_no_finding():
    rng = random.Random(0)
    starts = [rng.randrange(1, 25) for _ in range(800)]
    ends = [start + (3 if rng.random() < 0.7 else rng.randrange(4)) for start in starts]
    table = {
        name: [f"2024-05-{day:02}" for day in days]
        for name, days in (("start", starts), ("end", ends))
    }
    assert regrain.profile(table).findings.is_empty()


def test_duplicate_rows_are_no_further_evidence():
    table = {"company": [*generate_companies(), "HUGHES CONSTRCUTION LLC", "Scott Printing Inc"]}
    table["town"] = [*draw_values(TOWNS, len(table["company"]) - 1), "Sprngfield"]
    once = regrain.profile(table).findings["value"].to_list()
    twice = regrain.profile({name: cells * 2 for name, cells in table.items()}).findings["value"]
    assert len(once) >= 2
    assert sorted(twice) == sorted(once * 2)


def test_mixed_day_and_month_order_is_one_line():
    dates = [f"{day:02}/{month:02}/2024" for day in range(1, 29) for month in range(1, 7)]
    result = regrain.profile({"day": [*dates, *(f"{d[3:5]}/{d[:2]}/2024" for d in dates)]})
    assert result.findings.is_empty()
    assert "could be day first or month first" in str(result)


def test_stuck_key_is_found_without_false_positives():
    rng = random.Random(0)
    clean = {
        "kind": draw_values(["acute care hospitals", "critical access hospitals"], 1000),
        "sample": [f"{rng.randrange(100)} patients" for _ in range(1000)],
        "score": [f"{rng.randrange(60, 100)}%" for _ in range(1000)],
        "town": draw_values(TOWNS, 1000),
    }
    table = {
        name: [
            cell.replace(rng.choice(cell), "x") if rng.random() < 0.03 else cell for cell in cells
        ]
        for name, cells in clean.items()
    }
    errors = {
        (name, row) for name in clean for row in range(1000) if table[name][row] != clean[name][row]
    }
    found = set(regrain.profile(table).findings.select("column", "row").rows())
    assert found <= errors
    assert len(found) >= 0.97 * len(errors)


def test_lookup_sheet_of_distinct_values_has_no_finding():
    assert get_findings(generate_companies()) == {}
    assert get_findings([*TOWNS, "Clifton", "Milton", "Hilton", "St. Paul", "Winston-Salem"]) == {}


def test_language_without_a_word_list_gets_no_spelling_findings():
    swahili = "shule soko barabara kanisa hospitali duka benki mlima mto ziwa kijiji ofisi daraja"
    other = "kubwa ndogo mpya zamani nzuri kuu mashariki magharibi kaskazini kusini pwani bonde"
    places = [f"{noun} {adjective}" for noun in swahili.split() for adjective in other.split()]
    assert get_findings([*places, "stesheni kuu", "polisi mpya", "hoteli nzuri"]) == {}


def test_every_row_of_a_sampled_table_is_classified():
    rng, row_count = random.Random(0), 150_000
    dates = draw_values(generate_column("date", 1500), row_count)
    amounts = [f"{rng.uniform(20, 900):.2f}" for _ in range(row_count)]
    rows = rng.sample(range(row_count), 20)
    for index, row in enumerate(rows):
        dates[row], amounts[row] = f"{2001 + index}-02-30", f"{rng.uniform(1e6, 9e6):.2f}"
    findings = regrain.profile({"date": dates, "amount": amounts}).findings
    assert set(findings.select("column", "row").rows()) == {
        (name, row) for name in ("date", "amount") for row in rows
    }


def test_unsampled_errors_do_not_widen_a_mined_format():
    rng = random.Random(0)
    codes = [f"INV-{rng.randrange(1990, 2027)}-{rng.randrange(10**6):06}" for _ in range(200_000)]
    codes[::500] = [f"{code[:-2]}?{code[-1]}" for code in codes[::500]]
    assert not any(map(regrain.mine(codes).matches, codes[::500]))


def test_many_distinct_typos_are_treated_alike():
    codes = [f"INV-{number:07}" for number in random.Random(0).sample(range(10**6), 60_000)]
    typos = {code.replace("0", "O", 1): code for code in codes[:6000]}
    rules = regrain.Rules({"code": "INV-[0-9]{7}"})
    assert get_changes({"code": [*codes[6000:], *typos]}, rules) == set(typos.items())


def compute_probabilities():
    """Return the error probabilities of a table with an error for each group of features."""
    rng = random.Random(0)
    table = {
        "company": [*generate_companies(), "HUGHES CONSTRCUTION LLC", "Scott Printing Inc"],
        "town": [*draw_values(TOWNS, 268), "Sprngfield", "SALEM", "Clinton MILLER", "Riversdie"],
        "amount": [*(f"{rng.uniform(45, 130):.2f}" for _ in range(270)), "811.50", "6O.10"],
        "code": [*generate_column("code", 270), "A B12", "AB 1"],
    }
    cells = regrain.profile(table).cells.collect()
    return dict(cells.select("value", "probability").rows())


WEIGHTS = json.loads(WEIGHTS_PATH.read_text())
GROUPS = sorted({name.split(".")[0] for name in WEIGHTS["decision"]["inputs"]})


@pytest.mark.parametrize("group", GROUPS)
def test_each_group_of_weights_changes_the_decision(group, tmp_path):
    expected, weights = compute_probabilities(), json.loads(json.dumps(WEIGHTS))
    for inputs in (network["inputs"] for network in weights.values()):
        inputs |= {
            name: [0] * len(row) for name, row in inputs.items() if name.startswith(f"{group}.")
        }
    (tmp_path / "weights.json").write_text(json.dumps(weights))
    try:
        load_weights(tmp_path / "weights.json")
        assert compute_probabilities() != pytest.approx(expected, abs=0.002)
    finally:
        load_weights()


PINNED = dict.fromkeys(
    ["Sprngfield", "SALEM", "Riversdie", "Clinton MILLER", "6O.10", "A B12"], 1.0
) | {"HUGHES CONSTRCUTION LLC": 1.0, "Scott Printing Inc": 1.0, "811.50": 0.88, "AB 1": 0.92}


def test_probabilities_are_pinned():
    assert compute_probabilities() == pytest.approx(PINNED, abs=0.02)
