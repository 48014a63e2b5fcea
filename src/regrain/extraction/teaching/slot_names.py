"""Validates slot names, and renames, merges or drops the slots of labels."""

from collections.abc import Iterable, Mapping, Sequence

from regrain.errors import InputError
from regrain.extraction.corpus import Label, normalize_slot_name

type SlotMapping = Mapping[str, str | None]
"""The new name of each changed slot, or None if it is dropped."""

MAX_SLOT_NAME_LENGTH = 60


def find_slot(name: str, slots: Iterable[str]) -> str | None:
    """Return the one of `slots` that equals `name`, ignoring case and Unicode form."""
    key = normalize_slot_name(name.strip())
    return next((slot for slot in slots if normalize_slot_name(slot) == key), None)


def validate_slot_name(name: str, slots: Iterable[str]) -> str:
    """Return `name` stripped. Raise InputError if it is invalid or already in `slots`."""
    name = name.strip()
    if not 0 < len(name) <= MAX_SLOT_NAME_LENGTH or not name.isprintable():
        raise InputError(f"A slot name must have 1 to {MAX_SLOT_NAME_LENGTH} printable characters.")
    if existing := find_slot(name, slots):
        raise InputError(f"Slot “{existing}” already exists. Choose another name.")
    return name


def map_name_variants(slots: Iterable[str]) -> dict[str, str]:
    """Map each of `slots` to an earlier one that differs only in case or Unicode form."""
    first_names: dict[str, str] = {}
    mapping = {slot: first_names.setdefault(normalize_slot_name(slot), slot) for slot in slots}
    return {old: new for old, new in mapping.items() if old != new}


def map_label_slots(labels: Sequence[Label], mapping: SlotMapping) -> list[Label | None]:
    """Return each of `labels` under `mapping`. None replaces a dropped one.

    A label is also dropped if it overlaps one of the slot that it is merged into.
    """
    kept = [label for label in labels if label[2] not in mapping]

    def map_label(start: int, end: int, slot: str) -> Label | None:
        if slot not in mapping:
            return start, end, slot
        new = mapping[slot]
        if new is None or any(name == new and i < end and start < j for i, j, name in kept):
            return None
        kept.append((start, end, new))
        return start, end, new

    return [map_label(*label) for label in labels]
