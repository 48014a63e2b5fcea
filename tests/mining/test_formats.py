"""The formats that `mine` finds."""

import datetime
import random
import re

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.columns import GENERATORS, generate_column

import regrain

STRUCTURED_KINDS = sorted(set(GENERATORS) - {"comment"})


@pytest.mark.parametrize("kind", STRUCTURED_KINDS)
def test_regex_is_short_and_accepts_unseen_values(kind):
    mined = regrain.mine(generate_column(kind, 200))
    assert len(mined.regex) <= 80
    assert all(re.fullmatch(mined.regex, value) for value in generate_column(kind, 300, seed=1))
    assert not mined.matches("see note #4!")


@pytest.mark.parametrize(
    ("kind", "regex", "description"),
    [
        ("amount", r"\$[0-9]+\.[0-9]{2}", "a number after “$”, with 2 decimals"),
        ("zip", "[0-9]{5}", "5 digits"),
        ("hex", "[a-f0-9]{16}", None),
        ("date", "20[0-4][0-9]-(0[1-9]|1[0-2])-(0[1-9]|[12][0-9]|3[01])", "a date, YYYY-MM-DD"),
    ],
)
def test_expected_regex_and_description(kind, regex, description):
    mined = regrain.mine(generate_column(kind, 200))
    assert mined.regex == regex
    assert description in (None, mined.description)


def test_optional_parts_nest():
    assert regrain.mine(["ab", "ab-1", "ab-1-x"] * 30).regex.count("?") == 2


def test_repeated_group_becomes_a_loop():
    assert regrain.mine(generate_column("domain", 100)).matches("a.bb.cc.dd.ee.ff.gg.org")


def test_each_variant_has_share_and_examples():
    variants = regrain.mine(
        generate_column("date", 140) + generate_column("day_first", 60)
    ).variants
    assert [(variant.description, variant.fraction) for variant in variants] == [
        ("a date, YYYY-MM-DD", 0.7),
        ("a date, DD/MM/YYYY", 0.3),
    ]
    assert all(re.fullmatch(v.regex, text) for v in variants for text in v.examples)


def test_formats_that_differ_only_in_lengths_are_separate():
    values = generate_column("date", 100) + [
        day.replace("/", "-") for day in generate_column("day_first", 100)
    ]
    mined = regrain.mine(values)
    assert mined.matches("2021-03-04") and mined.matches("04-03-2021")
    assert not mined.matches("2021-03-2021")


def test_free_text_has_no_format():
    mined = regrain.mine(generate_column("comment"))
    assert (mined.regex, mined.description, mined.outliers) == (None, "no format", [])
    assert mined.matches("anything")


def test_errors_do_not_widen_the_format():
    rng = random.Random(0)
    addresses = [".".join(str(rng.randrange(256)) for _ in range(4)) for _ in range(200)]
    mined = regrain.mine([*addresses, "10.20.30"])
    assert mined.outliers == ["10.20.30"]


def test_month_names_generalize_to_all_months():
    assert regrain.mine(["January", "February", "March"] * 20).matches("October")


def test_sorted_prefix_is_not_an_enumeration():
    assert regrain.mine(["Aachen", "Amberg", "Ansbach", "Apolda"] * 30).matches("Zwickau")


def test_thousands_and_signs():
    rng = random.Random(0)
    mined = regrain.mine([f"{rng.uniform(-3000, 90_000):,.2f}" for _ in range(100)])
    assert mined.matches("-1,200,300.50")
    assert not mined.matches("12,00.50")


@pytest.mark.parametrize("size", [60, 30_000])
def test_result_is_independent_of_order_and_container(size):
    values = [*generate_column("amount", size), "$7l9.31"]
    results = [regrain.mine(cells) for cells in (values, values[::-1], pl.Series(sorted(values)))]
    assert {(mined.regex, *mined.outliers) for mined in results} == {
        (r"\$[0-9]+\.[0-9]{2}", "$7l9.31")
    }


@pytest.mark.parametrize("method", ["auto", "merge"])
@pytest.mark.parametrize("rejected", ["$5.00", "$1234567.00", "$100.00"])
def test_rejected_values_never_match(method, rejected):
    values = generate_column("amount", 40)
    mined = regrain.mine(values, method=method, reject=[rejected])
    assert not re.fullmatch(mined.regex, rejected)
    assert sum(map(mined.matches, values)) >= 38


def test_accepted_values_always_match():
    assert regrain.mine([*generate_column("zip"), "none given"], accept=["none given"]).matches(
        "none given"
    )


def test_missing_and_typed_cells():
    assert regrain.mine([*range(100, 160), None, ""]).regex == "[0-9]{3}"
    assert regrain.mine([]).regex is None


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: regrain.mine("abc"), "list of values"),
        (lambda: regrain.mine([1.5]), "Expected a string or an integer"),
        (lambda: regrain.mine(["a"], method="fast"), "'auto' or 'merge'"),
        (lambda: regrain.mine(["a"], accept=["a"], reject=["a"]), "both accepted and rejected"),
    ],
)
def test_invalid_arguments_raise_input_error(call, message):
    with pytest.raises(regrain.InputError, match=message):
        call()


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.lists(st.text("ab9A0 .-/:$\\]é日\0\n\u200b") | st.text(max_size=5), max_size=25))
def test_regex_matcher_and_outliers_agree(values):
    mined = regrain.mine(values)
    for value in filter(str.strip, values):
        matched = mined.regex is None or bool(re.fullmatch(mined.regex, value))
        assert matched == mined.matches(value) == (value not in mined.outliers)
        repaired = mined.repair(value)
        assert repaired is None or mined.matches(repaired)


@pytest.mark.parametrize("accepted", ["see invoice", "$48,20", "€15.00"])
def test_accepted_value_does_not_narrow_the_format(accepted):
    mined = regrain.mine([*generate_column("amount"), accepted], accept=[accepted])
    assert mined.matches(accepted) and mined.matches("$1000.00")
    assert not mined.matches("$7l9.31")


def test_initial_with_multi_character_uppercase():
    assert regrain.mine(["ßeta", "alpha"] * 20).matches("ßeta")


def test_state_codes_generalize_to_all_states():
    codes = ["NY", "CA", "TX", "FL", "OH", "PA", "WA", "GA", "NC", "MI", "NJ", "VA"]
    mined = regrain.mine([*codes * 3, "YN"])
    assert mined.outliers == ["YN"]
    assert [mined.matches(code) for code in ("WY", "PR", "ON", "ZZ")] == [True, True, False, False]
    assert regrain.mine([*codes * 3, "QC"]).matches("ON")


def test_country_codes_are_not_state_codes():
    countries = re.findall("..", "CADEINILCOARIDMAPASCTNFRGBUSJPCNBRITESSE")
    assert regrain.mine(countries).matches("NO")


def test_single_typo_does_not_widen_a_small_sample():
    mined = regrain.mine([*generate_column("zip", 30), "6061", "6O614"])
    assert mined.regex == "[0-9]{5}"


def test_optional_groups_of_different_classes_nest():
    rng = random.Random(0)
    suffixes = [[f"/{rng.randrange(1, 99)}", f"/{chr(rng.randint(97, 122))}"] for _ in range(300)]
    values = [rng.choice(["AX", "BY", "CZ"]) + "".join(s[: rng.randrange(3)]) for s in suffixes]
    assert regrain.mine(values).regex == "(AX|BY|CZ)(/[0-9]{1,2}(/[a-z])?)?"


def generate_email(rng):
    name = rng.choice([".", "_", "-", ""]).join(generate_column("hex", 2, rng.random()))
    return f"{name[rng.randrange(12) :]}@{GENERATORS['domain'](rng)}"


def generate_timestamp(rng):
    return datetime.datetime.fromtimestamp(
        rng.randrange(1 << 30, 1 << 31), datetime.UTC
    ).isoformat()


TYPED_COLUMNS = {
    "email": (generate_email, ["ann@@mail.org", "ann..lee@mail.org", "ann@mail..org", "ann@mail"]),
    "domain": (GENERATORS["domain"], ["mail..org", ".mail.org", "mail.org.", "mail,org"]),
    "amount": (
        lambda rng: f"${10 ** rng.uniform(0, 7):,.2f}",
        ["$12,34.50", "$1,2345.00", "$1,,234.50", "$1.234.50"],
    ),
    "timestamp": (
        generate_timestamp,
        ["2021-13-04T10:00:00+00:00", "2021-03-04T25:00:00+00:00", "2021-03-04T10::00+00:00"],
    ),
}


@pytest.mark.parametrize("kind", TYPED_COLUMNS)
def test_malformed_values_do_not_widen_a_type(kind):
    generate_value, malformed = TYPED_COLUMNS[kind]
    rng = random.Random(0)
    values = [generate_value(rng) for _ in range(200)]
    mined = regrain.mine(values + malformed)
    assert sorted(mined.outliers) == sorted(malformed)
    assert all(mined.matches(generate_value(rng)) for _ in range(200))


def test_whole_numbers_among_decimals_match():
    rng = random.Random(0)
    mined = regrain.mine([f"{round(rng.uniform(1, 5), 2):g}" for _ in range(200)] + ["3"])
    assert mined.outliers == [] and mined.matches("4")
    assert not mined.matches("4.")


def test_phone_extension_matches():
    rng = random.Random(0)
    numbers = [f"{rng.choice([206, 303, 512])}-555-01{rng.randrange(100):02}" for _ in range(200)]
    mined = regrain.mine([*numbers, "206-555-0142 x12", "303-555-017"])
    assert mined.outliers == ["303-555-017"]


def test_mixed_field_orders_are_two_formats():
    month_first = [f"{d[3:5]}/{d[:2]}/{d[6:]}" for d in generate_column("day_first", 80, seed=1)]
    mined = regrain.mine(generate_column("day_first", 200) + month_first)
    assert [v.description for v in mined.variants] == ["a date, DD/MM/YYYY", "a date, MM/DD/YYYY"]
    assert not mined.matches("13/13/2020")


def test_new_series_is_a_second_format():
    rng = random.Random(0)
    codes = [str(code) for code in rng.sample(range(100_000, 1_000_000), 20_000)]
    typos = [f"B{code[1:]}" for code in codes[:12]]
    mined = regrain.mine([*codes, *typos, *(f"S{number}" for number in range(10_001, 10_101))])
    assert [variant.regex for variant in mined.variants] == ["[0-9]{6}", "S[0-9]{5}"]
    assert sorted(mined.outliers) == sorted(typos)


def test_recurring_label_is_part_of_the_format():
    rng = random.Random(0)
    mined = regrain.mine([str(rng.randrange(18, 65)) for _ in range(30_000)] + ["65 or over"] * 100)
    assert mined.outliers == []
    assert not mined.matches("66 or over")


@pytest.mark.parametrize("kind", STRUCTURED_KINDS)
def test_profile_patterns_match_every_value_without_a_finding(kind):
    values = generate_column(kind, 200)
    values += [f"{value} B" for value in values[:12]] + ["on request"] * 9 + [values[0][1:]]
    report = regrain.profile({"value": values})
    unreported = set(values) - set(report.findings["value"])
    assert all(map(report.formats["value"].matches, unreported))
