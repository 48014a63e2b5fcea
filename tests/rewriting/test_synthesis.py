import tomllib
from datetime import datetime, timedelta

import pytest
import tomlkit
from hypothesis import given, settings
from hypothesis import strategies as st

from regrain import InputError, Rewrite, learn_rewrite

CASES = [
    (
        {"Lee, Ann": "Ann Lee"},
        {"van Dyke, Mary Jo": "Mary Jo van Dyke", "Cher": None, "Bo Li": None},
    ),
    ({"Ann Lee": "Lee, A."}, {"Mary Jo Kim": "Kim, M.", "Cher": None, "Diaz, B.": None}),
    ({"ann.lee@x.org": "Ann Lee"}, {"bo.diaz@example.com": "Bo Diaz"}),
    ({"JOHN O'NEIL": "John O'Neil"}, {"MARY-JO SMITH": "Mary-Jo Smith"}),
    ({"World Food Programme": "WFP"}, {"Red Cross": "RC"}),
    ({"/a/b/report.final.pdf": "report.final"}, {"/x/y.txt": "y"}),
    ({"One Two Three": "one-two-three"}, {"Four Five": "four-five"}),
    ({"12 Main Street": "12 Main St"}, {"4 Elm Street": "4 Elm St", "5 Oak Way": "5 Oak Way"}),
    ({"501": "00501"}, {"2134": "02134", "90210": "90210"}),
    ({"$1,234.50": "1234.50"}, {"-$5.00": "-5.00", "($7.25)": "-7.25", "n/a": None}),
    ({"1.234,5": "1234.50"}, {"12,25": "12.25"}),
    ({"0.125": "12.5%"}, {"0.5": "50%"}),
    ({"3.14159": "3.14", "2.718": "2.72"}, {"1.005": "1.01", "7": "7.00"}),
    ({"43": "40-49", "17": "10-19"}, {"90": "90-99"}),
    ({"03/04/2021": "2021-04-03"}, {"1/2/2020": "2020-02-01", "31/02/2020": None}),
    ({"5 May 2020": "2020-05-05"}, {"June 7, 2021": "2021-06-07", "03/04/2021": None}),
    ({"1520": "3:20 PM"}, {"2345": "11:45 PM"}),
    (
        {"(425) 555-0134": "425-555-0134"},
        {"2065550111": "206-555-0111", "+1 206 555 0112": "206-555-0112", "555-0199": None},
    ),
    (
        {"(425) 555-0134": "425-555-0134"},
        {"206.555.0122": "206-555-0122", "+49 301 234 5678": None, "206-555-0111 x12": None}
        | {f"206555011{digit}": f"206-555-011{digit}" for digit in range(6)},
    ),
    ({"$1,234.50": "1234.50"}, {"(7.25)": "-7.25", "7.50-": "-7.50"}),
    ({"12.5 kg": "12500"}, {"3 kg": "3000", "500 g": None, "2 lb": None}),
    ({"14 mars 2021": "2021-03-14"}, {"1 mai 2019": "2019-05-01", "2 Oktober 2020": "2020-10-02"}),
    ({"10:45": "10:00"}, {"23:59": "23:00", "7:05": "07:00"}),
    ({"09:12": "14:42", "21:47": "03:17"}, {"10:05": "15:35"}),
    ({"5:10 PM": "4PM-8PM", "3:50 AM": "12AM-4AM"}, {"9:05 AM": "8AM-12PM"}),
    (
        {"2:40PM": "2:30PM-3:30PM", "9:25AM": "9:00AM-10:00AM", "11:55PM": "11:30PM-12:30AM"},
        {"4:05PM": "4:00PM-5:00PM"},
    ),
    ({"M": "Male", "F": "Female"}, {"U": None}),
    ({"": "none", "ab": "AB"}, {"cd": "CD", " ": None}),
    ({"bo": "bo@example.org", "cy@x.io": "cy@x.io"}, {"di": "di@example.org", "e@y.de": "e@y.de"}),
]


def reload_rewrite(rewrite):
    text = tomlkit.dumps({"rewrite": rewrite.to_settings()})
    return Rewrite.from_settings(tomllib.loads(text)["rewrite"])


@pytest.mark.parametrize(("examples", "expected"), CASES)
def test_rewrite_generalises_and_survives_toml(examples, expected):
    rewrite = learn_rewrite(examples, list(expected))
    assert {value: rewrite(value) for value in examples | expected} == examples | expected
    assert reload_rewrite(rewrite) == rewrite
    assert rewrite.description.endswith(".")


def test_description_and_settings_are_readable():
    rewrite = learn_rewrite({"Lee, Ann": "Ann Lee"})
    assert str(rewrite) == (
        "If the value contains ',', write the text after the first ',' + ' ' + "
        "the text before the first ','."
    )
    parts = [[{"step": "after", "text": ","}], " ", [{"step": "before", "text": ","}]]
    assert rewrite.to_settings() == [{"if_contains": [","], "write": parts}]
    assert rewrite.apply(["Li, Bo", None, "Li, Bo", ""]) == ["Bo Li", None, "Bo Li", None]


@pytest.mark.parametrize("output_format", ["%A %d %B %Y", "%G-W%V", "%y%m%d %I:%M %p", "%j/%Y"])
def test_date_output_agrees_with_strftime(output_format):
    timestamps = [datetime(2019, 3, 7, 16, 5) + timedelta(hours=1613 * n) for n in range(40)]
    pairs = [(str(timestamp), timestamp.strftime(output_format)) for timestamp in timestamps]
    values, expected = map(list, zip(*pairs, strict=True))
    assert learn_rewrite(pairs[:3], values).apply(values) == expected


@pytest.mark.parametrize(
    ("examples", "message"),
    [
        ([("a", "b"), ("a", "c")], "'a' becomes both 'b' and 'c'"),
        ({}, "1 to 100 entries"),
        ({"a": 1}, "two strings"),
        ({"a" * 1001: "a"}, "exceeds 1000 characters"),
    ],
)
def test_invalid_examples_are_rejected(examples, message):
    with pytest.raises(InputError, match=message):
        learn_rewrite(examples)


@pytest.mark.parametrize(
    ("step", "message"),
    [
        ({"step": "eval"}, "`step` must be one of"),
        ({"step": "find"}, "exactly one of `token` and `text`"),
        ({"step": "find", "token": "word", "index": 0}, "`index` counts from 1"),
        ({"step": "find", "token": "word", "idx": 1}, "Unknown key 'idx'"),
        ({"step": "pad"}, "`width` is required"),
        ({"step": "pad", "width": "5"}, "`width` must be an integer"),
        ({"step": "pad", "width": 10**9}, "the limit is 1000"),
        ({"step": "round", "by": "0"}, "non-zero decimal"),
        ({"step": "date", "format": "%Q"}, "unknown directive %Q"),
    ],
)
def test_invalid_step_error_names_its_location(step, message):
    with pytest.raises(InputError, match=f"branch 1: Part 2 of `write`, step 1: .*{message}"):
        Rewrite.from_settings([{"write": ["x", [step]]}])


@pytest.mark.parametrize("branches", [[], "text", [{}], [{"write": "x"}], [{"write": []}] * 101])
def test_invalid_branches_are_rejected(branches):
    with pytest.raises(InputError):
        Rewrite.from_settings(branches)


def test_single_string_is_not_a_column():
    with pytest.raises(InputError, match="single string"):
        learn_rewrite({"ab": "AB"}).apply("cd")


TEXTS = st.text("aB1 0,-.é%", max_size=7)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.dictionaries(TEXTS, TEXTS, min_size=1, max_size=3), st.lists(TEXTS, max_size=4))
def test_rewrite_reproduces_any_examples(examples, values):
    rewrite = reload_rewrite(learn_rewrite(examples, values))
    assert rewrite.apply(examples) == list(examples.values())
