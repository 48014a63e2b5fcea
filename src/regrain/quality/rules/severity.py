"""The kinds of check, and the `severity` setting that silences or escalates them."""

from collections.abc import Mapping
from typing import Any, Literal

from regrain.quality.rules.settings import RuleSettingError, build_value_error, validate_names

type Severity = Literal["error", "warning", "ignore"]
type SeveritySetting = Severity | Mapping[str, Severity] | None

ERROR_KINDS = (
    *("type", "format", "may_be_empty", "rejected", "allowed_values", "min", "max", "max_age"),
    *("max_empty", "unique", "determined_by", "not_before", "key", "max_duplicates"),
)
"""The checks that fail by default, each named after its setting."""

WARNING_KINDS = (
    *("new_category", "new_series", "empty_fraction", "category_fractions", "format_fractions"),
    *("scale", "early_dates", "distinct_values", "repeated_key", "row_count", "duplicate_rows"),
)
"""The comparisons with the learned statistics, which warn by default."""

_SEVERITIES = ("error", "warning", "ignore")


def to_severity(setting: str, value: Any) -> SeveritySetting:
    """Validate a severity, or a table of them by kind of check."""
    by_kind = value if isinstance(value, Mapping) else {"type": value}
    for severity in by_kind.values():
        if not isinstance(severity, str):
            raise build_value_error(setting, '"error", "warning" or "ignore"', severity)
    try:
        validate_names(setting, "kind", by_kind, (*ERROR_KINDS, *WARNING_KINDS))
        validate_names(setting, "level", by_kind.values(), _SEVERITIES)
    except RuleSettingError as error:
        raise RuleSettingError(setting, str(error)) from None
    result: SeveritySetting = frozendict(value) if isinstance(value, Mapping) else value
    return result


def resolve_severity(kind: str, *settings: SeveritySetting) -> Severity:
    """Return the severity of the check `kind` under the first of `settings` that covers it."""
    for setting in settings:
        if severity := setting.get(kind) if isinstance(setting, Mapping) else setting:
            return severity
    return "error" if kind in ERROR_KINDS else "warning"
