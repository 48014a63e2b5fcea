"""The results of Savchenko's paper, for both methods."""

import random

import pytest
from support.paper_formats import (
    FIGURE_6,
    REGEXES,
    generate_amount,
    generate_dirty_values,
    generate_invalid_value,
)

import regrain

pytestmark = pytest.mark.parametrize("method", ["merge", "auto"])


def compute_fraction(predicate, values):
    return sum(map(predicate, values)) / len(values)


def test_figure_6_amounts(method):
    mined = regrain.mine(FIGURE_6, method=method)
    assert all(map(mined.matches, [*FIGURE_6, "$5.07", "$680.76"]))
    assert not any(map(mined.matches, ["$5.1", "5.10", "$5.100", "$7l9.31", "$1.2.30"]))


@pytest.mark.parametrize("generator", REGEXES, ids=lambda generator: generator.__name__)
def test_format_is_recovered_from_30_to_50_dirty_values(method, generator):
    """With 10% errors, 90% of the seeds must reach 95% acceptance and rejection."""
    failures = []
    for seed in range(20):
        rng = random.Random(seed)
        size = rng.randint(30, 50)
        mined = regrain.mine(generate_dirty_values(generator, size, size // 10, rng), method=method)
        accepted = compute_fraction(mined.matches, [generator(rng) for _ in range(200)])
        rejected = 1 - compute_fraction(
            mined.matches, [generate_invalid_value(generator, rng) for _ in range(200)]
        )
        if min(accepted, rejected) < 0.95:
            failures.append((seed, mined.regex, accepted, rejected))
    assert len(failures) <= 2, failures


@pytest.mark.parametrize("seed", range(10))
def test_regex_from_15_amounts_detects_errors_in_2000(method, seed):
    rng = random.Random(seed)
    valid = [generate_amount(rng) for _ in range(1800)]
    invalid = [generate_invalid_value(generate_amount, rng) for _ in range(200)]
    mined = regrain.mine(rng.sample(valid + invalid, 15), method=method)
    assert compute_fraction(mined.matches, invalid) < 0.1, mined.regex
    assert compute_fraction(mined.matches, valid) > 0.9, mined.regex
