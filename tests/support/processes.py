"""A simulated claims process with loops, choices and parallel steps, and its corruptions."""

import random
import re
from itertools import permutations

PARALLEL_STEPS = "check policy", "assess damage", "verify identity"
_VALID_RUN = re.compile(
    r"register claim;(request documents;receive documents;)*"
    rf"(({'|'.join(';'.join(order) for order in permutations(PARALLEL_STEPS))});decide;)"
    r"(reopen;review, second opinion;decide;)*(approve;pay;|refuse;send letter;)close;"
)


def is_valid_run(run):
    return _VALID_RUN.fullmatch("".join(f"{step};" for step in run)) is not None


def simulate_run(rng):
    run = ["register claim"]
    while rng.random() < 0.3:
        run += ["request documents", "receive documents"]
    run += [*rng.sample(PARALLEL_STEPS, 3), "decide"]
    while rng.random() < 0.25:
        run += ["reopen", "review, second opinion", "decide"]
    run += ["approve", "pay"] if rng.random() < 0.7 else ["refuse", "send letter"]
    return (*run, "close")


def simulate_corrupted_run(rng, edits=("skip", "swap", "repeat", "insert", "replace")):
    """Return an invalid run that differs from a valid one by one of `edits`."""
    while True:
        run = list(simulate_run(rng))
        index, step = rng.randrange(len(run)), rng.choice(simulate_run(rng))
        match rng.choice(edits):
            case "skip":
                del run[index]
            case "swap":
                run[index : index + 2] = reversed(run[index : index + 2])
            case "repeat":
                run.insert(index, run[index])
            case "insert":
                run.insert(index, step)
            case "replace":
                run[index] = step
        if not is_valid_run(run):
            return tuple(run)


def simulate_log(case_count, seed=0, **corruption_options):
    """Return `case_count` runs, of which every tenth is corrupted."""
    rng = random.Random(seed)
    return [
        simulate_corrupted_run(rng, **corruption_options) if index % 10 == 9 else simulate_run(rng)
        for index in range(case_count)
    ]
