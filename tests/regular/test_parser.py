import re

import polars as pl
import pytest
import re2
from hypothesis import given, settings
from hypothesis import strategies as st
from support.regexes import seeded

from regrain.errors import InputError
from regrain.regular import Matcher, describe, parse, simplify, to_regex


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (r"^\d+$", "[0-9]+"),
        (r"\A\w\Z", "[A-Za-z0-9_]"),
        ("^a$|^bc$", "a|bc"),
        ("(^ab$)|(^cd$)", "ab|cd"),
        ("^$|^ab$", "(ab)?"),
        ("a+?b*?c??", "a+b*c?"),
        ("(?P<x>ab)+(?<y>c)(?:de)?", "(ab)+c(de)?"),
        ("(?i)é[a-c][^x]1", "[Éé][A-Ca-c][^Xx]1"),
        ("^(?i)a", "[Aa]"),
        ("(?s).", r"[\s\S]"),
        ("a{,3}", "a{0,3}"),
        ("a{b}", r"a\{b\}"),
        ("[]a]", r"[a\]]"),
        (r"[\w-.]", "[A-Za-z0-9._-]"),
        ("[[:upper:][:digit:]]", "[A-Z0-9]"),
        (r"\x41\u00e9\x{1F600}\u{1F600}\uD83D\uDE00", "Aé😀😀😀"),
        (r"\/\-\ \'", "/- '"),
        (r"[^\D]", "[0-9]"),
    ],
)
def test_parse_normalizes_syntax(source, expected):
    assert to_regex(parse(source)) == expected


def test_unicode_categories():
    matches = Matcher(parse(r"\p{Lu}\p{L}+\P{L}")).matches
    assert [matches(text) for text in ("Éж中1", "éж1", "Éжж")] == [True, False, False]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("a(?=b)", "character 2 .*lookaround"),
        ("(?<!a)b", "lookaround"),
        (r"\bword", "lookaround"),
        (r"(a)\1", "character 4 .*backreference"),
        ("(?P<x>a)(?P=x)", "backreference"),
        ("ab(c", "character 3 .*never closed"),
        ("a)", "closes no group"),
        ("[a-", "never closed"),
        ("[z-a]", "backwards"),
        ("[a&&b]", "disagree"),
        ("[:digit:]", r"\[\[:digit:\]\]"),
        ("*.csv", r"nothing to repeat.*\.\* for any text"),
        ("a**", "nothing to repeat"),
        ("a++", "possessive"),
        ("a{3,2}", r"Write \{2,3\}"),
        ("a{2, 3}", "misspelt"),
        (r"$\d+", r"Write \\\$ for a dollar sign"),
        ("(a$)b", "more follows"),
        ("a^b", "not at the start"),
        ("(^a)+", "is repeated"),
        ("a\\", "backslash ends"),
        (r"\q", "not a known escape"),
        (r"\xZZ", "not the number"),
        (r"\p{Klingon}", "property"),
        ("(?x)a", "flags"),
        ("a(?i)b", "very start"),
        pytest.param("(" * 5000 + ")" * 5000, "nested over 50", id="deep"),
        pytest.param("a" * 100_001, "Shorten it", id="long"),
        pytest.param("a{" + "9" * 5000 + "}", "count is above", id="count"),
        ("((a{200}b){200}c){200}", "written out"),
        (r"\p{L}{1,2000}", "written out"),
    ],
)
def test_error_reports_offset_cause_and_remedy(source, message):
    with pytest.raises(InputError, match=message):
        parse(source)


@settings(seeded, max_examples=500)
@given(st.text(r"ab1()[]{}|*+?^$\.-,d", max_size=7))
@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_accepted_regex_agrees_with_python_re(source):
    try:
        matches = Matcher(parse(source)).matches
        pattern = re.compile(source)
    except InputError, re.error:
        return
    for text in ("", "a", "b", "ab", "aa", "1", "-", "]", "{", "a1", source):
        assert matches(text) == bool(pattern.fullmatch(text))


@pytest.mark.parametrize(
    ("regex", "text"),
    [
        pytest.param("(a|b" * 30 + "c" + "d)+" * 30, "a", id="nesting"),
        pytest.param("|".join(f"w{n}" for n in range(3000)), "w2999", id="words"),
        (".{1,4000}", "é" * 300),
        ("((ab){30}c){40}", ("ab" * 30 + "c") * 40),
        (r"\p{L}{1,100}( \p{L}+)*", "Zoë Ångström"),
    ],
    ids=lambda value: value[:20],
)
def test_regex_near_limits_runs_in_every_engine(regex, text):
    expression = parse(regex)
    printed = to_regex(expression, "re2", anchored=True)
    assert Matcher(simplify(expression)).matches(text)
    assert pl.Series([text, ""]).str.contains(printed).to_list() == [True, False]
    assert re2.search(printed, text)
    assert re.fullmatch(to_regex(expression), text)
    assert describe(expression)
