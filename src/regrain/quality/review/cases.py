"""Applies the decisions to a column's findings, and groups those that remain into cases.

A case is the cells with one value and one replacement. If other cells have that value too, as with
a valid city beside another city's postcode, a decision on the case corrects only its own rows.
"""

from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple

import polars as pl

from regrain.display.view_models import FindingView
from regrain.quality.review.column_values import is_value_in
from regrain.quality.review.detection import Detection, build_findings
from regrain.quality.review.rows import RowStore
from regrain.quality.rules.rule import Rule


@dataclass(frozen=True)
class Case:
    """The first finding of a value, its `row`, and the number of cells with that finding."""

    finding: FindingView
    row: int
    cell_count: int
    applies_to_all_rows: bool
    """Whether every cell with this value is in the case."""

    @property
    def repair(self) -> str | None:
        """The suggestion or proposal, if it applies to every cell with this value."""
        return self.finding.replacement if self.applies_to_all_rows else None


class ReasonGroup(NamedTuple):
    """The undecided findings whose reasons differ only in their numbers and quoted values."""

    reason: str
    example: str  # the reason of its first cell
    cell_count: int
    repair_count: int  # of the cells with a suggestion or a proposal
    proposal_count: int


class OpenFindings:
    """The findings of `detection` that `rule`, the repairs and the corrections leave open."""

    def __init__(
        self,
        rows: RowStore,
        detection: Detection,
        rule: Rule,
        repaired_values: Collection[str],
        corrected_rows: Collection[int],
    ) -> None:
        self._rows = rows
        column, cells = detection.view.name, detection.cells
        is_rejected, rejected = is_value_in(rule.rejected), set(rule.rejected)
        if rejected:
            marked = build_findings(rows, column, rejected, "invalid", "marked wrong")
            cells = pl.concat([cells, marked.join(cells, "row", "anti")])
        is_resolved = is_value_in([*rule.accepted, *repaired_values]) | (
            pl.col("is_rewritten") & ~is_rejected
        )
        is_corrected = pl.col("row").is_in(
            pl.Series(list(corrected_rows), dtype=pl.Int64).implode()
        )
        cells = cells.filter(~is_resolved, ~is_corrected).with_columns(
            pl.when(~is_value_in(rejected, name)).then(name).alias(name)
            for name in ("suggestion", "proposal")
        )
        self.cells = cells.with_columns(
            replacement=pl.coalesce("suggestion", "proposal"), is_kept=is_value_in(rule.kept)
        )
        """One row for each cell, including those that the user left as they are."""
        self.pending = self.cells.filter(~pl.col("is_kept"))
        self.counts: dict[str, int] = dict(self.pending["kind"].value_counts().rows())
        self.kept_count = self.cells.height - self.pending.height
        self.suggestion_count = self.pending["suggestion"].count()
        self._value_counts = detection.get_value_counts(rejected)

    def group_cases(self, reason: str | None = None) -> pl.DataFrame:
        """Return a row for each case, or each with `reason`, the most probable first."""
        cells = self.pending if reason is None else self.pending.filter(reason_group=reason)
        groups = cells.group_by("value", "replacement").agg(
            pl.col("row", "kind", "reason", "suggestion", "proposal", "at").first(),
            pl.max("probability"),
            rows="row",
            cell_count=pl.len(),
        )
        is_complete = (pl.col("cell_count") == pl.col("count")).fill_null(False)
        groups = groups.join(self._value_counts, "value", "left")
        return groups.with_columns(applies_to_all_rows=is_complete).sort(
            -pl.col("probability").fill_null(0).round(2), -pl.col("cell_count").cast(int), "row"
        )

    def build_cases(self, groups: pl.DataFrame) -> list[Case]:
        """Convert rows of `group_cases`."""
        fields = "value", "kind", "reason", "suggestion", "at", "proposal", "probability"
        return [
            Case(FindingView(location, *finding), *case)
            for location, finding, case in zip(
                self._rows.get_locations(groups["row"]),
                groups.select(fields).rows(),
                groups.select("row", "cell_count", "applies_to_all_rows").rows(),
                strict=True,
            )
        ]

    def list_reasons(self) -> list[ReasonGroup]:
        """Return the groups of the undecided findings, largest first."""
        groups = self.pending.group_by("reason_group").agg(
            pl.first("reason"),
            pl.len(),
            pl.count("replacement"),
            proposals=pl.count("replacement") - pl.count("suggestion"),
        )
        groups = groups.sort("len", "reason_group", descending=[True, False])
        return [ReasonGroup(*row) for row in groups.rows()]
