"""The Rich console, notes on standard error and the progress bar."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

lazy from rich import progress
lazy from rich.console import Console

from regrain.display.text_formatting import escape_text
from regrain.progress import Progress, ignore_progress


def create_console(**options: Any) -> Console:
    """Return a `Console(**options)` that parses no markup or emoji codes in cell text."""
    return Console(markup=False, emoji=False, highlight=False, **options)


def print_note(note: str) -> None:
    """Print `note` on standard error, with non-printable characters escaped."""
    print(escape_text(note), file=sys.stderr)


@contextmanager
def show_progress() -> Iterator[Progress]:
    """Yield the callback of a transient bar on standard error, which only a TTY shows."""
    if not sys.stderr.isatty():
        yield ignore_progress
        return
    bar = progress.Progress(
        progress.SpinnerColumn(),
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
        console=create_console(stderr=True),
        transient=True,
        redirect_stdout=False,
    )
    current_task = ""

    def report_progress(task: str, completed: float, total: float | None) -> None:
        nonlocal current_task
        if task != current_task:  # Rich cannot reset a task's total to None
            for task_id in bar.task_ids:
                bar.remove_task(task_id)
            bar.add_task(escape_text(task, 60), total=total)
            current_task = task
        bar.update(bar.task_ids[0], completed=completed, total=total)

    with bar:
        yield report_progress
