"""Decodes a long document in overlapping windows, so that memory use is bounded.

Each window contributes the spans that start in its core range, which is extended to cover them.
Constraints therefore hold across windows, except `once`, which is applied at the end.
"""

from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

from regrain.display.view_models import Reason
from regrain.extraction.spans import Span

WINDOW_CHARACTERS = 200_000
_OVERLAP = 4_000


class DecodedText(NamedTuple):
    """The spans of one text in text order, with parallel sequences of their attributes."""

    spans: Sequence[Span]
    is_certain: Sequence[bool]
    reasons: tuple[tuple[Reason, ...], ...]
    uncertainty: float
    candidates: Sequence[Span] = ()  # `spans` and their alternatives, if they were requested


def decode_in_windows(
    text: str, decode: Callable[[str], DecodedText], once_slots: Collection[str]
) -> DecodedText:
    """Apply `decode` to windows of `text`. Keep only the best span of each of `once_slots`."""
    spans: list[Span] = []
    is_certain: list[bool] = []
    reasons: list[tuple[Reason, ...]] = []
    core_start, uncertainty = 0, 0.0
    while core_start < len(text):
        offset = max(core_start - _OVERLAP, 0)
        core_end = min(core_start + WINDOW_CHARACTERS, len(text))
        window = text[offset : core_end + _OVERLAP]
        decoded = decode(window)
        for index, span in enumerate(decoded.spans):
            start, end = offset + span.start, offset + span.end
            if core_start <= start < core_end:
                core_end = max(core_end, end)
                spans.append(span._replace(start=start, end=end))
                is_certain.append(decoded.is_certain[index])
                reasons += decoded.reasons[index : index + 1]
        uncertainty += decoded.uncertainty * (core_end - core_start) / len(window)
        core_start = core_end

    ranked = sorted(range(len(spans)), key=lambda i: (is_certain[i], spans[i].confidence, -i))
    best = {spans[index].slot: index for index in ranked}
    kept = [i for i, s in enumerate(spans) if s.slot not in once_slots or best[s.slot] == i]
    return DecodedText(
        [spans[index] for index in kept],
        [is_certain[index] for index in kept],
        tuple(reasons[index] for index in kept if reasons),
        round(uncertainty, 3),
    )
