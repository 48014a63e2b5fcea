"""Two-phase commit of several outputs: each is staged, and then all are committed or none."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from contextvars import ContextVar


class OutputGroup:
    """The staged outputs of one `commit_together` block."""

    def __init__(self) -> None:
        self.resources = ExitStack()  # discards what is staged and not committed
        self.renames: list[AbstractContextManager[None]] = []  # each is undone by an exception
        self.database_commits: list[Callable[[], None]] = []  # irreversible, so they run last


_active_group: ContextVar[OutputGroup] = ContextVar("active_group")


@contextmanager
def commit_together() -> Iterator[OutputGroup]:
    """Defer every file and database write in the block until it ends without an exception.

    A nested block joins the outer one. Streams cannot be deferred, and a committed database table
    cannot be restored, so the guarantee covers any number of files and one table.
    """
    if (group := _active_group.get(None)) is not None:
        yield group
        return
    group = OutputGroup()
    with group.resources, ExitStack() as renamed:
        with _active_group.set(group):
            yield group
        for rename in group.renames:
            renamed.enter_context(rename)
        for commit in group.database_commits:
            commit()
