"""Combines a column's model, its functional dependency and its rule into one finding per cell."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

import polars as pl

from regrain.display.text_formatting import truncate_text
from regrain.mining import NULL_PLACEHOLDER, ColumnModel, Finding
from regrain.quality.dependencies import Dependency
from regrain.quality.findings import FindingRow, describe_native_type
from regrain.quality.rules.model import Rule
from regrain.regular import NOTHING
from regrain.storage.cell_store import CELL_KEY
from regrain.storage.table import CONTEXT_SEPARATOR, CellFilter, Column

type CellGroup = tuple[str, str, int]  # value, determinant value with any context, cell count


@dataclass(frozen=True)
class CellClassifier:
    """Classifies the cells of one column."""

    column: Column
    model: ColumnModel
    rule: Rule
    dependency: Dependency | None
    is_sampled: bool  # whether the table has more rows than the model was fitted on

    def build_cell_filter(self) -> CellFilter:
        """Return a filter for the cells that may be erroneous."""
        name, rule, dependency = self.column.name, self.rule, self.dependency
        if self.column.native:
            return CellFilter(name, NOTHING, include_empty=True)
        rule_values = [*rule.rejected, *rule.repairs, *rule.placeholders]
        cell_filter = self.model.build_cell_filter(name, rule_values, self.is_sampled)
        if not (dependency and dependency.is_strong):
            return cell_filter
        expected = {
            key: majority.value
            for key, majority in dependency.majorities.items()
            if dependency.is_decisive(key)
            and (self.is_sampled or majority.row_count < majority.group_size)
        }
        return replace(cell_filter, determinant=dependency.determinant, expected=expected)

    def classify_cells(self, groups: list[CellGroup]) -> Iterator[FindingRow]:
        """Yield one row for each of `groups`. A valid value's row has no kind."""
        findings = self._classify_values(groups)
        for value, key, _ in groups:
            finding = self._apply_dependency(value, findings.get(value), _strip_context(key))
            if finding := self._apply_rule(value, finding):
                fields = finding.kind, finding.reason, finding.suggestion, finding.offset
                yield self.column.name, value, key, *fields, finding.proposal, finding.probability
            else:
                yield self.column.name, value, key, None, None, None, None, None, None

    def _classify_values(self, groups: list[CellGroup]) -> dict[str, Finding]:
        counts: Counter[str] = Counter()
        for value, _, cell_count in groups:
            counts[value] += cell_count
        pair_counts = (
            {(_strip_context(key), value): count for value, key, count in groups}
            if self.dependency
            else {}
        )
        hints = self.dependency.find_hints(pair_counts, counts) if self.dependency else {}
        findings = self.model.classify_values(counts, hints)
        if self.column.native:
            type_error = Finding("invalid", f"text among {describe_native_type(self.column)}")
            missing = {v: finding for v, finding in findings.items() if finding.kind == "missing"}
            return dict.fromkeys(counts, type_error) | missing
        return findings | {v: NULL_PLACEHOLDER for v in self.rule.placeholders if v.strip()}

    def _apply_dependency(self, value: str, finding: Finding | None, key: str) -> Finding | None:
        """Revise `finding` by the majority value of the rows whose determinant is `key`."""
        dependency = self.dependency
        majority = dependency and dependency.is_strong and dependency.majorities.get(key)
        if (
            not (dependency and majority)
            or value == majority.value
            or (finding and finding.kind == "missing")
            or (key, value) in dependency.exceptions
            or not self.model.is_valid_repair(majority.value)
        ):
            return finding
        evidence = (
            f"{majority.row_count:,} of {majority.group_size:,} rows with {dependency.determinant} "
            f"“{truncate_text(key, 40)}” have “{truncate_text(majority.value, 40)}”"
        )
        if finding is None:
            if not dependency.is_decisive(key):
                return None
            # Proposals for both columns of a mutual dependency would contradict each other.
            proposal = None if dependency.is_key_side else majority.value
            return Finding("suspect", evidence, proposal=proposal, probability=0.5)
        if finding.kind == "variant" or (finding.suggestion and not dependency.is_decisive(key)):
            return finding
        if finding.suggestion != majority.value:
            finding = replace(finding, suggestion=None, proposal=majority.value)
        return replace(finding, reason=f"{finding.reason}; {evidence}")

    def _apply_rule(self, value: str, finding: Finding | None) -> Finding | None:
        if value in self.rule.repairs:
            finding = finding or Finding("suspect", "has a repair in the rules")
            finding = replace(finding, suggestion=self.rule.repairs[value], proposal=None)
        elif value in self.rule.accepted:
            return None
        if finding and finding.suggestion is not None:
            if value in self.rule.kept:
                reason = f"{finding.reason}; kept by the rules"
                return replace(finding, reason=reason, suggestion=None)
            allowed = self.rule.allowed_values
            if (
                allowed
                and value not in self.rule.repairs
                and finding.suggestion not in (*allowed, "")
            ):
                return replace(finding, suggestion=None)
            if finding.suggestion and not self.column.can_store(finding.suggestion):
                return replace(finding, suggestion=None, proposal=finding.suggestion)
        return finding


def _strip_context(key: str) -> str:
    return key.partition(CONTEXT_SEPARATOR)[0]


def merge_failures(findings: pl.DataFrame, failures: pl.DataFrame) -> pl.DataFrame:
    """Make exactly the `failures` of a `TableChecker` invalid among the models' `findings`.

    Missing cells stay missing, because they become the placeholders of the rules.
    """

    def get_rule_field(name: str) -> pl.Expr:
        return pl.col(f"{name}_right")

    kind, rule_kind = pl.col("kind"), get_rule_field("kind")
    merged_kind = (
        pl.when((kind == "missing") | (kind.is_null() & (rule_kind == "missing")))
        .then(pl.lit("missing"))
        .when(rule_kind != "suspect")
        .then(pl.lit("invalid"))
        .otherwise(pl.coalesce(kind.replace("invalid", "suspect"), rule_kind))
    )
    is_constraint = ~pl.col("check").is_in(["type", "format", "rejected", "may_be_empty"])
    has_rule_reason = kind.is_null() | is_constraint
    # `determined_by` vetoes any repair but the user's own that would still violate it.
    majority = get_rule_field("proposal")
    is_vetoed = (pl.col("suggestion") != majority) & get_rule_field("suggestion").is_null()
    suggestion = pl.when(~is_vetoed.fill_null(False)).then("suggestion")
    merged = findings.join(failures, on=CELL_KEY, how="left").with_columns(
        *(
            pl.when(has_rule_reason).then(get_rule_field(name)).otherwise(name).alias(name)
            for name in ("reason", "at")
        ),
        kind=merged_kind,
        suggestion=suggestion,
        proposal=pl.when(suggestion.is_null()).then(pl.coalesce(majority, "proposal")),
        probability=pl.col("probability").fill_null(pl.when(merged_kind == "invalid").then(1.0)),
    )
    return merged.select(findings.columns)
