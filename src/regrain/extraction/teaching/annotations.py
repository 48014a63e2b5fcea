"""The open document and its annotations. Annotations of one slot never overlap."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from regrain.errors import InputError
from regrain.extraction.features.tokenizer import tokenize
from regrain.extraction.teaching.slot_names import SlotMapping, map_label_slots


class Annotation(NamedTuple):
    """A labelled span of the open document, with offsets in code points."""

    start: int
    end: int
    slot: str
    confidence: float | None = None
    """The extractor's confidence for a suggestion; None for a manual label."""

    def overlaps(self, start: int, end: int) -> bool:
        return self.start < end and start < self.end


def map_annotation_slots(
    annotations: Sequence[Annotation], mapping: SlotMapping
) -> tuple[Annotation, ...]:
    """Return `annotations` with their slots renamed, merged or dropped by `mapping`."""
    labels = map_label_slots([annotation[:3] for annotation in annotations], mapping)
    pairs = zip(labels, annotations, strict=True)
    return tuple(Annotation(*label, old.confidence) for label, old in pairs if label)


class AnnotatedDocument(NamedTuple):
    key: str
    name: str
    text: str
    annotations: tuple[Annotation, ...]

    def get_token_offsets(self) -> list[tuple[int, int]]:
        """Return the (start, end) offsets of each token. Spans consist of whole tokens."""
        tokens = tokenize([self.text])
        return list(zip(tokens.start[1:-1].tolist(), tokens.end[1:-1].tolist(), strict=True))

    def add_label(
        self, start: int, end: int, slot: str, protected: Collection[str]
    ) -> list[Annotation]:
        """Return the annotations plus a new one, which replaces overlapping ones of `slot`.

        It also replaces overlapping suggestions and identical spans outside `protected`.
        """
        selected = [
            token for token in self.get_token_offsets() if token[0] < end and start < token[1]
        ]
        if not selected or start >= end:
            raise InputError(f"Range {start} to {end} contains no token. Select some text first.")
        new = Annotation(selected[0][0], selected[-1][1], slot)

        def is_replaced(old: Annotation) -> bool:
            is_replaceable = old.confidence is not None or old[:2] == new[:2]
            has_conflict = old.slot == slot or (is_replaceable and old.slot not in protected)
            return has_conflict and old.overlaps(new.start, new.end)

        return [*(old for old in self.annotations if not is_replaced(old)), new]

    def remove_label(self, start: int, end: int, slot: str | None) -> list[Annotation]:
        """Return the annotations without the exact matches, or else without all overlaps."""
        selected = [
            a for a in self.annotations if a.overlaps(start, end) and slot in (None, a.slot)
        ]
        if not selected:
            raise InputError(f"Range {start} to {end} has no label. Select one, or press j.")
        removed = [a for a in selected if a[:2] == (start, end)] or selected
        return [a for a in self.annotations if a not in removed]
