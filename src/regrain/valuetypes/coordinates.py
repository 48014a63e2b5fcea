"""Geographic coordinates inside a text, as in `POINT (-86.5368 39.1699)`."""

import re

_DEGREES = r"(-?[0-9]{1,3}\.[0-9]+)"
_POINT = re.compile(rf"\({_DEGREES},? ?{_DEGREES}\)$")


def parse_point(text: str) -> tuple[float, float] | None:
    """Return the two coordinates that end `text` in parentheses, or None."""
    match = _POINT.search(text) if text.endswith(")") else None
    return (float(match[1]), float(match[2])) if match else None
