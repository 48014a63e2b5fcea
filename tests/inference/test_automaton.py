import json
import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.words import PAIRS, enumerate_words, generate_noise_sample

from regrain import Automaton, InputError, infer
from regrain.inference.productions import parse_productions

VERSION_1_PATH = Path(__file__).parent.parent / "fixtures/automaton-1.json"
ALPHABETS = [["a", "b"], [".", "]", "\\"], ["open", "word", "a|b"], ['"', "word_1", "\n"]]


@st.composite
def automata(draw):
    symbols = draw(st.sampled_from(ALPHABETS))
    words = st.lists(st.sampled_from(symbols), max_size=5).map(tuple)
    labels = draw(st.dictionaries(words, st.booleans(), min_size=1, max_size=8))
    result = infer(
        [word for word in labels if labels[word]],
        [word for word in labels if not labels[word]],
        degree=draw(st.sampled_from(["loose", "typed", "strict"])),
        enrich=draw(st.booleans()),
        method="greedy",
    )
    return result.automaton, enumerate_words(result.automaton.symbols, 5)


deterministic = settings(max_examples=120, derandomize=True, deadline=None)


@deterministic
@given(automata())
def test_regex_matches_automaton_language(case):
    automaton, words = case
    matches = re.compile(automaton.to_regex()).fullmatch
    for word in words:
        assert bool(matches(automaton.separator.join(word))) == automaton.accepts(word)


@deterministic
@given(automata())
def test_grammar_derives_automaton_language(case):
    automaton, words = case
    rules = [r for r in parse_productions(automaton.to_grammar().splitlines(), "") if r.accepted]

    def can_derive(name, word):
        return any(
            can_derive(body[1], word[1:]) if len(body) == 2 else body == word
            for _, head, body, _ in rules
            if head == name and body[:1] == word[:1]
        )

    for word in words:
        assert (bool(rules) and can_derive(rules[0].head, word)) == automaton.accepts(word)


@deterministic
@given(automata())
def test_json_round_trip(case):
    automaton, _ = case
    assert Automaton.from_data(json.loads(automaton.to_json())) == automaton


def test_regex_expands_lexical_class():
    classes = {"digit": list("0123456789")}
    result = infer(["x1", "x22"], classes=classes, degree="strict")
    assert result.automaton.to_regex() == "x[0-9]+"


def test_loads_version_1_file(tmp_path):
    automaton = Automaton.load(VERSION_1_PATH)
    assert automaton.accepts(["from", "Nice", "via", "Lyon", "to", "Paris"])
    assert not automaton.accepts(["from", "Nice"])
    automaton.save(tmp_path / "again.json")
    assert Automaton.load(tmp_path / "again.json") == automaton


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 2}, "version 2.*Upgrade"),
        ({"format": "other"}, "not a saved automaton"),
        ({"states": 10**12}, "`states`"),
        ({"enrich": None}, "`enrich`"),
        ({"accepting": [[1]]}, "`accepting`"),
        ({"classes": {"a": 1}}, "class"),
        ({"edges": [[0, "a", 9, "s"]]}, "edge 1"),
        ({"edges": [[0, "a", 1, "s"], [0, "a", 0, "s"]]}, "edge 2 repeats"),
    ],
)
def test_invalid_data_raises(change, message):
    with pytest.raises(InputError, match=message):
        Automaton.from_data(infer(*PAIRS).automaton.to_data() | change)


def test_oversized_output_error_lists_alternatives():
    result = infer(*generate_noise_sample(2, 3000, 16), method="greedy")
    with pytest.raises(InputError, match="grammar, dot, svg or json"):
        result.automaton.to_regex()
    with pytest.raises(InputError, match="dot, grammar or json"):
        result.automaton.to_svg()
    assert "more rules" in str(result)
    assert "<svg" not in result._repr_html_()


def test_html_contains_svg_and_escapes_symbols():
    result = infer([["<script>", "\x1b[31m"]], [["<script>"]])
    html = result._repr_html_()
    assert "<svg" in html
    assert "&lt;script&gt;" in html
    assert "<script>" not in html
    assert "\x1b" not in html + str(result)


def test_accepts_splits_text_at_separator():
    tokens = infer([["open", "close"], ["stop"]], [["close"]], degree="strict").automaton
    assert [tokens.accepts(word) for word in ("open close", "stop", "close")] == [True, True, False]
    mixed = infer(["ab"], [["ab"]], degree="strict").automaton
    assert (mixed.accepts("ab"), mixed.accepts(["ab"])) == (True, False)


def test_deviation_is_the_first_index_without_an_accepted_continuation():
    automaton = infer(*PAIRS, degree="strict", enrich=False).automaton
    language = set(filter(automaton.accepts, enumerate_words("ab", 10)))
    prefixes = {word[:length] for word in language for length in range(len(word) + 1)}
    for word in enumerate_words("abc", 5):
        deviation = automaton.find_deviation(word)
        assert (deviation is None) == (word in language)
        if deviation:
            prefix = max((word[:n] for n in range(6) if word[:n] in prefixes), key=len)
            assert (deviation.index, deviation.symbol) == (len(prefix), (*word, None)[len(prefix)])
            assert deviation.expected_symbols == tuple(s for s in "ab" if (*prefix, s) in prefixes)
            assert deviation.can_end == (prefix in language)


def test_edge_counts_include_repeats_and_are_optional_in_saved_data():
    data = infer(["ab", "ab", "abb"], degree="strict").automaton.to_data()
    assert Automaton.from_data(data).edge_counts == (3, 3, 1)
    with pytest.raises(InputError, match="edge_counts"):
        Automaton.from_data(data | {"edge_counts": [1]})
    del data["edge_counts"]
    assert "×" not in Automaton.from_data(data).to_svg()
