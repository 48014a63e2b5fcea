"""Finds the cheapest concatenation of atoms and constants that gives every example's output.

This is a beam search for a shortest path. A node is a tuple with one offset for each output.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from heapq import heappop, heappush
from typing import NamedTuple

from regrain.rewriting.programs.date_steps import FormatDate
from regrain.rewriting.programs.program import Part
from regrain.rewriting.synthesis.atoms import Atom

type AtomsByResults = dict[tuple[str, ...], list[Atom]]

_BEAM_WIDTH = 12
_PART_COST = 0.2
_LETTER_COST, _DIGIT_COST, _SEPARATOR_COST = 1.6, 2.6, 0.3  # of a constant character
_CONSTANT_WORD_COST = 2.0
_REPETITION_COST = 0.5  # of a repeated part, or of a slice that does not continue the previous one
_SPLIT_RUN_COST = 0.8  # of a boundary between parts inside a run of letters or digits


class Path(NamedTuple):
    cost: float
    parts: tuple[Part, ...]
    last_atom: Atom | None = None


def find_cheapest_path(outputs: list[str], atoms: AtomsByResults) -> Path | None:
    by_initial = defaultdict(list)
    for results, group in atoms.items():
        by_initial[results[0][0]].append((results, group))
    start, goal = (0,) * len(outputs), tuple(map(len, outputs))
    paths, queue = {start: [Path(0, ())]}, [start]
    while queue:
        node = heappop(queue)
        beam = _select_beam(paths[node])
        if node == goal:
            return beam[0]._replace(parts=_merge_date_parts(beam[0].parts))
        chars = {output[offset : offset + 1] for output, offset in zip(outputs, node, strict=True)}
        if "" in chars:
            continue
        previous, char = outputs[0][node[0] - 1 : node[0]], outputs[0][node[0]]
        splits_run = (previous + char).isalpha() or (previous + char).isdigit()
        split_cost = _SPLIT_RUN_COST * (splits_run and bool(previous))
        edges = [
            (tuple(map(len, results)), list(_append_atoms(beam, group, split_cost)))
            for results, group in by_initial[char]
            if all(map(str.startswith, outputs, results, node, strict=True))
        ]
        if len(chars) == 1:
            edges.append(
                ((1,) * len(outputs), [_append_character(path, char, split_cost) for path in beam])
            )
        for lengths, extended in edges:
            successor = tuple(map(int.__add__, node, lengths, strict=True))
            if successor not in paths:
                heappush(queue, successor)
            paths.setdefault(successor, []).extend(extended)
    return None


def _select_beam(paths: list[Path]) -> list[Path]:
    """Return the cheapest of `paths`, of which no two have the same future costs."""
    best: dict[object, Path] = {}
    for path in sorted(paths, key=lambda path: path.cost):
        best.setdefault((path.last_atom and path.last_atom.sources, _ends_in_constant(path)), path)
        if len(best) == _BEAM_WIDTH:
            break
    return list(best.values())


def _ends_in_constant(path: Path) -> bool:
    return bool(path.parts) and isinstance(path.parts[-1], str)


def _append_atoms(beam: list[Path], atoms: list[Atom], split_cost: float) -> Iterator[Path]:
    for atom in atoms:
        costs = [
            path.cost
            + _compute_atom_cost(atom, path.last_atom)
            + split_cost * (1 + 2 * _ends_in_constant(path))
            for path in beam
        ]
        cost = min(costs)
        yield Path(cost, (*beam[costs.index(cost)].parts, atom.steps), atom)


def _compute_atom_cost(atom: Atom, previous: Atom | None) -> float:
    cost = _PART_COST + atom.total_cost
    for source, previous_source in zip(
        atom.sources, previous.sources if previous else (), strict=False
    ):
        if source != previous_source:
            break
        cost -= source[1]
    if previous and atom.sources == previous.sources:
        is_displaced = atom.span and previous.span and atom.span[0] != previous.span[1]
        cost += _REPETITION_COST * bool(is_displaced or atom.steps == previous.steps)
    return cost


def _append_character(path: Path, char: str, split_cost: float) -> Path:
    cost = _DIGIT_COST if char.isdigit() else _LETTER_COST if char.isalpha() else _SEPARATOR_COST
    prefix = str(path.parts[-1]) if _ends_in_constant(path) else ""
    if char.isalnum() and not prefix[-1:].isalnum():
        cost += _CONSTANT_WORD_COST
    if not prefix:
        return Path(path.cost + cost + 3 * split_cost, (*path.parts, char), path.last_atom)
    return Path(path.cost + cost, (*path.parts[:-1], prefix + char), path.last_atom)


def _merge_date_parts(parts: tuple[Part, ...]) -> tuple[Part, ...]:
    """Join the fields of one date, and the constants between them, into one format."""
    merged: list[Part] = []
    for part in parts:
        span = 2 if merged and isinstance(merged[-1], str) else 1
        match merged[-span:], part:
            case [(FormatDate() as left,), *constants], (FormatDate() as right,) if (
                replace(left, format=right.format) == right
            ):
                separator = "".join(map(str, constants)).replace("%", "%%")
                merged[-span:] = [(replace(left, format=left.format + separator + right.format),)]
            case _:
                merged.append(part)
    return tuple(merged)
