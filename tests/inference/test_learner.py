import random
import re
import subprocess
import sys

import pytest
from support.languages import LANGUAGES, find_counterexample, generate_language_sample
from support.words import PAIRS, PAPER_CASES, enumerate_words, generate_dfa_sample, is_consistent
from support.work import count_trace_events

from regrain import InputError, infer


@pytest.mark.parametrize(("section", "sample", "expected"), PAPER_CASES)
def test_paper_examples_have_minimal_state_counts(section, sample, expected):
    for degree, state_count in expected.items():
        result = infer(*sample, degree=degree)
        assert (result.automaton.state_count, result.lower_bound) == (state_count, state_count)
        assert result.is_minimal
        assert is_consistent(result.automaton, *sample)


def test_strict_paper_automaton_edges_and_tags():
    automaton = infer(*PAIRS, degree="strict").automaton
    edges = " ".join("{}{}{}/{}".format(*edge) for edge in automaton.edges)
    assert edges == "0a1/sf 0b2/f 1a3/sf 1b4/sf 2a3/f 2b4/s 3a1/sf 3b2/sf 4b2/sf"
    assert automaton.accepting == {4}


def test_enrich_enables_edges_of_rejected_words():
    unenriched = infer(*PAIRS, degree="strict", enrich=False).automaton
    assert find_counterexample(unenriched, "a(aa)*b(bb)*|aa(aa)*bb(bb)*", "ab") is None
    assert infer(*PAIRS, degree="strict").automaton.accepts("bb")


@pytest.mark.parametrize("name", LANGUAGES)
def test_dupont_languages_are_recovered_exactly(name):
    alphabet, regex = LANGUAGES[name]
    result = infer(*generate_language_sample(name, seed=0), time_limit=None)
    assert result.is_minimal
    assert find_counterexample(result.automaton, regex, alphabet) is None


def test_language_regexes_match_their_predicates():
    def has_odd_a_after_odd_b(word):
        odd = "".join(run[0] for run in re.findall("a+|b+", word) if len(run) % 2)
        return "ba" in odd

    for word in map("".join, enumerate_words("ab", 9)):
        a, b = word.count("a"), word.count("b")
        expected = {
            "L3": not has_odd_a_after_odd_b(word),
            "L4": "aaa" not in word,
            "L5": a % 2 == b % 2 == 0,
            "L6": (a - b) % 3 == 0,
            "L11": (a % 2, b % 2) == (0, 1),
            "L13": a % 2 == 0,
        }
        assert {name: bool(re.fullmatch(LANGUAGES[name][1], word)) for name in expected} == expected


@pytest.mark.parametrize(
    "classes", [{"Lyon": "City", "Nice": "City"}, {"City": ["Lyon", "Nice"]}], ids=["map", "lists"]
)
def test_lexical_classes_apply_to_infer_and_accepts(classes):
    automaton = infer([["to", "Lyon"]], [["to"], ["Lyon"]], classes=classes).automaton
    assert automaton.symbols == ("City", "to")
    assert automaton.accepts(["to", "Nice"])
    assert not automaton.accepts(["Nice"])
    assert not automaton.accepts(["to", "Rome"])


def test_gap_pattern_rejects_unseen_words():
    accepted = [["title"], ["hour"], ["title", "date", "hour"], ["date", "title"]]
    automaton = infer(accepted, [(..., "hour", ..., "title", ...)]).automaton
    assert is_consistent(automaton, accepted, [])
    for word in enumerate_words(["title", "date", "hour"], 5):
        assert not (re.search("hour.*title", " ".join(word)) and automaton.accepts(word))


def test_gap_patterns_spanning_several_matchers():
    forbidden = ["".join(word) for word in enumerate_words("abc", 3) if len(set(word)) == 3]
    forbidden += ["aaa", "bbb", "ccc", "abab"]
    accepted = ["", "aab", "bbcc", "caac", "abba", "cbbc"]
    result = infer(accepted, [(..., *word, ...) for word in forbidden], time_limit=None)
    assert result.is_minimal
    assert is_consistent(result.automaton, accepted, [])
    words = map("".join, enumerate_words("abc", 7))
    assert not any(result.automaton.accepts(w) for w in words if any(b in w for b in forbidden))


@pytest.mark.parametrize("options", [{}, {"method": "greedy"}, {"work_limit": 3_000_000}])
def test_result_is_independent_of_order_and_duplicates(options):
    size = (40, 2, 300, 12) if options else (6, 3, 60, 6)
    accepted, rejected = generate_dfa_sample(*size)
    shuffled = [
        random.Random(1).sample(words * 2, 2 * len(words)) for words in (accepted, rejected)
    ]
    first = infer(accepted, rejected, time_limit=None, **options)
    assert infer(*shuffled, time_limit=None, **options) == first


def test_sample_without_rejected_words_adds_note():
    result = infer(["ab", "aab"])
    assert result.automaton.state_count == 1
    assert result.is_minimal
    assert all(hint in str(result) for hint in ("accepts every", "mine", "typed", "strict"))


def test_long_words_need_no_python_step_per_symbol():
    """Such steps would run outside the search, where `time_limit` does not apply."""
    word = "ab" * 100_000
    sample = [word, word + "ab"], [word + "cc", "c"]
    result = infer(*sample, time_limit=None)  # also compiles the kernels
    assert result.is_minimal
    assert is_consistent(result.automaton, *sample)
    assert count_trace_events(infer, *sample, time_limit=None) < len(word) / 10


def test_degenerate_samples():
    assert infer([""]).automaton.accepts("")
    assert not infer([], [""]).automaton.accepts("")
    assert infer([], ["a"], degree="strict").automaton.state_count == 2
    assert infer([""], [("a", ...)]).is_minimal
    assert infer(iter(["a"]), (word for word in ["aa"])).automaton.state_count == 2


@pytest.mark.parametrize(
    ("accept", "reject", "options", "message"),
    [
        (["a", "ab"], ["ab"], {}, r"'ab' is both accepted \(accept\[1\]\) and rejected \(reject"),
        (["a1"], ["a2"], {"classes": {"D": ["1", "2"]}}, "'a1' .* 'a2' .* lexical classes: 'a D'"),
        (["ab"], [(..., "b")], {}, r"'ab' .* matches the negative description '\.\.\.b'"),
        (["a"], [(*"b" * 31, ...)], {}, "more than 30 symbols"),
        ("ab", [], {}, "not a list of words"),
        (["a", None], [], {}, r"accept\[1\] is None"),
        (["a"], [[1, 2]], {}, r"reject\[0\] contains 1"),
        ([[["a"]]], [], {}, r"accept\[0\] contains \['a'\]"),
        ([("a", ...)], [], {}, "only a rejected word"),
        ([], [], {}, "no words"),
        (["a"], [], {"classes": {"X": ["a"], "Y": ["a"]}}, "two classes"),
        (["a"], [], {"degree": "tight"}, "loose, typed, strict"),
        (["a"], [], {"time_limit": float("nan")}, "time_limit"),
    ],
)
def test_invalid_arguments_raise(accept, reject, options, message):
    with pytest.raises(InputError, match=message):
        infer(accept, reject, **options)


def test_small_samples_do_not_import_numba():
    script = (
        f"import regrain, sys\nfor _, sample, degrees in {PAPER_CASES!a}:\n"
        "  for degree in degrees: regrain.infer(*sample, degree=degree)\n"
        "print('numba' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"
