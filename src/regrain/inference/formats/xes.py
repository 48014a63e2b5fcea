"""Streams the traces of an XES log (IEEE 1849), whose events are in document order.

A document type declaration is an error, so no entity is ever defined, expanded or fetched.
"""

from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from itertools import batched
from xml.parsers import expat

from regrain.errors import InputError
from regrain.inference.formats.source import EventColumns, SampleEntry, WordSource

_NAME_KEY = "concept:name"
_LIFECYCLE_KEY = "lifecycle:transition"
_LINES_PER_CHUNK = 1_000


class XesLog(WordSource):
    format = "xes"

    def __init__(self, name: str, lines: Iterable[str], columns: EventColumns) -> None:
        self.name, self._lines, self._columns = name, lines, columns
        self._parser = expat.ParserCreate()
        self._parser.StartElementHandler = self._start_element
        self._parser.EndElementHandler = self._end_element
        self._parser.StartDoctypeDeclHandler = self._reject_doctype
        self._open_tags: list[str] = []
        self._trace_line = self._event_line = self._trace_count = 0
        self._trace_attributes: dict[str, str] = {}
        self._event_attributes: dict[str, str] = {}
        self._events: list[tuple[float, str]] = []
        self._activities: dict[str, str] = {}
        self._entries: list[SampleEntry] = []

    def iter_entries(self, separator: str) -> Iterator[SampleEntry]:
        try:
            for lines in batched(self._lines, _LINES_PER_CHUNK, strict=False):
                self._parser.Parse("".join(lines))
                yield from self._entries
                self._entries.clear()
            self._parser.Parse("", True)
        except expat.ExpatError as error:
            raise InputError(
                f"{self.name}, line {error.lineno} is not valid XML: "
                f"{expat.ErrorString(error.code)}. Export the log again."
            ) from None
        yield from self._entries

    def _reject_doctype(self, *_: object) -> None:
        raise InputError(
            f"{self.name}, line {self._parser.CurrentLineNumber}: an XES log has no DOCTYPE, and "
            "its entities are not expanded. Remove the declaration."
        )

    def _start_element(self, qualified_name: str, attributes: dict[str, str]) -> None:
        self._open_tags.append(qualified_name.rpartition(":")[2])
        match self._open_tags:
            case [_, "trace", "event", _]:
                self._event_attributes[attributes.get("key", "")] = attributes.get("value", "")
            case [_, "trace", "event"]:
                self._event_line, self._event_attributes = self._parser.CurrentLineNumber, {}
            case [_, "trace", _]:
                self._trace_attributes[attributes.get("key", "")] = attributes.get("value", "")
            case [_, "trace"]:
                self._trace_line, self._trace_attributes = self._parser.CurrentLineNumber, {}
            case [root] if root != "log":
                raise InputError(f"{self.name} is not an XES log: its root is <{root}>, not <log>.")

    def _end_element(self, _name: str) -> None:
        match self._open_tags:
            case [_, "trace", "event"]:
                self._events.append((self._read_time(), self._read_activity()))
            case [_, "trace"]:
                self._trace_count += 1
                case = self._trace_attributes.get(self._columns.case or _NAME_KEY)
                if case is None and self._columns.case:
                    raise self._build_missing_error(self._trace_line, self._columns.case, "--case")
                self._events.sort(key=lambda event: event[0])
                word = tuple(activity for _, activity in self._events)
                case = case or str(self._trace_count)
                self._entries.append(SampleEntry(self._trace_line, word, None, case=case))
                self._events = []
        self._open_tags.pop()

    def _read_activity(self) -> str:
        """Return the activity, with a suffix such as "+start" unless the event completes it."""
        key = self._columns.activity or _NAME_KEY
        if not (activity := self._event_attributes.get(key)):
            raise self._build_missing_error(self._event_line, key, "--activity")
        transition = self._event_attributes.get(_LIFECYCLE_KEY, "").lower()
        if transition not in ("", "complete") and key != _LIFECYCLE_KEY:
            activity += f"+{transition}"
        return self._activities.setdefault(activity, activity)

    def _read_time(self) -> float:
        if not (key := self._columns.time):
            return 0
        if not (text := self._event_attributes.get(key)):
            raise self._build_missing_error(self._event_line, key, "--time")
        try:
            time = datetime.fromisoformat(text)
        except ValueError:
            raise InputError(
                f"{self.name}, line {self._event_line}: the attribute {key!r} holds "
                f"{text[:40]!r}, which is not an ISO 8601 time. Correct it, or omit --time."
            ) from None
        return time.replace(tzinfo=time.tzinfo or UTC).timestamp()

    def _build_missing_error(self, line: int, key: str, option: str) -> InputError:
        return InputError(
            f"{self.name}, line {line}: the attribute {key!r} is missing or empty. "
            f"{option} names another."
        )
