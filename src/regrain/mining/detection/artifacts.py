"""Mojibake, whitespace and other artifacts, which are errors unless they are frequent."""

import re
from collections.abc import Collection, Iterable, Mapping

from regrain.valuetypes.masks import TERMINATOR, join_values

_CONTINUATION_BYTES = "\x80-\xbfŒœŠšŸŽž‘-„†-•…‰‹›€™"  # UTF-8 continuation bytes in Windows-1252
_CYRILLIC = "\u0400-\u04ff"
ARTIFACT_PATTERNS = {
    "mojibake": f"[ÂÃ][{_CONTINUATION_BYTES}]|â€|\ufffd",
    "sheet error": r"^#(?:REF!|VALUE!|DIV/0!|NAME\?|NUM!|NULL!)$",
    "invisible": "[\x01-\x08\x0b\x0c\x0e-\x1f\x7f\u00ad\u200b\u2060\ufeff]",
    "edge space": "^[ \t\u00a0]|[ \t\u00a0]$",
    "doubled space": "[^ ]  +[^ ]",
    "quoted": '^"[^"]*"$',
    "mixed scripts": f"[A-Za-z][{_CYRILLIC}]|[{_CYRILLIC}][A-Za-z]",
}
"""Regexes with the same meaning in Python and polars."""

_PATTERNS = {name: re.compile(regex) for name, regex in ARTIFACT_PATTERNS.items()}
_PREFILTER = re.compile(  # one of these occurs in every artifact of joined values
    f'[\x01-\x1f\x7f\u00a0\u00ad\u200b\u2060\ufeff\ufffdÂÃ€{_CYRILLIC}]|\0[ "#]| [ \0]'
)
_MAX_ARTIFACT_FRACTION = 0.25  # of the cells; a more frequent artifact is a column convention


def find_artifact_values(counts: Mapping[str, int]) -> tuple[set[str], list[str]]:
    """Return the values of `counts` with an artifact, and the artifacts that count as errors."""
    if not _may_have_artifact(counts):
        return set(), list(ARTIFACT_PATTERNS)
    values: set[str] = set()
    artifact_names, max_count = [], _MAX_ARTIFACT_FRACTION * sum(counts.values())
    for name, pattern in _PATTERNS.items():
        matching = list(filter(pattern.search, counts))
        is_conventional = name == "doubled space" and any(
            _is_conventional(value, counts) for value in matching
        )
        if sum(map(counts.__getitem__, matching)) <= max_count and not is_conventional:
            values.update(matching)
            artifact_names.append(name)
    return values, artifact_names


def select_artifact_values(values: Collection[str], artifact_names: Iterable[str]) -> set[str]:
    """Return the `values` that contain one of `artifact_names`."""
    if not _may_have_artifact(values):
        return set()
    return {v for name in artifact_names for v in filter(_PATTERNS[name].search, values)}


def _may_have_artifact(values: Iterable[str]) -> bool:
    return _PREFILTER.search(TERMINATOR + join_values(list(values))) is not None


def _is_conventional(value: str, counts: Mapping[str, int]) -> bool:
    """Return whether `value` is repeated and never occurs with single spaces."""
    return counts[value] >= 5 and " ".join(value.split()) not in counts


def find_first_artifact(value: str, artifact_names: Iterable[str]) -> tuple[str, int] | None:
    """Return the name and offset of the first of `artifact_names` that `value` contains."""
    for name in artifact_names:
        if match := _PATTERNS[name].search(value):
            starts_ascii = name == "mixed scripts" and value[match.start()].isascii()
            return name, match.start() + (2 if name == "doubled space" else starts_ascii)
    return None
