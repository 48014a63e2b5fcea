"""The interface that every input format implements."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from regrain.inference.gap_patterns import GapPattern
from regrain.storage.text_files import AnyPath


class EventColumns(NamedTuple):
    """The columns or XES attributes of an event log; see `read_sample`."""

    case: str | None = None
    activity: str | None = None
    time: str | None = None
    time_format: str | None = None


class SampleEntry(NamedTuple):
    line: int
    """The line of the word, or the row of a case's first event."""
    word: GapPattern
    accepted: bool | None
    """None if the file gives no label."""
    head: str = ""
    case: str | None = None

    @property
    def location(self) -> str:
        return f"line {self.line}" if self.case is None else f"case {self.case!r}"


class WordSource(ABC):
    name: str
    format: str
    paths: Sequence[AnyPath] = ()
    """The files that a glob or a database URL names, which no output may replace."""
    notes: Sequence[str] = ()
    """The reader's decisions, complete once the entries have been read."""

    @abstractmethod
    def iter_entries(self, separator: str) -> Iterator[SampleEntry]:
        """Yield the words once, in order. `separator` splits plain-text words."""
