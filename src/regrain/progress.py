"""The callback through which library code reports progress."""

from collections.abc import Callable

type Progress = Callable[[str, float, float | None], None]
"""Called with the task's name, the completed amount, and the total amount if it is known."""


def ignore_progress(task: str, done: float, total: float | None) -> None:
    """Discard the report. This is the default callback."""
