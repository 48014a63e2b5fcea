import random
import re
import string
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.paper_formats import FIGURE_6, generate_amount, generate_dirty_values, generate_email
from support.regexes import seeded

from regrain.errors import InputError
from regrain.mining.merging import merge_tokens, merge_values
from regrain.regular import Matcher, literal, parse, to_regex


def infer_regex(values, **options):
    expression = merge_values(values, **options).expression
    return expression and to_regex(expression)


@pytest.mark.parametrize("threshold", [0.4, 0.45, 0.5])
def test_figure_1(threshold):
    assert infer_regex(["abb", "abab"], threshold=threshold) == "(ab+)+"


def test_figure_2():
    merged = merge_values(["abb", "abab", "abb", "abab", "c"])
    assert (to_regex(merged.expression), merged.dropped) == ("(ab+)+", ("c",))


def test_figure_6_with_errors_planted_in_strings_4_8_and_11():
    values = list(FIGURE_6)
    values[4], values[8], values[11] = "$59.1O", "$l5.10", "$9..45"
    merged = merge_values(values)
    assert set(merged.dropped) == {"$59.1O", "$l5.10", "$9..45"}
    assert merged.trace[:2] == ("Training set:", "(00)=<$12.45>")
    steps = [re.sub(r"Merges: \d+; Generalizations: \d\+\d;.*", "…", x) for x in merged.trace[16:]]
    assert steps == [
        "Unique separators: <$><.>",
        "No predominant lengths",
        "String (11)=<$9..45> disqualified due to separator composition",
        "Run 1: …",
        "String (08)=<$59.1O> disqualified due to potential data errors",
        "String (14)=<$l5.10> disqualified due to potential data errors",
        "Run 2: …",
        r"Regular expression: <\$[0-9]+\.[0-9]{2}>",
    ]


def test_predominant_length_prevents_loops():
    rng = random.Random(0)
    merged = merge_values([f"{rng.randrange(100_000):05}" for _ in range(30)] + ["123456"])
    assert (to_regex(merged.expression), merged.dropped) == ("[0-9]{5}", ("123456",))
    assert "Predominant lengths: <5>" in merged.trace


def test_few_letters_do_not_generalize_to_a_class():
    assert infer_regex(["S", "M", "L"] * 10) == "[LMS]"
    assert infer_regex(list("QWERTYUIOP") * 3) == "[A-Z]"
    assert infer_regex(list("йцукенгшщз") * 3) == "[а-я]"


def test_high_threshold_generalizes_less():
    assert infer_regex(["abb", "abab"], threshold=0.9) == "a(bb|bab)"
    with pytest.raises(InputError, match="between 0 and 1"):
        merge_values(["a"], threshold=45)


def test_backtracking_preserves_every_string():
    runs = [generate_dirty_values(generate_email, 30, 0, random.Random(seed)) for seed in range(3)]
    results = [(values, merge_values(values)) for values in runs]
    assert any("Backtracks" in line for _, merged in results for line in merged.trace)
    for values, merged in results:
        assert all(map(Matcher(merged.expression).matches, set(values) - set(merged.dropped)))


def test_noise_has_no_pattern():
    rng = random.Random(0)
    noise = ["".join(rng.choices(string.printable, k=rng.randint(1, 9))) for _ in range(40)]
    merged = merge_values(noise)
    assert (merged.expression, merged.trace[-1]) == (None, "No clear pattern")
    assert infer_regex([]) is None


def test_large_input_is_sampled_independently_of_order():
    rng = random.Random(0)
    values = [*generate_dirty_values(generate_amount, 20_000, 400, rng), "x" * 1_000_000]
    merged = merge_values(values)
    assert to_regex(merged.expression) == r"\$[0-9]+\.[0-9]{2}"
    assert sum(line.startswith("(") for line in merged.trace) == 50
    rng.shuffle(values)
    assert merge_values(values) == merged


def test_overlong_string_is_dropped():
    merged = merge_values([*FIGURE_6, "9" * 1_000_000])
    assert [len(value) for value in merged.dropped] == [1_000_000]
    assert max(map(len, merged.trace)) < 300


@seeded
@given(st.lists(st.text("ab1-. é", max_size=6), min_size=1, max_size=12))
def test_every_string_is_matched_or_dropped(values):
    merged = merge_values(values)
    if merged.expression is not None:
        assert all(map(Matcher(merged.expression).matches, set(values) - set(merged.dropped)))


TOKENS = {"L": parse("[a-z]+"), "D": parse("[0-9]+")}


def merge_token_strings(words):
    counts = Counter(tuple(TOKENS.get(c) or literal(c) for c in word) for word in words)
    return merge_tokens(counts)


@pytest.mark.parametrize(
    ("words", "regex"),
    [
        ("L.L|L.L.L|L.L.L.L", r"(L\.)+L"),
        ("L@L.L|L.L@L.L|L@L.L.L|L.L.L@L.L.L.L", r"L(\.L)*@(L\.)+L"),
        ("L@L.L|L.L@L.L", r"L(\.L)?@L\.L"),
        ("/L.L|/L/L.L|/L/L/L.L", r"(/L)+\.L"),
        ("D|D, D|D, D, D", "D(, D)*"),
        ("$D.D|$D,D.D|$D,D,D.D", r"\$D(,D)*\.D"),
        ("L://L.L|L://L.L/L|L://L.L/L/L", r"L://L\.L(/L)*"),
        ("D.D.D.D", r"(D\.){3}D"),
        ("D.D.D.D|" * 99 + "D.D.D|D.D.D.D.D", r"D(\.D){2,4}"),
    ],
    ids=lambda text: text[:30],
)
def test_tokens_give_repeated_and_optional_groups(words, regex):
    printed = to_regex(merge_token_strings(words.split("|") * 10))
    assert printed.replace("[a-z]+", "L").replace("[0-9]+", "D") == regex


@seeded
@given(st.lists(st.text("LD.@-x", max_size=8), min_size=1, max_size=15))
def test_every_word_of_tokens_is_accepted_in_any_order(words):
    expression = merge_token_strings(words)
    assert merge_token_strings(words[::-1]) == expression
    matches = Matcher(expression).matches
    assert all(matches(word.replace("L", "ab").replace("D", "12")) for word in words)
