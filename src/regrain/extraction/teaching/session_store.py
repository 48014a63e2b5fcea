"""Persistence of `teach`. The in-memory state is updated only after a successful write.

Finished documents are in the labels file. Drafts are in a hidden state file next to it, so that
training never uses a partly labelled document.
"""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from itertools import starmap
from pathlib import Path

from regrain.errors import InputError
from regrain.extraction.teaching.annotations import Annotation, map_annotation_slots
from regrain.extraction.teaching.label_records import (
    Cells,
    LabelRecord,
    map_cell_slots,
    read_records,
)
from regrain.extraction.teaching.slot_names import SlotMapping, map_name_variants
from regrain.storage.atomic_write import write_text
from regrain.storage.json_records import parse_json
from regrain.storage.text_files import AnyPath, read_text
from regrain.storage.versioning import check_format_version, check_unmodified, get_file_revision

_FORMAT_VERSION = 1


@dataclass(frozen=True)
class SessionState:
    """Unfinished work. Documents are identified by `hash_text`."""

    slots: tuple[str, ...] = ()
    opened: str | None = None
    drafts: Mapping[str, tuple[Annotation, ...]] = field(default_factory=dict)
    skipped: tuple[str, ...] = ()
    draft_cells: Mapping[str, Cells] = field(default_factory=dict)
    slot_changes: SlotMapping = field(default_factory=dict)
    """The renamed and dropped slots, which also apply to ledger rows that are imported later."""

    def get_cells(self, key: str, record: LabelRecord | None) -> Cells:
        """Return the cells of the draft of document `key`, else those of its finished `record`."""
        return self.draft_cells.get(key, record.cells if record else {})


type Session = tuple[tuple[LabelRecord, ...], SessionState]


def map_session_slots(session: Session, mapping: SlotMapping) -> Session:
    """Return `session` with its slots renamed, merged or dropped by `mapping`."""
    records, state = session
    kept_slots = set(state.slots) - mapping.keys()  # the target of a merge keeps its index
    names = (
        slot if slot in kept_slots else mapping[slot]
        for slot in state.slots
        if mapping.get(slot) not in kept_slots
    )
    changes = {old: new and mapping.get(new, new) for old, new in state.slot_changes.items()}
    return tuple(record.map_slots(mapping) for record in records), replace(
        state,
        slots=tuple(dict.fromkeys(filter(None, names))),
        drafts={key: map_annotation_slots(draft, mapping) for key, draft in state.drafts.items()},
        draft_cells={key: map_cell_slots(c, mapping) for key, c in state.draft_cells.items()},
        slot_changes={**mapping, **changes},
    )


def register_slots(session: Session) -> Session:
    """Return `session` with every slot in `state.slots`, and variants of one name merged."""
    records, state = session
    drafted = (annotation.slot for draft in state.drafts.values() for annotation in draft)
    slots = tuple(dict.fromkeys([*state.slots, *(*record.slots for record in records), *drafted]))
    session = records, replace(state, slots=slots)
    return map_session_slots(session, mapping) if (mapping := map_name_variants(slots)) else session


class SessionStore:
    def __init__(self, path: AnyPath) -> None:
        self.path = Path(path)
        if self.path.suffix.lower() not in (".jsonl", ".ndjson"):
            raise InputError(
                f"--labels {path}: the file extension must be .jsonl or .ndjson. "
                "To start from a table of values, give it as --ledger."
            )
        self._state_path = self.path.with_name(f".{self.path.name}.teach")
        self.records: tuple[LabelRecord, ...] = ()
        self.state = SessionState()
        self._revision = ""

    def get_revision(self) -> str:
        """Return a token that changes when either file is written, without reading them.

        It is sent as an HTTP header value, so it must not start or end with whitespace.
        """
        return f"{get_file_revision(self.path)}/{get_file_revision(self._state_path)}"

    def reload(self) -> bool:
        """Reread the files if another process modified them, and return whether it did."""
        revision = self.get_revision()
        if revision == self._revision:
            return False
        if self.path.exists():
            session = read_records(self.path), _read_state(self._state_path)
            self.records, self.state = register_slots(session)
        else:  # deleting the labels file resets the session
            self.records, self.state = (), SessionState()
        self._revision = revision
        return True

    def write(self, records: tuple[LabelRecord, ...], state: SessionState) -> None:
        """Write `records`, then `state`: a crash in between leaves a stale draft but no loss."""
        check_unmodified(self.path, self.get_revision(), self._revision)
        if records is not self.records or not self.path.exists():
            write_text(self.path, "".join(record.line for record in records))
            self.records, self._revision = records, self.get_revision()
        write_text(self._state_path, json.dumps({"format": _FORMAT_VERSION, **asdict(state)}))
        self.state, self._revision = state, self.get_revision()


def _read_state(path: Path) -> SessionState:
    if not path.exists():
        return SessionState()
    hint = "Delete it: it holds only unfinished work, and the labels file is unaffected."
    data = parse_json(read_text(path), str(path), hint)
    version = data.get("format") if isinstance(data, dict) else None
    check_format_version(version, _FORMAT_VERSION, str(path))
    try:
        drafts = {key: tuple(starmap(_parse_annotation, v)) for key, v in data["drafts"].items()}
        slots, skipped = (tuple(map(str, data[name])) for name in ("slots", "skipped"))
        changes = {old: new and str(new) for old, new in data.get("slot_changes", {}).items()}
        cells = {
            key: {slot: list(values) for slot, values in cells.items()}
            for key, cells in data.get("draft_cells", {}).items()
        }
        opened = data["opened"] and str(data["opened"])
        return SessionState(slots, opened, drafts, skipped, cells, changes)
    except ValueError, LookupError, TypeError, AttributeError, OverflowError:
        raise InputError(f"{path} is damaged. {hint}") from None


def _parse_annotation(start: int, end: int, slot: str, confidence: float | None) -> Annotation:
    return Annotation(int(start), int(end), str(slot), confidence and float(confidence))
