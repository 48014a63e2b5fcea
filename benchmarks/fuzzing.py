"""A mutation fuzzer on Hypothesis, shared by fuzz_tables.py and fuzz_learning.py."""

import argparse
import tempfile
from contextlib import suppress
from pathlib import Path

from hypothesis import HealthCheck, given, seed, settings
from hypothesis import strategies as st

from regrain import InputError


@st.composite
def mutations(draw, seed_contents, tokens):
    """Insert a token, random bytes or a copied slice at an offset, or replace the value there."""
    content = draw(st.sampled_from(seed_contents))
    for _ in range(draw(st.integers(1, 6))):
        offsets = st.integers(0, len(content))
        start = end = draw(offsets)
        if draw(st.booleans()):
            while start and content[start - 1] not in b" ,:[{\n":
                start -= 1
            while end < len(content) and content[end] not in b",:]}\n":
                end += 1
        match draw(st.sampled_from(["token", "token", "bytes", "slice"])):
            case "token":
                replacement = draw(st.sampled_from(["", *tokens])).encode()
            case "bytes":
                replacement = draw(st.binary(min_size=1, max_size=3))
            case _:
                replacement = content[draw(offsets) :][: draw(st.integers(1, 40))]
        content = content[:start] + replacement + content[end:]
    return content


def run_fuzzer(targets):
    """Fuzz the target named on the command line.

    `targets` maps each name to (check function, file name, seed contents, mutation tokens).
    """
    parser = argparse.ArgumentParser()
    parser.add_argument("target", choices=targets)
    parser.add_argument("--examples", type=int, default=1000, help="number of inputs")
    parser.add_argument("--seed", type=int, default=0, help="random seed")
    arguments = parser.parse_args()
    check, file_name, seed_contents, tokens = targets[arguments.target]

    @seed(arguments.seed)
    @settings(
        max_examples=arguments.examples,
        deadline=None,
        database=None,
        suppress_health_check=list(HealthCheck),
    )
    @given(mutations(seed_contents, tokens))
    def check_input(content):
        with tempfile.TemporaryDirectory() as directory, suppress(InputError):
            (path := Path(directory, file_name)).write_bytes(content)
            check(path)

    check_input()
    print(f"{arguments.target}: no failure")
