"""Derives the steps that change values: nulls, repairs, lost zeros and merged spellings."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping
from heapq import nlargest

import polars as pl

from regrain.quality.cleaning.column_cleaner import trim_texts
from regrain.quality.cleaning.conversion import has_canonical_form
from regrain.quality.rules.recipe import MergeStep, PadStep, ReplaceStep, SetNullStep, Step
from regrain.valuetypes.base import ValueType
from regrain.valuetypes.cluster_keys import compute_spelling_keys
from regrain.valuetypes.null_values import find_placeholders, find_sentinels
lazy from regrain.rewriting import cluster_values

PLACEHOLDER_REASON = "stands for a missing value"
_REGION_TYPES = ("country_code", "state_code")
_MAX_CLUSTERED_VALUES = 3000  # rarer values are merged only if their spelling keys are equal


def build_null_steps(
    column: str, counts: Mapping[str, int], value_type: ValueType, known: Collection[str]
) -> Iterator[Step]:
    """Yield the steps for the sentinels in `counts`, and for its and the `known` placeholders."""
    if placeholders := {*find_placeholders(counts), *known} - {""}:
        yield SetNullStep(
            column=column, values=tuple(sorted(placeholders)), reason=PLACEHOLDER_REASON
        )
    groups = defaultdict(list)
    for value, sentinel in sorted(find_sentinels(counts, value_type, column).items()):
        groups[sentinel].append(value)
    for (reason, is_evident), values in groups.items():
        yield SetNullStep(column=column, values=tuple(values), approved=is_evident, reason=reason)


def approve_lost_zeros(
    findings: pl.DataFrame, counts: Mapping[str, int], value_type: ValueType, is_integer: bool
) -> pl.DataFrame:
    """Return `findings` with a suggestion for each evident proposal to restore leading zeros.

    It is evident in a column that `is_integer`, where `fix` cannot store zeros, and for a postcode
    that is in `counts`.
    """
    proposal = pl.col("proposal")
    is_evident = (proposal.str.strip_chars_start("0") == pl.col("value")) & (
        pl.lit(is_integer) | proposal.is_in(list(counts) if value_type.name == "postcode" else [""])
    )
    suggestion = pl.coalesce("suggestion", pl.when(is_evident).then(proposal))
    return findings.with_columns(suggestion=suggestion)


def build_repair_steps(
    column: str, findings: pl.DataFrame, counts: Mapping[str, int], value_type: ValueType
) -> list[Step]:
    """Return steps for the suggestions and proposals among the distinct `findings` of `column`.

    A step applies to every cell of a value, so findings that depend on the row are left out.
    `counts` has the trimmed values of the column, whose type is `value_type`.
    """
    repair = pl.coalesce("suggestion", "proposal")
    is_row_specific = (
        (pl.col("determinant") != "")
        & pl.col("suggestion").is_null()
        & (pl.col("kind") == "suspect")
    )
    repairs = (
        findings.filter(~is_row_specific)
        .group_by("value")
        .agg(
            pl.min("kind", "reason"),
            new=repair.min(),
            approved=pl.col("suggestion").is_not_null().all(),
            is_consistent=repair.drop_nulls().n_unique() == 1,
        )
        .filter("is_consistent", pl.col("kind") != "missing")
        .sort("value")
    )
    raw_values = set(repairs["value"])
    repairs = repairs.with_columns(old=trim_texts(repairs["value"]), new=trim_texts(repairs["new"]))
    groups: dict[tuple[str, bool, bool], dict[str, str]] = defaultdict(dict)
    for old, new, kind, reason, approved in repairs.select(
        "old", "new", "kind", "reason", "approved"
    ).iter_rows():
        if (
            old != new
            and not _have_same_value(old, new, value_type)
            and not (old not in raw_values and counts.get(old, 0) > counts.get(new, 0))
        ):
            groups[new, approved, kind == "variant"][old] = reason
    steps = [
        (MergeStep if is_variant else ReplaceStep)(
            column=column,
            values=tuple(reasons),
            new=new,
            approved=approved,
            reason=min(reasons.values()),
        )
        for (new, approved, is_variant), reasons in groups.items()
    ]
    return _generalize_padding(column, steps, counts)


def _have_same_value(old: str, new: str, value_type: ValueType) -> bool:
    """Return whether the conversion to `value_type` makes the repair of `old` superfluous."""
    if not has_canonical_form(value_type):
        return False
    value = value_type.parse_value(old)
    return value is not None and value == value_type.parse_value(new) and not old.isdecimal()


def _generalize_padding(
    column: str, steps: list[ReplaceStep], counts: Mapping[str, int]
) -> list[Step]:
    """Replace the repairs of lost zeros with one step, which also covers later loads."""
    padded = {
        old: step
        for step in steps
        for old in step.values
        if step.approved
        and old.isascii()
        and old.isdecimal()
        and old.zfill(len(step.new)) == step.new
    }
    widths = {len(step.new) for step in padded.values()}
    if len(widths) != 1:
        return list(steps)
    min_length, width = min(map(len, padded)), widths.pop()
    if any(min_length <= len(v) < width and v.isdecimal() and v not in padded for v in counts):
        return list(steps)
    pad_step = PadStep(
        column=column, width=width, min_length=min_length, reason="lost leading zeros"
    )
    return [pad_step, *(step for step in steps if not padded.keys() >= set(step.values))]


def build_merge_steps(
    column: str, counts: Mapping[str, int], value_type: ValueType
) -> Iterator[Step]:
    """Yield a step for each cluster of spellings in `counts`. Identifiers get only proposals."""
    if len(counts) > _MAX_CLUSTERED_VALUES:
        keys = compute_spelling_keys(list(counts))
        key_counts = Counter(keys)
        selected = nlargest(_MAX_CLUSTERED_VALUES, counts, key=counts.__getitem__)
        selected += (value for value, key in zip(counts, keys, strict=True) if key_counts[key] > 1)
        counts = {value: counts[value] for value in selected}
    has_words = value_type.is_open and value_type.name != "identifier"
    for cluster in cluster_values(counts):
        new, *values = cluster.values
        if all(_have_same_value(value, new, value_type) for value in values):
            continue
        is_region = value_type.name in _REGION_TYPES and value_type.parse_value(new) is not None
        yield MergeStep(
            column=column,
            values=tuple(values),
            new=new,
            approved=(has_words or is_region) and not cluster.requires_approval,
            reason=cluster.reason,
        )
