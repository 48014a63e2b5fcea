"""Recovers the 15 languages of Dupont's protocol, and times the examples of Saidi's paper.

Run with the `test` extra installed:  python benchmarks/languages.py [--seeds 10]
A language counts as recovered only when the automaton is equivalent to it on every word.
"""

import argparse
import sys
import time
from pathlib import Path
from statistics import mean

import regrain

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests"))
from support.languages import LANGUAGES, find_counterexample, generate_language_sample
from support.words import PAPER_CASES


def check_paper_examples() -> bool:
    """Runs first, so that the timing includes the imports, as a user's first call does."""
    passed = True
    print(f"{'section':9}{'degree':8}{'states':>7}{'seconds':>9}")
    for section, sample, expected in PAPER_CASES:
        for degree, state_count in expected.items():
            start = time.perf_counter()
            result = regrain.infer(*sample, degree=degree)
            seconds = time.perf_counter() - start
            print(f"{section:9}{degree:8}{result.automaton.state_count:7}{seconds:9.3f}")
            passed &= (
                result.is_minimal and result.automaton.state_count == state_count and seconds < 1
            )
    return passed


def check_languages(seed_count: int) -> bool:
    passed = True
    print(f"\n{'language':9}{'words':>6}{'states':>8}{'proven':>8}{'exact':>7}  of {seed_count}")
    for name, (alphabet, regex) in LANGUAGES.items():
        samples = [generate_language_sample(name, seed) for seed in range(seed_count)]
        results = [regrain.infer(*sample) for sample in samples]
        word_count = mean(len(accepted) + len(rejected) for accepted, rejected in samples)
        state_count = max(result.automaton.state_count for result in results)
        proven_count = sum(result.is_minimal for result in results)
        exact_count = sum(
            find_counterexample(result.automaton, regex, alphabet) is None for result in results
        )
        print(f"{name:9}{word_count:6.0f}{state_count:8}{proven_count:8}{exact_count:7}")
        passed &= exact_count == seed_count
    return passed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=10, help="samples of each language")
    seed_count = parser.parse_args().seeds
    return 0 if check_paper_examples() & check_languages(seed_count) else 1


if __name__ == "__main__":
    raise SystemExit(main())
