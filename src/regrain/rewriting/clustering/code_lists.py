"""Links the codes and names of states, provinces, countries, months and weekdays."""

import re
from collections import defaultdict
from collections.abc import Iterator

from regrain.rewriting.clustering.links import Link, Spellings
from regrain.valuetypes.cluster_keys import compute_spelling_keys
from regrain.valuetypes.code_lists import load_code_lists
from regrain.valuetypes.regions import US_STATE_NAMES

_MAX_CODE_LENGTH = 3
_MIN_COVERAGE = 0.3  # the fraction of the cells that a list must contain for a proposal
_MIN_CERTAIN_COVERAGE = 0.8
_MIN_SUFFIX_COUNT = 3
_POSTAL_SUFFIX = re.compile(
    r"(.*?[^\W\d])(?:([ ,]+)([A-Za-z]{2}))?(?:[ ,-]+([0-9]{5})(?:-[0-9]{4})?)?[ ,.]*"
)
_MAX_ADDRESS_LENGTH = 60


def link_codes(spellings: Spellings) -> tuple[list[Link], list[Link]]:
    """Return the automatic and the proposed links of the list that covers the most cells.

    `CA` is California among states and Canada among countries.
    """
    keys, counts = spellings.keys, spellings.counts
    if not any(len(key) <= _MAX_CODE_LENGTH and key.isalpha() for key in keys):
        return [], []
    members = {
        noun: [index for index, key in enumerate(keys) if key in codes]
        for noun, codes in load_code_lists().items()
    }
    cell_counts = {noun: sum(counts[index] for index in members[noun]) for noun in members}
    noun = max(cell_counts, key=cell_counts.__getitem__)
    coverage = cell_counts[noun] / sum(counts)
    if coverage < _MIN_COVERAGE:
        return [], []
    groups, code_cell_count = defaultdict(list), 0
    for index in members[noun]:
        groups[load_code_lists()[noun][keys[index]]].append(index)
        code_cell_count += counts[index] * (len(keys[index]) <= _MAX_CODE_LENGTH)
    prefers_codes = 2 * code_cell_count > cell_counts[noun]  # one form for the whole column
    automatic: list[Link] = []
    proposed: list[Link] = []
    for group in groups.values():
        target = min(group, key=lambda i: (len(keys[i]) <= _MAX_CODE_LENGTH) != prefers_codes)
        group.remove(target)
        for index in group:
            if min(len(keys[index]), len(keys[target])) > _MAX_CODE_LENGTH:
                proposed.append(Link(index, target, f"two names of one {noun}"))
            else:
                links = automatic if coverage >= _MIN_CERTAIN_COVERAGE else proposed
                links.append(Link(index, target, f"the code and name of one {noun}"))
    return automatic, proposed


def link_region_suffixes(spellings: Spellings) -> Iterator[Link]:
    """Link `Austin, TX 78701` to `Austin, TX` or to `Austin`, in a column of US towns."""
    matches = [
        (index, match)
        for index, value in enumerate(spellings.values)
        if len(value) <= _MAX_ADDRESS_LENGTH
        and " " in value
        and _has_suffix(spellings.words[index])
        if (match := _POSTAL_SUFFIX.fullmatch(value))
    ]
    states = set(map(str.lower, US_STATE_NAMES))
    if sum("," in (m[2] or "") and m[3].lower() in states for _, m in matches) < _MIN_SUFFIX_COUNT:
        return
    indices = {key: index for index, key in enumerate(spellings.keys)}
    towns = compute_spelling_keys([match[1] for _, match in matches])
    town_states = defaultdict(set)
    for town, (_, match) in zip(towns, matches, strict=True):
        if match[3]:
            town_states[town].add(match[3].lower())
    for town, (index, match) in zip(towns, matches, strict=True):
        state = (match[3] or "").lower()
        if state and state not in states:
            continue
        target = indices.get(town + state, index)
        if target == index and len(town_states[town]) <= 1:
            target = indices.get(town, index)
        if target != index:
            yield Link(index, target, "the same town, with a state or ZIP code added")


def _has_suffix(words: tuple[str, ...]) -> bool:
    return len(words) > 1 and (len(words[-1]) == 2 or words[-1][-4:].isdigit())
