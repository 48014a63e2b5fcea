"""Describes what much of a column has, in one line instead of a finding for each cell."""

from regrain.mining.column_analysis import ColumnAnalysis
from regrain.mining.detection.artifacts import ARTIFACT_PATTERNS, find_first_artifact
from regrain.valuetypes.temporal import DateType

_ARTIFACT_DESCRIPTIONS = {
    "mojibake": "garbled or lost characters",
    "sheet error": "a spreadsheet's error message",
    "invisible": "an invisible character",
    "edge space": "a leading or trailing space",
    "doubled space": "a doubled space",
    "quoted": "enclosing quotes",
    "mixed scripts": "letters of two scripts",
}


def describe_systematic_patterns(analysis: ColumnAnalysis) -> list[str]:
    """Return a line for each conventional artifact, and for dates of an uncertain field order."""
    counts, value_type = analysis.counts, analysis.value_type
    total, lines = sum(counts.values()), []
    for name in ARTIFACT_PATTERNS:
        if name not in analysis.artifact_names:
            count = sum(n for value, n in counts.items() if find_first_artifact(value, [name]))
            lines.append(f"{count / total:.0%} of the cells have {_ARTIFACT_DESCRIPTIONS[name]}")
    if isinstance(value_type, DateType) and len(value_type.layouts) > 1:
        count = sum(n for v, n in counts.items() if len(value_type.list_interpretations(v)) > 1)
        if count:
            lines.append(f"{count / total:.0%} of the cells could be day first or month first")
    return lines
