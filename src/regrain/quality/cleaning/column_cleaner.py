"""Applies the approved steps of one column to its distinct values. Every engine uses it."""

import re
from collections.abc import Callable, Sequence
from itertools import groupby

import polars as pl

from regrain.errors import InputError
from regrain.quality.cleaning.conversion import Converter, select_where
from regrain.quality.rules.recipe import (
    ConvertStep,
    ConvertUnitsStep,
    PadStep,
    ReplaceStep,
    RewriteStep,
    SetNullStep,
    SplitStep,
    Step,
    TrimStep,
)

# A superset of the characters that NFC changes or composes, for polars and Java.
UNNORMALIZED_CHARACTER = (
    r"[\p{M}\x{374}-\x{387}\x{958}-\x{B5D}\x{F43}-\x{F69}\x{1100}-\x{11FF}\x{1F71}-\x{2001}"
    r"\x{2126}-\x{212B}\x{2329}\x{232A}\x{2ADC}\x{F900}-\x{FB4E}\x{10000}-\x{1D1FF}\x{2F800}-\x{2FA1F}]"
)
INNER_SPACES = r"(\S)[ \xA0]{2,}"  # indentation after a line break is not matched
_UNTRIMMED = r"^[\t-\r ]|[\t-\r ]\z|  |[^\x00-\x7F]"  # a superset
UNPARSED_ACTION = "unparsed"

type _Outcome = tuple[str, tuple[Step, ...]]  # a text, "" for null, and the steps that gave it
type _Stage = Callable[[str], _Outcome | None]


def trim_texts(texts: pl.Series, collapses_spaces: bool = True) -> pl.Series:
    """Return `texts` as the `trim` step leaves them."""
    texts = texts.str.strip_chars()
    if not texts.str.contains(r"  |[^\x00-\x7F]").any():
        return texts
    texts = texts.str.normalize("NFC")
    return texts.str.replace_all(INNER_SPACES, "$1 ") if collapses_spaces else texts


def build_pad_regex(step: PadStep) -> str:
    """Return an unanchored regex of the codes that `step` pads."""
    return f"[0-9]{{{step.min_length},{step.width - 1}}}"


class ColumnCleaner:
    """Cleans the column `name` with `steps`, which are approved and apply to it.

    `is_canonical` is passed to `Converter`.
    """

    def __init__(self, name: str, steps: Sequence[Step], is_canonical: bool = False) -> None:
        self.name = name
        by_type = {type(step): step for step in steps}
        trim_step, convert_step = by_type.get(TrimStep), by_type.get(ConvertStep)
        unit_step, split_step = by_type.get(ConvertUnitsStep), by_type.get(SplitStep)
        self.is_trimmed = trim_step is not None
        self.collapses_spaces = (
            isinstance(trim_step, TrimStep) and name not in trim_step.keep_inner_spaces
        )
        self._unit_step = unit_step if isinstance(unit_step, ConvertUnitsStep) else None
        self.converter = None
        if isinstance(convert_step, ConvertStep):
            self.converter = Converter(convert_step, is_canonical, self._unit_step)
        self.delimiter = split_step.delimiter if isinstance(split_step, SplitStep) else None
        self.dtype = self.converter.dtype if self.converter else pl.String()
        self.unit_column = self.converter.step.unit_column if self.converter else ""
        if self.delimiter and self.dtype != pl.String:
            raise InputError(f"Column {name!r} is both split and converted. Approve one step.")
        if unit_step and not self.dtype.is_numeric():
            raise InputError(f"convert_units requires a numeric convert step in column {name!r}.")
        self.has_own_steps = any(step.column is not None for step in steps)
        self._edits_values = any(s.column is not None and s is not convert_step for s in steps)
        value_steps = [
            s for s in steps if isinstance(s, SetNullStep | ReplaceStep | PadStep | RewriteStep)
        ]
        self.listed_values = sorted({v for s in value_steps for v in getattr(s, "values", ())})
        self._listed_series = pl.Series(self.listed_values, dtype=pl.String).implode()
        pad_regexes = [build_pad_regex(s) for s in value_steps if isinstance(s, PadStep)]
        self.trigger_regex = rf"^(?:{'|'.join(pad_regexes)})\z" if pad_regexes else None
        """Matches the values, besides `listed_values`, that a value step may change."""
        if RewriteStep in by_type:
            self.trigger_regex = "^"
        self._stages = _compile_stages(value_steps)

    def copies_type(self, dtype: pl.DataType) -> bool:
        """Return whether the column is copied if the source stores it as `dtype`, and not text."""
        return not self.has_own_steps or (dtype == self.dtype and not self._edits_values)

    def find_candidates(self, texts: pl.Series) -> pl.Series:
        """Return a mask of the `texts` that trimming or a value step may change."""
        regex = "|".join(filter(None, (_UNTRIMMED, self.trigger_regex)))
        return texts.str.contains(regex) | texts.is_in(self._listed_series)

    def clean_values(self, originals: pl.Series) -> pl.DataFrame:
        """Clean the distinct texts `originals`. The result has one row for each.

        Its columns are old, new (the clean text), value (of `dtype`), unit, and the action and
        reason of a change by more than trimming and typing.
        """
        old = originals.alias("")
        new = trim_texts(old, self.collapses_spaces) if self.is_trimmed else old
        log = _ChangeLog(old)
        log.record(
            new != old.str.strip_chars() if self.is_trimmed else None,
            "trim",
            "surplus spaces or Unicode form",
        )
        new = self._apply_stages(new, log)
        value, unit = new, None
        if self.converter and self.dtype == pl.String:
            value = self.converter.normalize_texts(new)
            log.record(value != new, "convert", self.converter.normalization_reason)
            new = value
        elif self.converter:
            value, unit = self.converter.convert_texts(new)
            if (
                self._unit_step
                and (converted := self.converter.find_converted_units(new)) is not None
            ):
                log.record(converted, self._unit_step.action, self._unit_step.describe())
                new = (value.cast(pl.String) + f" {self._unit_step.unit}").zip_with(
                    converted & value.is_not_null(), new
                )
            is_unparsed = value.is_null() & new.is_not_null()
            reason = f"cannot be stored as {self.converter.step.type.description}"
            log.record(is_unparsed, UNPARSED_ACTION, reason)
            new = select_where(new, ~is_unparsed)
        unit = old.clear(len(old)) if unit is None else unit
        columns = {"old": old, "new": new, "value": value, "unit": unit}
        return pl.DataFrame(columns | {"action": log.actions, "reason": log.reasons})

    def _apply_stages(self, texts: pl.Series, log: _ChangeLog) -> pl.Series:
        is_candidate = texts.is_in(self._listed_series)
        if self.trigger_regex:
            is_candidate |= texts.str.contains(self.trigger_regex)
        indices = is_candidate.arg_true()
        changes = []
        for index, original in zip(indices, texts[indices], strict=True):
            text, steps = original, list[Step]()
            for stage in self._stages:
                if text and (outcome := stage(text)) and outcome[0] != text:
                    text = outcome[0]
                    steps += outcome[1]
            if text != original:
                reason = "; ".join(step.reason or step.action for step in steps)
                changes.append((index, text, steps[-1].action, reason))
        if changes:
            changed_indices, new_texts, actions, reasons = map(list, zip(*changes, strict=True))
            texts = texts.clone().scatter(changed_indices, new_texts)
            log.actions.scatter(changed_indices, actions)
            log.reasons.scatter(changed_indices, reasons)
        return select_where(texts, texts != "")


class _ChangeLog:
    """The last action, and all reasons, that changed each of `texts`."""

    def __init__(self, texts: pl.Series) -> None:
        self.actions, self.reasons = texts.clear(len(texts)), texts.clear(len(texts))

    def record(self, is_changed: pl.Series | None, action: str, reason: str) -> None:
        if is_changed is not None and is_changed.any():
            is_changed = is_changed.fill_null(False)
            self.actions = self.actions.set(is_changed, action)
            reasons = (self.reasons + "; ").fill_null("") + reason
            self.reasons = reasons.zip_with(is_changed, self.reasons)


def _compile_stages(steps: Sequence[Step]) -> list[_Stage]:
    """Return a function for each step. Consecutive steps that list values share one lookup."""
    stages: list[_Stage] = []
    for is_lookup, group in groupby(steps, lambda step: hasattr(step, "values")):
        if not is_lookup:
            stages += map(_compile_function, group)
            continue
        outcomes: dict[str, _Outcome] = {}
        for step in reversed(list(group)):
            new = getattr(step, "new", "")
            final, later_steps = outcomes.get(new, (new, ()))
            outcomes |= dict.fromkeys(getattr(step, "values", ()), (final, (step, *later_steps)))
        stages.append(outcomes.get)
    return stages


def _compile_function(step: Step) -> _Stage:
    if isinstance(step, PadStep):
        is_short = re.compile(build_pad_regex(step)).fullmatch
        return lambda text: (text.zfill(step.width), (step,)) if is_short(text) else None
    assert isinstance(step, RewriteStep)
    return lambda text: None if (new := step.program(text)) is None else (new, (step,))
