"""The data that the terminal summaries, reports and web pages render.

A table view holds counts and a bounded number of cells, so rendering time is independent of the
table size. Fields of the training and evaluation views are JSON keys.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import NamedTuple, Protocol

from regrain.display.text_formatting import escape_text
from regrain.regular import Expression

FINDING_KINDS = ("invalid", "suspect", "variant", "missing")
_CONTEXT_LENGTH = 120  # characters kept on each side of a span


@dataclass(frozen=True)
class VariantView:
    """One format of a column. `fraction` is the fraction of the cells that match it."""

    expression: Expression
    regex: str
    description: str
    fraction: float
    examples: tuple[str, ...] = ()


@dataclass(frozen=True)
class FindingView:
    """`cell_count` cells with the same value and finding, the first of them at `location`."""

    location: str
    value: str
    kind: str
    reason: str
    suggestion: str | None = None  # what `fix` writes
    offset: int | None = None  # of the error; len(value) if the value is truncated
    proposal: str | None = None  # the likely value, which the user must approve
    probability: float | None = None  # that the cells are erroneous
    cell_count: int = 1
    other_locations: Sequence[str] = ()  # of the next cells, possibly not all
    row_numbers: Sequence[str] = ()  # of the same cells, if the locations are keys

    @property
    def replacement(self) -> str | None:
        return self.proposal if self.suggestion is None else self.suggestion

    @property
    def is_proposal(self) -> bool:
        """Whether `replacement` requires approval."""
        return self.suggestion is None and self.proposal is not None

    @property
    def sort_key(self) -> tuple[bool, float]:
        """Orders findings by descending probability, in whole percent, with missing values last."""
        return self.kind == "missing", -round(self.probability or 0, 2)

    def format_other_locations(self, limit: int) -> str:
        """Return up to `limit` of `other_locations`, and an ellipsis if any cell is omitted."""
        listed = [escape_text(location, 60) for location in self.other_locations[:limit]]
        return ", ".join([*listed, "…"] if 0 < len(listed) < self.cell_count - 1 else listed)


class ChartSeries(NamedTuple):
    fractions: tuple[float, ...]  # of the cells, one for each label
    name: str = ""


@dataclass(frozen=True)
class ChartView:
    """A distribution. For a before-and-after pair, the current data is the last of `series`."""

    title: str
    labels: tuple[str, ...]  # of a histogram: the start of each bin
    series: tuple[ChartSeries, ...]
    is_histogram: bool = False


@dataclass(frozen=True)
class ColumnView:
    """`note` explains a missing format. `findings` are the most probable of those in `counts`."""

    name: str
    variants: tuple[VariantView, ...] = ()
    note: str = ""
    cell_count: int = 0
    counts: Mapping[str, int] = field(default_factory=dict)
    findings: tuple[FindingView, ...] = ()
    dependency: str | None = None
    value_type: str = ""  # in words, such as "date, day first"
    remarks: tuple[str, ...] = ()  # one-line statements about the whole column
    empty_cells: FindingView | None = None  # those that fail no rule; they are not in `counts`
    chart: ChartView | None = None
    extra_charts: tuple[ChartView, ...] = ()  # drawn below `chart`
    is_redacted: bool = False  # whether examples are generated, because the cells are sensitive

    @property
    def empty_count(self) -> int:
        return self.empty_cells.cell_count if self.empty_cells else 0

    @property
    def finding_count(self) -> int:
        return sum(self.counts.values())

    @property
    def display_note(self) -> str:
        return self.note or ("" if self.variants or self.value_type else "no format")

    @property
    def statements(self) -> list[str]:
        """The note, the dependency and the remarks."""
        repeats_type = self.value_type and self.note.endswith(f": {self.value_type}")
        note = "" if repeats_type else self.display_note
        return list(filter(None, (note, self.dependency, *self.remarks)))

    def select_findings(self, limit: int) -> list[FindingView]:
        """Return the `limit` most probable findings, the most probable first."""

        def get_rank(finding: FindingView) -> tuple[object, ...]:
            return finding.sort_key, FINDING_KINDS.index(finding.kind), -finding.cell_count

        return sorted(self.findings, key=get_rank)[:limit]

    def separate_empty_cells(self) -> ColumnView:
        """Return a copy in which the empty cells are `empty_cells` instead of findings."""
        empty = next((f for f in self.findings if f.kind == "missing" and not f.value), None)
        if empty is None:
            return self
        return replace(
            self,
            counts={**self.counts, "missing": self.counts["missing"] - empty.cell_count},
            findings=tuple(finding for finding in self.findings if finding is not empty),
            empty_cells=empty,
        )


class WarningView(NamedTuple):
    """A difference from the data that the rules were learned from."""

    column: str | None  # None for the whole table
    kind: str
    reason: str

    def __str__(self) -> str:
        return self.reason if self.column is None else f"{self.column}: {self.reason}"


@dataclass(frozen=True)
class TableView:
    """`notes` describe detected read options. `passed` is None unless rules were checked."""

    title: str
    row_count: int
    notes: tuple[str, ...] = ()
    columns: tuple[ColumnView, ...] = ()
    passed: bool | None = None
    problems: tuple[str, ...] = ()  # table-level failures, such as a missing column
    location_name: str = "row"  # "row", or the name of the key column
    warnings: tuple[WarningView, ...] = ()

    @property
    def counts(self) -> dict[str, int]:
        return {
            kind: sum(column.counts.get(kind, 0) for column in self.columns)
            for kind in FINDING_KINDS
        }

    @property
    def finding_count(self) -> int:
        return sum(column.finding_count for column in self.columns)

    @property
    def empty_count(self) -> int:
        return sum(column.empty_count for column in self.columns)

    @property
    def has_proposals(self) -> bool:
        return any(finding.is_proposal for column in self.columns for finding in column.findings)

    @property
    def columns_by_severity(self) -> list[ColumnView]:
        """The columns, stably sorted by their most probable error, then by counts of each kind."""

        def get_severity(column: ColumnView) -> tuple[float, ...]:
            errors = (finding for finding in column.findings if finding.kind != "missing")
            probability = max((finding.probability or 0 for finding in errors), default=0)
            return round(probability, 2), *(column.counts.get(kind, 0) for kind in FINDING_KINDS)

        return sorted(self.columns, key=get_severity, reverse=True)


@dataclass(frozen=True)
class FixView:
    """The findings of one table that `fix` repaired, and those that it left unchanged."""

    repaired: TableView
    remaining: TableView


class SpanLike(Protocol):
    """The attributes of an extracted span that the renderers read."""

    @property
    def start(self) -> int: ...
    @property
    def end(self) -> int: ...
    @property
    def slot(self) -> str: ...
    @property
    def text(self) -> str: ...
    @property
    def confidence(self) -> float: ...


class Reason(NamedTuple):
    text: str
    weight: float | None = None  # log-odds; a positive weight supports the span

    def __str__(self) -> str:
        return self.text if self.weight is None else f"{self.text} ({self.weight:+.1f})"


class TextSegment(NamedTuple):
    text: str  # escaped
    slot: str | None  # of the innermost span
    ending_spans: tuple[SpanLike, ...]


@dataclass(frozen=True)
class DocumentView:
    name: str
    text: str
    slots: tuple[str, ...]
    spans: tuple[SpanLike, ...]
    unusual: bool
    reasons: tuple[tuple[Reason, ...], ...] = ()  # one tuple per span, if requested

    def iter_segments(self) -> Iterator[TextSegment]:
        """Yield the text split at span boundaries, truncating long segments outside spans."""
        spans_by_start: dict[int, list[SpanLike]] = {}
        for span in self.spans:
            spans_by_start.setdefault(span.start, []).append(span)
        boundaries = sorted(
            {0, len(self.text), *spans_by_start, *(span.end for span in self.spans)}
        )
        open_spans: list[SpanLike] = []
        for start, end in pairwise(boundaries):
            open_spans = [span for span in open_spans if span.end > start] + spans_by_start.get(
                start, []
            )
            text = self.text[start:end]
            if not open_spans and len(text) > 3 * _CONTEXT_LENGTH:
                text = f"{text[:_CONTEXT_LENGTH]} […] {text[-_CONTEXT_LENGTH:]}"
            ending_spans = tuple(span for span in reversed(open_spans) if span.end == end)
            text = text.replace("\t", "    ").replace("\xa0", " ").replace("\r\n", "\n")
            text = "\n".join(map(escape_text, text.split("\n")))
            yield TextSegment(text, open_spans[-1].slot if open_spans else None, ending_spans)

    @property
    def empty_slots(self) -> list[str]:
        filled = {span.slot for span in self.spans}
        return [slot for slot in self.slots if slot not in filled]


@dataclass(frozen=True)
class SlotSummary:
    name: str
    fillers: int
    documents: int
    examples: tuple[str, ...]
    cues: tuple[str, ...]  # the most frequent left contexts of its fillers
    held_out_f: float | None
    needs_more: bool


@dataclass(frozen=True)
class TrainingView:
    documents: int
    unlabelled: int
    slots: tuple[SlotSummary, ...]
    commonest_order: tuple[str, ...]
    commonest_count: int
    structure: str = ""  # production rules


class Score(NamedTuple):
    """Span counts. A span is correct when its slot, start and end match a label."""

    right: int
    found: int
    labelled: int

    @property
    def precision(self) -> float:
        return self.right / max(self.found, 1)

    @property
    def recall(self) -> float:
        return self.right / max(self.labelled, 1)

    @property
    def f(self) -> float:
        return 2 * self.right / max(self.found + self.labelled, 1)


@dataclass(frozen=True)
class EvaluationView:
    documents: int
    unlabelled: int
    folds: int
    slots: dict[str, Score]
    overall: Score
    curve: tuple[tuple[int, float], ...]  # (training document count, F score)
    advice: str


TabularView = ColumnView | TableView | FixView
ExtractionView = DocumentView | TrainingView | EvaluationView
