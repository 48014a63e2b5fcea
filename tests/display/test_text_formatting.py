import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from regrain.display.text_formatting import (
    build_excerpt,
    compute_diff,
    escape_text,
    format_percent,
    mark_difference,
)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Zoë 東京 [b]", "Zoë 東京 [b]"),
        ("AB\xa012", "AB‹NBSP›12"),
        ("AB\u200b12", "AB‹ZWSP›12"),
        ("\x1b[2J\r\n", "‹ESC›[2J‹CR›‹LF›"),
        ("\u202eabc\x9b", "‹U+202E›abc‹U+009B›"),
        ("\u3164\ud800", "‹U+3164›‹U+D800›"),
    ],
)
def test_non_printable_characters_are_escaped(text, expected):
    assert escape_text(text) == expected


@settings(derandomize=True, max_examples=300)
@given(st.text(min_size=1, max_size=200), st.integers(16, 60), st.data())
def test_excerpt_is_bounded_printable_and_keeps_the_marked_character(value, limit, data):
    offset = data.draw(st.integers(0, len(value) - 1))
    before, marked, after = build_excerpt(value, offset, limit)
    assert marked == escape_text(value[offset]).replace(" ", "␣")
    assert (before + marked + after).isprintable()
    assert len(before + marked + after) <= limit


def test_long_value_is_truncated_around_the_offset():
    before, marked, after = build_excerpt("a" * 10**6 + "X" + "b" * 10**6, 10**6, 16)
    assert (before, marked, after) == ("…aaaaaaaaa", "X", "bbbb…")


def test_outer_spaces_are_marked():
    assert build_excerpt(" a b ", None, 20).before == "␣a b␣"


@pytest.mark.parametrize(
    ("value", "other", "parts"),
    [
        ("7l9", "719", ("7", "l", "9")),
        ("2134", "02134", ("", "", "2134")),
        ("aaa", "aa", ("aa", "a", "")),
    ],
)
def test_mark_difference(value, other, parts):
    assert mark_difference(value, other, 20) == parts


def test_percentages_never_round_to_0_or_100():
    fractions = [0, 0.00001, 0.024, 0.7, 0.996, 0.99999, 1]
    assert list(map(format_percent, fractions)) == [
        "0%",
        "<0.1%",
        "2.4%",
        "70%",
        "99.6%",
        ">99.9%",
        "100%",
    ]


def test_dissimilar_values_are_marked_entirely():
    segments = compute_diff("44558", "6O614", 40)
    assert [text for text, changed in segments if changed] == ["44558"]
