"""The time of `cluster_values` on 100,000 and 1,000,000 distinct company names.

Run:  python benchmarks/clustering_scale.py
"""

import random
import time

import regrain

MAX_SECONDS, MAX_RATIO = 60, 15
SYLLABLES = [consonant + vowel for consonant in "bcdfghklmnprstvz" for vowel in "aeiou"]
TRADES = ["Trading", "Logistics", "Foods", "Motors", "Systems", "Holdings", "Textiles", "Energy"]


def generate_counts(value_count: int) -> dict[str, int]:
    """Return `value_count` names, of which about one in seven is a variant of another."""
    generator = random.Random(0)
    counts: dict[str, int] = {}
    while len(counts) < value_count:
        word = "".join(generator.choices(SYLLABLES, k=generator.randint(3, 5))).title()
        name = f"{word} {generator.choice(TRADES)}"
        counts[name] = generator.randint(1, 50)
        if generator.random() < 1 / 6:
            counts[generator.choice([name.upper(), f"{name} Inc.", name[:-3] + name[-2:]])] = 1
    return counts


def measure_seconds(value_count: int) -> float:
    counts = generate_counts(value_count)
    start = time.process_time()
    clusters = regrain.cluster_values(counts)
    seconds = time.process_time() - start
    print(f"{value_count:,} values: {len(clusters):,} clusters in {seconds:.2f} s of CPU time")
    return seconds


def main() -> int:
    measure_seconds(1000)  # includes the imports and the lexicon
    small_seconds, large_seconds = measure_seconds(100_000), measure_seconds(1_000_000)
    ratio = large_seconds / small_seconds
    print(f"Ratio: {ratio:.1f} (at most {MAX_RATIO}, and at most {MAX_SECONDS} s)")
    return int(large_seconds > MAX_SECONDS or ratio > MAX_RATIO)


if __name__ == "__main__":
    raise SystemExit(main())
