"""Seeded synthetic inputs of any size, which were not used for tuning."""

import random
import string
from collections.abc import Callable

Columns = dict[str, list[str]]
Word = tuple[str, ...]


def _make_word(rng: random.Random, letters: str = string.ascii_lowercase) -> str:
    return "".join(rng.choices(letters, k=rng.randint(3, 9)))


_TOWNS = [_make_word(random.Random(seed)).title() for seed in range(60)]
VALUE_KINDS: dict[str, tuple[Callable[[random.Random], str], str]] = {
    "distinct": (
        lambda r: f"{r.getrandbits(48):012X}/{r.randrange(100):02}",
        "[0-9A-F]{12}/[0-9]{2}",
    ),
    "recurring": (lambda r: r.choice(_TOWNS), "[A-Z][a-z]+"),
    "non-Latin": (
        lambda r: f"{_make_word(r, 'αβγδεζηθικλμνξπρστ')}-{r.randrange(9999)}号",
        "[α-ω]+-[0-9]+号",
    ),
    "long cells": (
        lambda r: "/".join(_make_word(r) for _ in range(r.randint(30, 60))),
        "[a-z/]+",
    ),
    "times": (
        lambda r: f"{r.randrange(24):02}:{r.randrange(60):02}:{r.randrange(60):02}",
        "[0-9:]{8}",
    ),
}


def generate_values(shape: str, count: int, seed: int = 0) -> list[str]:
    """Return `count` values of one `shape`. One in 200 has a substituted character."""
    rng, generate = random.Random(f"{shape}:{seed}"), VALUE_KINDS[shape][0]
    cells = [generate(rng) for _ in range(count)]
    cells[7::200] = [f"{value[:2]}?{value[3:]}" for value in cells[7::200]]
    return cells


def generate_spellings(count: int) -> list[str]:
    """Return `count` names, about ten for each entity. One in ten is in upper case or truncated."""
    rng = random.Random(0)
    entities = [f"{_make_word(rng)} {_make_word(rng)}".title() for _ in range(count // 10 + 1)]
    names = rng.choices(entities, k=count)
    names[::20] = [name.upper() for name in names[::20]]
    names[10::20] = [name[:-1] for name in names[10::20]]
    return names


def generate_table(row_count: int, width: int) -> tuple[Columns, dict[str, str]]:
    """Return the columns and a regex for each."""
    kinds = [shape for shape in VALUE_KINDS if shape != "long cells"]
    shapes = {f"c{index}": kinds[index % len(kinds)] for index in range(width)}
    columns = {
        name: generate_values(shape, row_count, index)
        for index, (name, shape) in enumerate(shapes.items())
    }
    return columns, {name: VALUE_KINDS[shape][1] for name, shape in shapes.items()}


def generate_words(count: int, states: int = 12, symbols: int = 4) -> list[tuple[Word, bool]]:
    """Return `count` distinct words, labelled by a random DFA."""
    rng = random.Random(1)
    transitions = [[rng.randrange(states) for _ in range(symbols)] for _ in range(states)]
    sample: dict[Word, bool] = {}
    while len(sample) < count:
        word, state = [rng.randrange(symbols) for _ in range(rng.randint(1, 12))], 0
        for symbol in word:
            state = transitions[state][symbol]
        sample[tuple(string.ascii_lowercase[symbol] for symbol in word)] = state % 2 == 0
    return list(sample.items())


def generate_documents(count: int, slot_count: int, gap_words: int, seed: int = 0) -> list[dict]:
    """Return `count` labelled forms with `slot_count` slots, each after `gap_words` words."""
    rng = random.Random(seed)
    vocabulary = [_make_word(random.Random(index)) for index in range(2000)]
    records = []
    for _ in range(count):
        text, labels = "", []
        for slot in range(slot_count):
            if rng.random() < 0.85:
                text += " ".join(rng.choices(vocabulary, k=gap_words)) + f"\n{vocabulary[slot]}: "
                value = (
                    f"{rng.choice(_TOWNS)} {rng.randrange(500)}" if slot % 2 else _make_word(rng)
                )
                labels.append([len(text), len(text) + len(value), f"slot{slot}"])
                text += value + "\n"
        records.append({"text": text or "nothing", "label": labels, "reviewed": True})
    return records
