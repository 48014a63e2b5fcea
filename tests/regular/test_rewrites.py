"""Every rewrite keeps the language, and gives what a person would write."""

import random
import re

import greenery
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.regexes import TEXTS, enumerate_language, regexes, seeded
from support.work import count_trace_events

from regrain.regular import (
    EMPTY,
    NOTHING,
    ExpressionTooLargeError,
    Matcher,
    choice,
    eliminate_states,
    exclude_words,
    literal,
    parse,
    simplify,
    to_regex,
    unambiguous,
)


@seeded
@given(regexes)
def test_parsing_simplifying_and_printing_keep_the_language(regex):
    expected = enumerate_language(regex)
    expression = parse(regex)
    assert set(filter(Matcher(expression).matches, TEXTS)) == expected
    for rewritten in (expression, simplify(expression), unambiguous(expression)):
        assert enumerate_language(to_regex(rewritten)) == expected


@settings(seeded, max_examples=40)
@given(regexes.filter(lambda regex: len(regex) < 22))
def test_the_languages_are_equal_at_every_length(regex):
    regex = regex.replace("-", "c")  # greenery reads no hyphen at the end of a class
    printed = to_regex(unambiguous(simplify(parse(regex))))
    assert greenery.parse(regex).equivalent(greenery.parse(printed))


@pytest.mark.parametrize(
    ("regex", "simple"),
    [
        (r"\d\d\d\d\d|\d{5}-\d{4}", "[0-9]{5}(-[0-9]{4})?"),
        ("ab|ab-1|ab-1-x", "ab(-1(-x)?)?"),
        ("abb*(ab+)*", "(ab+)+"),
        ("ab(b|ab)*", "(ab+)+"),
        ("a(ba)*b", "(ab)+"),
        (r"\d+\.\d+\.\d+\.\d+", r"([0-9]+\.){3}[0-9]+"),
        (r"\d\d:\d\d:\d\d", "[0-9]{2}:[0-9]{2}:[0-9]{2}"),
        (r"(\d+,)*\d+", "[0-9]+(,[0-9]+)*"),
        (r"[a-z](\.?[a-z])*", r"[a-z]+(\.[a-z]+)*"),
        ("Monday|Sunday|Mr|Mrs", "Monday|Sunday|Mr|Mrs"),
        ("10|11|12", "1[0-2]"),
        ("(a*b*)*", "[ab]*"),
        ("[a-z]+|abc", "[a-z]+"),
        (r"3?\d+", "[0-9]+"),
        (r"\d{2}|\d{3}|\d{5}", "[0-9]{2,3}|[0-9]{5}"),
        (r"[-_.\da-z]", "[a-z0-9._-]"),
        (r"[\x00-+\--\U0010FFFF]", "[^,]"),
        ("hello\u00a0\u200b\x1b😀é", r"hello\xA0\u200B\x1B😀é"),
        ("a{300}", "a{255}a{45}"),
    ],
)
def test_simplify_gives_conventional_form(regex, simple):
    assert to_regex(simplify(parse(regex))) == simple


@pytest.mark.parametrize("shape", ["x({})*y", "{}y+"])
def test_a_long_run_is_simplified_in_linear_work(shape):
    short, long = (
        count_trace_events(simplify, parse(shape.format("9" * size))) for size in (300, 2400)
    )
    assert long < 10 * short


@pytest.mark.parametrize(("min_count", "max_count"), [(0, 256), (3, 1000), (256, 600), (511, None)])
def test_large_counts_are_split_exactly(min_count, max_count):
    printed = to_regex(parse(f"a{{{min_count},{max_count or ''}}}"))
    assert max(map(int, re.findall("[0-9]+", printed))) <= 255
    matched = [count for count in range(1100) if re.fullmatch(printed, "a" * count)]
    assert matched == list(range(min_count, (max_count or 1099) + 1))


@pytest.mark.parametrize(
    ("regex", "text"),
    [
        ("([a-z]+ ?)+", "a"),
        (r"(\w+\s?)*", "a"),
        ("(a|aa)+", "a"),
        ("(a+b?){1,8}", "a"),
        (r"(\d+,?)+\.\d\d", "1"),
        ("(a|b|ab)*c", "ab"),
        ("[a-z]+ ?" * 8, "a"),
        ("(a?b?)" * 20, "a"),
        (".*a.*a.*a.*a.*a.*b", "a"),
    ],
)
def test_unambiguous_prevents_catastrophic_backtracking(regex, text):
    """Written as they are, none of these would finish."""
    safe = unambiguous(parse(regex))
    assert safe != parse(regex)
    assert re.fullmatch(to_regex(safe), text * 300 + "!") is None
    assert all(Matcher(safe).matches(x) == Matcher(parse(regex)).matches(x) for x in TEXTS)


@pytest.mark.parametrize(
    "regex",
    [
        r"[a-z]+(\.[a-z]+)*@([a-z]+\.)+[a-z]{2,}",
        r"[^@]+@[^@]+\.[^@]+",
        r"((25[0-5]|2[0-4]\d|1?\d?\d)\.){3}(25[0-5]|2[0-4]\d|1?\d?\d)",
        r"(\d{3},?)+",
        "((ab|ac),)+",
    ],
)
def test_safe_expression_is_unchanged(regex):
    assert unambiguous(parse(regex)) == parse(regex)


def test_oversized_unambiguous_form_is_rejected():
    with pytest.raises(ExpressionTooLargeError, match="would hang"):
        unambiguous(parse("(a|b|ab)*a[ab]{20}(a|b|ab)*c[ab]*a[ab]{20}" + "[ab]* ?" * 3))


@seeded
@given(regexes, st.sets(st.sampled_from(TEXTS[:40]), max_size=8))
def test_excluding_removes_those_words_and_no_others(regex, words):
    assert (
        enumerate_language(to_regex(exclude_words(parse(regex), words), "re2"))
        == enumerate_language(regex) - words
    )


def test_excluding_from_a_list_leaves_a_list():
    assert to_regex(exclude_words(parse("red|green|gren"), ["gren", "blue"])) == "red|green"


def generate_automaton(size, seed):
    rng = random.Random(seed)
    transitions = {(s, c): rng.randrange(size + 1) for s in range(size) for c in "ab-"}
    return transitions, {state for state in range(size) if rng.random() < 0.4}


@pytest.mark.parametrize("seed", range(30))
def test_state_elimination_gives_the_language_of_the_automaton(seed):
    transitions, finals = generate_automaton(1 + seed % 6, seed)

    def accepts(text):
        state = 0
        for character in text:
            state = transitions.get((state, character))
        return state in finals

    expression = eliminate_states(
        [(s, literal(c), t) for (s, c), t in transitions.items()], 0, finals
    )
    assert enumerate_language(to_regex(expression, "re2")) == set(filter(accepts, TEXTS))
    assert unambiguous(expression) == expression


def test_state_elimination_edge_cases():
    assert eliminate_states([], "s", ["s"]) == EMPTY
    assert eliminate_states([("s", literal("a"), "t")], "s", []) == NOTHING
    transitions, finals = generate_automaton(300, 0)
    with pytest.raises(ExpressionTooLargeError):
        eliminate_states([(s, literal(c), t) for (s, c), t in transitions.items()], 0, finals)


def test_a_long_chain_of_prefixes_stays_shallow():
    words = [("12" * 75)[:length] for length in range(1, 150)]
    simple = simplify(choice(*map(literal, words)))
    assert parse(to_regex(simple)).depth < 60
    assert all(map(Matcher(simple).matches, words))
