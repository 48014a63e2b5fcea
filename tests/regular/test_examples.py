import re

import pytest

from regrain.regular import NOTHING, parse
from regrain.regular.examples import generate_examples


@pytest.mark.parametrize(
    "regex",
    [r"ORD-[0-9]{5}", r"[a-z]+(\.[a-z]+)?@(mail|post)\.org", "[а-я]{2,4}", "[^a-z]+", "((a+b)*c)+"],
)
def test_examples_match_and_are_deterministic(regex):
    examples = generate_examples(parse(regex))
    assert len(set(examples)) == 3
    assert all(re.fullmatch(regex, text) and text.isprintable() for text in examples)
    assert generate_examples(parse(regex)) == examples


def test_excluded_and_empty_strings_are_not_generated():
    assert generate_examples(parse("[abc]?"), excluded={"a", "c"}) == ("b",)
    assert generate_examples(NOTHING) == ()


def test_nested_repetitions_have_a_bounded_length():
    assert max(map(len, generate_examples(parse("(" * 30 + "a" + "b)+" * 30)))) < 200
