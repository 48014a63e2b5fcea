"""`mine` and its result, `Format`."""

from collections import Counter
from collections.abc import Iterable
from functools import cached_property
from itertools import islice

from regrain.display.displayable import Displayable
from regrain.errors import InputError
from regrain.mining.column_analysis import FitOptions
from regrain.mining.column_model import ColumnModel, fit_column, fit_column_by_merging
from regrain.mining.value_counts import convert_to_text, count_values
from regrain.regular import to_regex
lazy from regrain.display.view_models import ColumnView, FindingView, VariantView

_MAX_DISPLAYED_OUTLIERS = 50


class Format(Displayable):
    """The format or formats that some values share."""

    def __init__(self, model: ColumnModel) -> None:
        self._model = model
        self.trace = model.trace
        """The steps of `method="merge"`."""

    @cached_property
    def regex(self) -> str | None:
        """The regex for `re.fullmatch`, or None if the values share no format."""
        return self.regex_for("python")

    def regex_for(self, dialect: str) -> str | None:
        """Return the unanchored regex in `dialect`: python, javascript, java, re2 or postgresql."""
        return None if self._model.expression is None else to_regex(self._model.expression, dialect)

    @property
    def description(self) -> str:
        return "; or ".join(pattern.description for pattern in self._model.patterns) or "no format"

    @property
    def variants(self) -> tuple[VariantView, ...]:
        """Each format with its fraction of the cells and examples, most frequent first."""
        return self._model.variants

    @property
    def outliers(self) -> list[str]:
        """The distinct non-blank input values that do not match, most frequent first."""
        return list(self._model.outlier_counts)

    def matches(self, value: str) -> bool:
        """Return whether all of `value` matches. Without a format, every value does."""
        return self._model.matches(value)

    def repair(self, value: str) -> str | None:
        """Return the correction of `value`, or None if it is valid or the repair is uncertain."""
        finding = self._model.classify_values({value: 1}).get(value)
        suggestion = finding.suggestion if finding else None
        return suggestion if suggestion and self.matches(suggestion) else None

    def to_view(self) -> ColumnView:
        findings = self._model.classify_values(self._model.outlier_counts)
        kind_counts: Counter[str] = Counter()
        for value, finding in findings.items():
            kind_counts[finding.kind] += self._model.outlier_counts[value]
        views = tuple(
            FindingView(
                "",
                value,
                finding.kind,
                finding.reason,
                finding.suggestion,
                finding.offset,
                finding.proposal,
                finding.probability,
                self._model.outlier_counts[value],
            )
            for value, finding in islice(findings.items(), _MAX_DISPLAYED_OUTLIERS)
        )
        return ColumnView("values", self.variants, "", self._model.cell_count, kind_counts, views)

    def __repr__(self) -> str:
        return f"Format({self.regex!r})"


def mine(
    values: Iterable[object],
    *,
    method: str = "auto",
    reject: Iterable[object] = (),
    accept: Iterable[object] = (),
) -> Format:
    """Learn the format of `values`, some of which may be erroneous. Their order is irrelevant.

    `method="merge"` is Savchenko's state merging alone. The format matches no value of `reject`
    and every value of `accept`. None and "" are missing values.
    """
    if method not in ("auto", "merge"):
        raise InputError(f"`method` must be 'auto' or 'merge', got {method!r}.")
    accepted, rejected = _read_values("accept", accept), _read_values("reject", reject)
    if conflicts := accepted & rejected:
        raise InputError(f"{min(conflicts)!r} is both accepted and rejected. Remove it from one.")
    fit = fit_column if method == "auto" else fit_column_by_merging
    return Format(fit(count_values(values), FitOptions(accepted, rejected)))


def _read_values(parameter: str, values: Iterable[object]) -> frozenset[str]:
    if isinstance(values, str):
        raise InputError(f"`{parameter}` must be a list of values, got the string {values!r:.40}.")
    return frozenset(map(convert_to_text, values)) - {""}
