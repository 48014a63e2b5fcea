"""Finds the slots that repeat together, and groups their spans into line items."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations, groupby
from statistics import mean

from regrain.extraction.corpus import Example
from regrain.extraction.spans import Span
from regrain.extraction.tables.columns import Column

type ItemSpans = dict[str, list[Span]]

_MIN_REGULAR_FRACTION = 0.8


@dataclass(frozen=True)
class LineItemLayout:
    """The field names are keys of the model file."""

    slots: tuple[str, ...] = ()  # in their order within an item
    description: str | None = None  # the slot whose value may wrap onto lines of its own
    wraps_below: bool = False  # whether such a line can follow the item's other slots

    def group_spans(self, text: str, spans: Sequence[Span]) -> list[ItemSpans]:
        """Return the line items among the `spans` of `text`, which are in text order."""
        items: list[ItemSpans] = []
        fragments: list[Span] = []
        previous_index = len(self.slots)
        for line in _split_lines(text, [span for span in spans if span.slot in self.slots]):
            if all(span.slot == self.description for span in line):
                fragments += line
                continue
            for span in line:
                index = self.slots.index(span.slot)
                is_continuation = span.slot == self.description and index == previous_index
                if span is line[0]:
                    is_new = index <= previous_index or span.slot in items[-1]
                else:
                    is_new = span.slot in items[-1] and not is_continuation
                if is_new:
                    items.append({})
                items[-1].setdefault(span.slot, []).append(span)
                previous_index = index
        if self.description and fragments:
            return self._attach_fragments(items, fragments, self.description)
        return items

    def _attach_fragments(
        self, items: list[ItemSpans], fragments: Sequence[Span], slot: str
    ) -> list[ItemSpans]:
        """Add each line that has only a description to the item before or after it."""
        if not items:
            return [{slot: [fragment]} for fragment in fragments]
        starts = [min(spans[0].start for spans in item.values()) for item in items]
        is_described = [slot in item for item in items]
        for index, group in groupby(fragments, lambda span: bisect_right(starts, span.start)):
            spans = list(group)
            if index == 0 or index == len(items):
                split = len(spans) * bool(index)
            elif is_described[index]:
                split = len(spans) * (self.wraps_below or not is_described[index - 1])
            else:
                split = (len(spans) - 1) * self.wraps_below
            for position, span in enumerate(spans):
                items[index - (position < split)].setdefault(slot, []).append(span)
        return [{name: sorted(spans) for name, spans in item.items()} for item in items]


def _split_lines(text: str, spans: Sequence[Span]) -> list[list[Span]]:
    lines: list[list[Span]] = []
    for span in spans:
        if not lines or "\n" in text[lines[-1][-1].end : span.start]:
            lines.append([])
        lines[-1].append(span)
    return lines


def infer_line_item_layout(
    examples: Sequence[Example], columns: Mapping[str, Column]
) -> LineItemLayout:
    """Return the layout of the largest loop of slots in `examples`. It may be empty."""
    orders = [[slot for _, _, slot in example.labels] for example in examples]
    counters = list(map(Counter, orders))
    counts = {slot: [counter[slot] for counter in counters] for slot in columns}
    loops = {slot: {slot} for slot in columns if max(counts[slot]) > 1}
    for pair in combinations(list(loops), 2):
        # A slot that repeats one value, such as a quantity of 1, must do so in every item.
        single_count = sum(columns[slot].is_single for slot in pair)
        may_loop = single_count <= (counts[pair[0]] == counts[pair[1]])
        repeating = zip(orders, counts[pair[0]], counts[pair[1]], strict=True)
        if may_loop and _are_interleaved(pair, [o for o, *n in repeating if min(n) > 1]):
            loop = loops[pair[0]] | loops[pair[1]]
            loops |= dict.fromkeys(loop, loop)
    loop = max(loops.values(), key=len, default=set())
    if len(loop) < 2:
        return LineItemLayout()
    orders = [order for o in orders if (order := [slot for slot in o if slot in loop])]
    slots = sorted(loop, key=lambda s: (mean(o.index(s) for o in orders if s in o), s))
    description = _find_description(
        examples, orders, [s for s in slots if columns[s].kind == "text"]
    )
    # Unless a first item starts with two lines of description, extra lines join the item above.
    wraps_above = any(order[:2] == [description] * 2 for order in orders)
    ends_with_description = any(order[-1] == description for order in orders)
    return LineItemLayout(tuple(slots), description, ends_with_description or not wraps_above)


def _are_interleaved(pair: tuple[str, str], orders: Sequence[list[str]]) -> bool:
    """Return whether the slots of `pair` alternate in most `orders`."""
    votes = [len(list(groupby(slot for slot in order if slot in pair))) >= 4 for order in orders]
    return 2 * sum(votes) > len(votes)


def _find_description(
    examples: Sequence[Example], orders: Sequence[list[str]], text_slots: Sequence[str]
) -> str | None:
    """Return the longest of `text_slots`, if each other slot occurs once in every item."""
    lengths = Counter[str]()
    for example in examples:
        for start, end, slot in example.labels:
            lengths[slot] += end - start
    description = max(text_slots, key=lengths.__getitem__, default=None)
    counts = (Counter(slot for slot in order if slot != description) for order in orders)
    is_regular = mean(len(set(count.values())) <= 1 for count in counts) >= _MIN_REGULAR_FRACTION
    return description if is_regular else None
