"""Enumerates the edits of a substring that give a part of an example's output."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher

from regrain.rewriting.programs.step import Step, run_pipeline
from regrain.rewriting.programs.text_steps import (
    ChangeCase,
    Find,
    Keep,
    Pad,
    Replace,
    Slice,
    StripAccents,
)
from regrain.rewriting.synthesis.atoms import Atom, Evaluator, Example

_CASE_COSTS = frozendict(lower=0.5, upper=0.5, title=0.55, sentence=0.7)
_MAX_SLICED_LENGTH, _MAX_SOURCE_LENGTH = 24, 120
_MAX_REPLACEMENT_COUNT = 5
_TOKEN = re.compile(r"[^\W\d_]+|\d+|.", re.DOTALL)
_SEPARATOR = re.compile(r"[\W_]")


def enumerate_text_atoms(
    example: Example, substrings: list[Atom], sample: Evaluator
) -> Iterator[Atom]:
    output = example.output.casefold()
    phone = Atom((Find("phone"),), 0.9 + sample.compute_failure_cost((Find("phone"),)))
    for substring in [*substrings, *[phone] * bool(Find("phone")(example.value))]:
        text = run_pipeline(substring.steps, example.value) or ""
        for atom in _enumerate_edits(substring, text, output, sample):
            result = run_pipeline(atom.steps[len(substring.steps) :], text)
            if result and result.casefold() in output:
                yield from _enumerate_formats(atom, result, example.output)
    yield from _enumerate_replacements(example, sample.values)


def _enumerate_formats(atom: Atom, text: str, output: str) -> Iterator[Atom]:
    """Yield `atom`, which gives `text`, in each letter case and padding that `output` has."""
    if text in output:
        yield atom
    for case, cost in _CASE_COSTS.items():
        if (result := ChangeCase(case)(text)) != text and result in output:
            yield atom.extend(cost, ChangeCase(case))
    for fill in "0 *_.-#":
        for side, regex in (("left", "{0}+{1}"), ("right", "{1}{0}+")):
            padded = fill + text if side == "left" else text + fill
            if padded in output and (
                match := re.search(regex.format(re.escape(fill), re.escape(text)), output)
            ):
                is_zero_fill = (fill, side) == ("0", "left")
                if (fill, side) == ("0", "right") and not text[-1].isdigit():
                    continue  # zeros after a separator are a constant field
                if is_zero_fill or len(match[0]) > len(text) + 1:
                    yield atom.extend(0.9, Pad(len(match[0]), fill, side))
                elif fill == " ":
                    yield atom.extend(2, Pad(len(match[0]), fill, side))


def _enumerate_edits(substring: Atom, text: str, output: str, sample: Evaluator) -> Iterator[Atom]:
    yield substring
    if not text.isascii():
        yield substring.extend(1, StripAccents())
    if not substring.steps or " " not in text:
        results = list(filter(None, sample.compute_results(substring.steps)))
        is_fixed_width = len(results) > 2 and all(len(other) == len(text) for other in results)
        yield from _enumerate_slices(substring, text, output, is_fixed_width)
    else:
        yield substring.extend(1.3, Slice(1, 1))
    separators = list(dict.fromkeys(_SEPARATOR.findall(text)))
    if not separators or len(substring.steps) > 1:
        return
    new_separators = dict.fromkeys(
        ["", *_SEPARATOR.findall(output), *re.findall(r"[\W_]{2,3}", output)]
    )
    for new in new_separators:
        for old in separators:
            if old != new:
                yield substring.extend(1.8, Replace(old, new))
        for token in ("word", "alphanumeric", "digits", "letters"):
            if Keep(token, new)(text) != Find(token)(text):
                yield substring.extend(1.9, Keep(token, new))
        if " " in text:
            yield substring.extend(3.2, Keep("name", new, initials=True))
    yield substring.extend(2.9, Keep("capitals"))
    if substring.steps in ((), (Find("phone"),)):
        digits = substring.extend(1, Keep("digits"))
        yield from _enumerate_slices(digits, Keep("digits")(text), output, is_fixed_width=True)


def _enumerate_slices(source: Atom, text: str, output: str, is_fixed_width: bool) -> Iterator[Atom]:
    if (length := len(text)) > _MAX_SOURCE_LENGTH:
        return
    sources, prefers_end = ((source.steps, source.cost),), Keep("digits") in source.steps
    boundaries = {0, *(token.end() for token in _TOKEN.finditer(text))}
    is_long = length > _MAX_SLICED_LENGTH  # offsets into a long substring are coincidences
    for start in range(1 if is_long and source.steps else length):
        for end in range(start + 1, length + 1):
            if text[start:end].casefold() not in output:
                break
            is_interior = start > 0 and end < length
            if (end - start == length and not prefers_end) or (
                is_interior and is_long and not 1 < end - start <= _MAX_SLICED_LENGTH
            ):
                continue
            cost = 1.0 if prefers_end else 1.6 + 0.8 * is_interior - 0.4 * (end == 1)
            cost += (end - start == 1 and start > 0) * (1.5 if end == length else 5)
            # In a text of variable width, whole tokens are selected by their delimiters.
            is_aligned = {start, end} <= boundaries or bool(_SEPARATOR.search(text, start, end))
            cost += is_aligned * (0.5 if is_fixed_width else 4)
            is_suffix = end == length or prefers_end
            for step, extra_cost in (
                (Slice(start + 1, end), 0.2 * is_suffix),
                (Slice(start - length, end - length - 1), 0.2 * (not is_suffix)),
                (Slice(start + 1, end - length - 1), 0.15 + 0.3 * (end - start < length / 2)),
                *([(Slice(1, end - length - 1), 0.1)] if start == 0 and 2 * end > length else []),
            ):
                yield Atom((*source.steps, step), cost + extra_cost, sources, (start, end))


def _enumerate_replacements(example: Example, sample: list[str]) -> Iterator[Atom]:
    """Yield the replacements that a token diff of the value and the output suggests."""
    for case in ("", *_CASE_COSTS):
        steps: list[Step] = [ChangeCase(case)] if case else []
        texts = [steps[0](text) or "" for text in sample] if case else sample
        old_tokens = _TOKEN.findall(run_pipeline(steps, example.value) or "")
        new_tokens = _TOKEN.findall(example.output)
        cost = 0.5 + _CASE_COSTS.get(case, 0)
        for tag, start, end, new_start, new_end in SequenceMatcher(
            None, old_tokens, new_tokens
        ).get_opcodes():
            step = Replace("".join(old_tokens[start:end]), "".join(new_tokens[new_start:new_end]))
            if tag in ("replace", "delete") and step not in steps:
                steps.append(step)
                cost += 1.9 + 0.7 * sum(map(str.isalnum, step.new)) ** 0.5
                if any(map(str.isalnum, step.old)):
                    is_recurring = sum(step.old in text for text in texts) > 1
                    cost += 0.3 if is_recurring else 8 + 3 * len(step.new)
        if len(steps) <= _MAX_REPLACEMENT_COUNT:
            yield Atom(tuple(steps), cost)
