"""The peak memory of `infer` on 100,000 words over 1,000 symbols, including the words.

Run:  python benchmarks/automaton_memory.py
The limit is in steps, not seconds, so that every solver starts on any machine.
"""

import resource
import sys
from pathlib import Path

import regrain

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests"))
from support.words import generate_walk_sample

MAX_MEGABYTES = 1000


def main() -> int:
    sample = generate_walk_sample(state_count=200, alphabet_size=1000, word_count=100_000)
    result = regrain.infer(*sample, time_limit=None, work_limit=600_000_000)
    bytes_per_unit = 1 if sys.platform == "darwin" else 1024
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * bytes_per_unit / 1e6
    print(f"{result.verdict}\nPeak memory: {megabytes:.0f} MB (at most {MAX_MEGABYTES})")
    return int(megabytes > MAX_MEGABYTES)


if __name__ == "__main__":
    raise SystemExit(main())
