"""Enumerates the number and date pipelines that give a part of an example's output."""

import re
from collections.abc import Iterator
from dataclasses import replace
from decimal import Decimal

from regrain.rewriting.programs.date_search import ORDERS, TIME_ORDER, find_moments
from regrain.rewriting.programs.date_steps import FormatDate
from regrain.rewriting.programs.number_steps import Add, FormatNumber, Multiply, ParseNumber, Round
from regrain.rewriting.programs.step import run_pipeline
from regrain.rewriting.programs.text_steps import TOKEN_REGEXES, ChangeCase, Find
from regrain.rewriting.synthesis.atoms import FAILURE_COST, Atom, Evaluator, Example

_MAX_SOURCE_COUNT = 4  # numbers or dates in one value
_FACTORS = ("100", "0.01", "1000", "0.001", "10", "0.1", "1000000", "0.000001", "0.000000001")
_MULTIPLE_COSTS = frozendict(
    {f"{Decimal(10) ** exponent:f}": 0.6 - 0.01 * exponent for exponent in range(-6, 7)}
    | dict.fromkeys(("5000", "500", "50", "5", "0.5", "0.05"), 1.0)
    | dict.fromkeys(("250", "200", "25", "20", "2", "0.25", "0.2"), 1.6)
)
_MODE_COSTS = frozendict(
    {"nearest": 0, "down": 0.2, "up": 0.3, "toward zero": 0.25, "away from zero": 0.35}
)
_OUTPUT_NUMBERS = (
    TOKEN_REGEXES["number"],
    r"-?[0-9]{1,3}(?:[ '’\u00a0\u202f][0-9]{3})+(?:[.,][0-9]+)?",
)
_DIRECTIVE_COSTS = frozendict(
    dict.fromkeys(("%Y", "%b", "%A", "%a", "%H", "%-I", "%M", "%S", "%p", "%P", "%o"), 0.4)
    | dict.fromkeys(("%B", "%y", "%-H", "%I"), 0.45)
    | dict.fromkeys(("%q", "%-V", "%-j"), 1.3)
    | dict.fromkeys(("%V", "%j"), 1.5)
    | {
        "%Y-%m-%d": 0.8,
        "%G": 1.0,
        "%GW%V": 1.2,
        "%G-W%V": 1.2,
        "Q%q": 1.0,
        "W%-V": 1.0,
        "W%V": 0.95,
    }
)
_PADDING_STYLES = ((("%m", "%d"), 0.0), (("%-m", "%-d"), 0.02))
_NAMED_DIRECTIVES = ("%b", "%B", "%a", "%A")
_CLOCK_FORMATS = (
    *("%-I:%M%p", "%-I:%M %p", "%-I%p", "%-I %p", "%-I:%M%P", "%-I:%M %P", "%-I%P", "%I:%M %p"),
    *("%-H:%M", "%H:%M", "%H:%M:%S", "%-I:%M"),
)
_MINUTE_COSTS = frozendict(  # widths of time bins
    {60: 0.8, 30: 0.9, 15: 1.0, 120: 1.1, 10: 1.2, 5: 1.3} | dict.fromkeys((1, 180, 240, 360), 1.4)
)
_SHIFT_MINUTES = 15  # a time shift is a multiple of this, as time zone offsets are
_DAY_MINUTES = 24 * 60
_GUESSED_ORDER_COST = 0.4  # so that an order is set only if the examples or the column need it


def enumerate_number_atoms(example: Example, sample: Evaluator) -> Iterator[Atom]:
    formats = _list_number_formats(example.output)
    count = len(re.findall(TOKEN_REGEXES["number"], example.value)) if formats else 0
    for index in [*range(1, min(count, _MAX_SOURCE_COUNT) + 1), *[-1] * (count > 1)]:
        for point in ".,":
            steps = (Find("number", index=index), ParseNumber(point))
            if not (text := run_pipeline(steps, example.value)) or (
                point == "," and not re.search("[.,]", example.value)
            ):
                continue
            cost = 1.1 + 0.3 * (index != 1) + 0.5 * (point == ",") + 0.5 * (count > 2)
            source = Atom(steps, 0, ((steps, cost + sample.compute_failure_cost(steps)),))
            for atom in _enumerate_arithmetic(source, Decimal(text)):
                result = run_pipeline(atom.steps[len(steps) :], text)
                for step in formats.get(Decimal(result), ()) if result else ():
                    yield atom.extend(_compute_format_cost(step, atom), step)


def _list_number_formats(output: str) -> dict[Decimal, list[FormatNumber]]:
    """Return each number in `output` with the formats that write it as it stands there."""
    formats: dict[Decimal, list[FormatNumber]] = {}
    for text in [text for regex in _OUTPUT_NUMBERS for text in re.findall(regex, output)]:
        for point in ".,":
            if plain := ParseNumber(point)(text):
                integer, _, fraction = text.removeprefix("-").partition(point)
                group = integer.strip("0123456789")[:1]
                steps = [
                    FormatNumber(decimals, digits, point, group)
                    for decimals in range(len(fraction) + 1)
                    for digits in sorted({1, 1 if group else len(integer)})
                ]
                formats.setdefault(Decimal(plain), []).extend(s for s in steps if s(plain) == text)
    return formats


def _compute_format_cost(step: FormatNumber, atom: Atom) -> float:
    """Prefer as many decimals as the rounding leaves."""
    multiples = [other.by for other in atom.steps if isinstance(other, Round)]
    expected_decimals = len(multiples[0].partition(".")[2]) if multiples else 0
    return (
        0.3
        + 0.1 * (step.decimals != expected_decimals)
        + 0.3 * (step.digits > 1)
        + 0.2 * (step.point == ",")
    )


def _enumerate_arithmetic(source: Atom, number: Decimal) -> Iterator[Atom]:
    for factor in ("1", *_FACTORS):
        scaled = source if factor == "1" else source.extend(1.2, Multiply(factor))
        yield scaled
        for multiple, multiple_cost in _MULTIPLE_COSTS.items():
            if Decimal(multiple) > 10 * max(abs(number), Decimal(1)) * Decimal(factor):
                continue  # the result would be a constant
            for mode, mode_cost in _MODE_COSTS.items():
                step = Round(multiple, mode)
                sources = (
                    *source.sources,
                    ((scaled.steps, step), scaled.cost + multiple_cost + mode_cost),
                )
                yield (rounded := Atom((*scaled.steps, step), 0, sources))
                if scaled is source and mode in ("down", "up"):  # the other bounds of a bin
                    width = Decimal(multiple) * (1 if mode == "down" else -1)
                    unit = Decimal(1).copy_sign(width)
                    for offset in filter(
                        None, (width, width - unit, unit) if abs(width) > 1 else (width,)
                    ):
                        yield rounded.extend(0.5, Add(f"{offset:f}"))


def enumerate_date_atoms(example: Example, sample: Evaluator) -> Iterator[Atom]:
    counts = [len(find_moments(example.value, order)) for order in ("", TIME_ORDER)]
    moment_count = min(max(counts), _MAX_SOURCE_COUNT)
    order_costs = _compute_order_costs(sample.values) if moment_count else {}
    for order, order_cost in order_costs.items():
        for index in range(1, moment_count + 1):
            step = FormatDate("%%", order, index)
            if step(example.value):
                # An ambiguous date counts as covered: no text pipeline handles it better.
                failure_count = sum(len(find_moments(v, order)) < index for v in sample.values)
                cost = 0.7 + 0.3 * index + order_cost
                cost += FAILURE_COST * failure_count / len(sample.values)
                yield from _enumerate_date_formats(example, step, cost)


def _compute_order_costs(values: list[str]) -> dict[str, float]:
    """Return the cost of each field order. An order is free if `values` allow no other."""
    counts = {order: sum(all(find_moments(value, order)) for value in values) for order in ORDERS}
    best, second = sorted(ORDERS, key=counts.__getitem__, reverse=True)[:2]
    costs = {"": 0.05, TIME_ORDER: 2.5} | dict.fromkeys(ORDERS, _GUESSED_ORDER_COST)
    return costs | {best: 0} if counts[best] > counts[second] else costs


def _enumerate_date_formats(example: Example, source: FormatDate, cost: float) -> Iterator[Atom]:
    for padded_directives, style_cost in _PADDING_STYLES:
        sources = ((source, cost), (padded_directives, 0.3 + style_cost))
        costs = _DIRECTIVE_COSTS | dict.fromkeys(padded_directives, 0.4)
        for text, text_cost in (costs | dict.fromkeys(_CLOCK_FORMATS, 0.9)).items():
            atom = Atom((replace(source, format=text),), text_cost, sources)
            yield atom
            if text in _NAMED_DIRECTIVES:
                yield from (atom.extend(0.3, ChangeCase(case)) for case in ("upper", "lower"))
    if not re.search(r"(?i)[0-9](:[0-9]| ?[ap]m)", example.output):
        return
    for minutes, minutes_cost in _MINUTE_COSTS.items():
        for mode in ("down", "nearest", "up"):
            rounded = replace(source, round_minutes=minutes, round_mode=mode)
            rounding = ((source, cost), (rounded, 0.2 + minutes_cost + 0.1 * (mode != "down")))
            offsets = {0: 0.0, minutes: 0.3, minutes - 1 or 1: 0.4}  # the bounds of a bin
            offsets = dict.fromkeys(_list_time_shifts(example, rounded), 0.7) | offsets
            for offset, offset_cost in offsets.items():
                for rank, text in enumerate(_CLOCK_FORMATS):
                    step = replace(rounded, format=text, add_minutes=offset)
                    yield Atom((step,), 0.9 + offset_cost + 0.01 * rank, rounding)


def _list_time_shifts(example: Example, step: FormatDate) -> Iterator[int]:
    """Yield the minutes from the time that `step` gives to each time in the example's output."""
    if not (start := replace(step, format="%H %M")(example.value)):
        return
    hour, minute = map(int, start.split())
    for text in example.output.split("-"):  # the end of a range is not a UTC offset
        for moment in find_moments(text, step.order):
            if moment and "hour" in moment.fields:
                shift = 60 * (moment.timestamp.hour - hour) + moment.timestamp.minute - minute
                if shift % _SHIFT_MINUTES == 0:
                    yield (shift + _DAY_MINUTES // 2) % _DAY_MINUTES - _DAY_MINUTES // 2
