import random

import pytest

from regrain.regular import NOTHING, Matcher, describe, describe_characters, parse


@pytest.mark.parametrize(
    ("text", "at", "expected", "may_end"),
    [
        ("$7l9.31", 2, "a digit or “.”", False),
        ("7.31", 0, "“$”", False),
        ("$7.3", 4, "a digit", False),
        ("$7.312", 5, "nothing", True),
    ],
)
def test_mismatch_reports_offset_and_expected_characters(text, at, expected, may_end):
    mismatch = Matcher(parse(r"\$\d+\.\d\d")).mismatch(text)
    assert (mismatch.at, describe_characters(mismatch.expected), mismatch.may_end) == (
        at,
        expected,
        may_end,
    )


def test_mismatch_of_empty_text_and_empty_language():
    assert Matcher(parse("a*")).mismatch("") is None
    assert Matcher(NOTHING).mismatch("a").at == 0


def test_exponential_dfa_uses_bounded_memory():
    matcher = Matcher(parse("[ab]*a[ab]{60}"))
    text = "".join(random.Random(0).choices("ab", k=20_000))
    assert matcher.matches(text + "a" + "b" * 60)
    assert not matcher.matches("b" * 61)


@pytest.mark.parametrize(
    ("regex", "words"),
    [
        (r"\$\d+\.\d\d", "“$”, 1 or more digits, “.”, then 2 digits"),
        (r"\d{5}(-\d{4})?", "5 digits, then optionally (“-”, then 4 digits)"),
        ("[A-Z]{2,3} [a-z]", "2 or 3 capital letters, a space, then a lower-case letter"),
        ("yes|no|maybe", "“yes”, “no” or “maybe”"),
        ("0[1-9]|1[0-2]", "a number from 01 to 12"),
        (r"25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d", "a number from 0 to 255"),
        ("[0-9a-f]{32}", "32 lower-case hexadecimal digits"),
        ("[^,]+", "1 or more characters other than “,”"),
        ("[0-5]\u00a0", "a digit from 0 to 5, then a no-break space"),
        ("a\x1b", "“a<U+001B>”"),
    ],
)
def test_descriptions(regex, words):
    assert describe(parse(regex)) == words
