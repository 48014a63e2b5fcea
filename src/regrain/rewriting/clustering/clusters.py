"""Combines the links of all rules into automatic and proposed clusters."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import compress

from regrain.rewriting.clustering.abbreviations import link_abbreviations
from regrain.rewriting.clustering.code_lists import link_codes, link_region_suffixes
from regrain.rewriting.clustering.links import Link, Spellings, find_duplicates
from regrain.rewriting.clustering.misspellings import link_to_frequent_values
from regrain.rewriting.clustering.placeholders import link_placeholders
from regrain.rewriting.clustering.word_keys import link_by_words
from regrain.rewriting.inputs import count_texts
from regrain.valuetypes.cluster_keys import compute_spelling_keys
from regrain.valuetypes.masks import TERMINATOR, join_values

_FORMATTING = "differ only in letter case, accents, spacing or punctuation"
_CASE_SENSITIVE = "differ in letter case or punctuation, which may be significant in a code or unit"
_PROPOSAL_RULES = (
    link_by_words,
    link_to_frequent_values,
    link_abbreviations,
    link_region_suffixes,
    link_placeholders,
)
_CODE = re.compile(r"\s*(?=\S*[0-9])\S+\s*")
_PUNCTUATION_AT_DIGIT = re.compile(r"(?<=[0-9])[^\w\s]|[^\w\s](?=[0-9])")
_MIN_IDENTIFIER_COUNT = 20
_MIN_IDENTIFIER_FRACTION = 0.9  # of the cells that are distinct, and of the values that are codes
_IDENTIFIER_SAMPLE_SIZE = 200
# The case of a prefix separates milli from mega, and that of `b` separates bits from bytes.
_CASE_SENSITIVE_UNIT = re.compile(r"(?<![^\W\d])(?:[mM](?:Wh?|Pa|Hz|V|J|Ω)|[kKMGT][bB](?:ps)?)\b")


@dataclass(frozen=True)
class Cluster:
    """Spellings of one entity.

    Attributes:
        canonical_value: The spelling that replaces the others.
        values: `canonical_value`, followed by the other spellings, most frequent first.
        counts: The number of cells of each entry of `values`.
        requires_approval: Whether the values could be different entities.
        reason: Why the values belong together, in words.
    """

    canonical_value: str
    values: tuple[str, ...]
    counts: tuple[int, ...]
    requires_approval: bool
    reason: str

    def __str__(self) -> str:
        variants = ", ".join(map(repr, self.values[1:]))
        status = "proposed" if self.requires_approval else "automatic"
        return f"{variants} -> {self.canonical_value!r} ({status}: {self.reason})"


def cluster_values(values: Iterable[str | None] | Mapping[str, int]) -> list[Cluster]:
    """Return the clusters of variant spellings in a column, automatic clusters first.

    A value is a variant in at most one cluster. A cluster that requires approval lists only values
    that remain after the automatic merges, so rejecting it leaves those merges intact.

    Args:
        values: The cells of a column, or a mapping from each distinct value to its count. Null and
            blank cells are ignored.

    Raises:
        InputError: If a value is not text, or a count is not a non-negative integer.
    """
    counts = count_texts(values)
    spellings, automatic, proposed = _group_by_key(counts)
    automatic_links, links = link_codes(spellings)
    automatic.add_links(spellings, automatic_links)
    links += [link for rule in _PROPOSAL_RULES for link in rule(spellings)]
    for variant, target, reason in links:
        variant_value, target_value = spellings.values[variant], spellings.values[target]
        if automatic.find_root(variant_value) == variant_value:
            proposed.add(variant_value, automatic.find_root(target_value), reason)
    clusters = automatic.build_clusters(counts, requires_approval=False)
    counts.update((cluster.canonical_value, sum(cluster.counts)) for cluster in clusters)
    return [*clusters, *proposed.build_clusters(counts, requires_approval=True)]


class _MergeForest:
    """A disjoint-set forest of values, in which each edge has a reason."""

    def __init__(self) -> None:
        self._parents: dict[str, str] = {}
        self._reasons: dict[str, str] = {}

    def find_root(self, value: str) -> str:
        while value in self._parents:
            value = self._parents[value]
        return value

    def add(self, variant: str, target: str, reason: str) -> None:
        """Merge `variant` into `target`, unless `variant` is already merged."""
        if variant not in self._parents and (root := self.find_root(target)) != variant:
            self._parents[variant], self._reasons[variant] = root, reason

    def add_links(self, spellings: Spellings, links: Iterable[Link]) -> None:
        for variant, target, reason in links:
            self.add(spellings.values[variant], spellings.values[target], reason)

    def build_clusters(self, counts: dict[str, int], requires_approval: bool) -> list[Cluster]:
        """Return one cluster for each tree, those with the most cells first."""
        trees = defaultdict(list)
        for variant in sorted(self._parents, key=lambda value: (-counts[value], value)):
            trees[self.find_root(variant)].append(variant)
        clusters = []
        for root, variants in trees.items():
            values = (root, *variants)
            reason = "; ".join(dict.fromkeys(map(self._reasons.__getitem__, variants)))
            value_counts = tuple(map(counts.__getitem__, values))
            clusters.append(Cluster(root, values, value_counts, requires_approval, reason))
        return sorted(clusters, key=lambda cluster: -sum(cluster.counts))


def _group_by_key(counts: dict[str, int]) -> tuple[Spellings, _MergeForest, _MergeForest]:
    """Return one spelling for each key, and the automatic and proposed merges into those."""
    values = sorted(counts)
    keys = compute_spelling_keys(values)
    totals = list(map(counts.__getitem__, values))
    groups: dict[int, list[int]] = {}
    for index, first_index in find_duplicates(keys):
        groups.setdefault(first_index, [first_index]).append(index)
    is_identifier = bool(groups) and _are_identifiers(values, sum(totals))
    automatic, proposed = _MergeForest(), _MergeForest()
    for group in groups.values():
        group.sort(key=lambda index: _rank_spelling(values[index], totals[index]), reverse=True)
        target, *variants = group
        for variant in variants:
            totals[target], totals[variant] = totals[target] + totals[variant], 0
            if is_identifier or _differ_in_code(values[variant], values[target]):
                proposed.add(values[variant], values[target], _CASE_SENSITIVE)
            else:
                automatic.add(values[variant], values[target], _FORMATTING)
    indices = sorted(compress(range(len(values)), totals), key=totals.__getitem__, reverse=True)
    # Each rule scans the keys, which is faster for copies that are contiguous in memory.
    keys = join_values([keys[index] for index in indices]).split(TERMINATOR)[:-1]
    spellings = Spellings([values[i] for i in indices], keys, [totals[i] for i in indices])
    return spellings, automatic, proposed


def _rank_spelling(value: str, count: int) -> tuple[bool, int, bool, bool, int]:
    """Prefer no surplus spaces, then frequency, mixed case, accents and spaces between words."""
    words = value.split()
    is_mixed_case = value[0].isupper() and not value.isupper()
    return " ".join(words) == value, count, is_mixed_case, not value.isascii(), len(words)


def _are_identifiers(values: list[str], cell_count: int) -> bool:
    if len(values) < max(_MIN_IDENTIFIER_COUNT, _MIN_IDENTIFIER_FRACTION * cell_count):
        return False
    sample = values[:: 1 + len(values) // _IDENTIFIER_SAMPLE_SIZE]
    return sum(map(bool, map(_CODE.fullmatch, sample))) >= _MIN_IDENTIFIER_FRACTION * len(sample)


def _differ_in_code(left: str, right: str) -> bool:
    """Return whether two values differ in punctuation next to a digit, or in a unit's case."""
    left_marks, right_marks = map(_PUNCTUATION_AT_DIGIT.findall, (left, right))
    if left_marks != right_marks:
        return True
    left_units, right_units = map(_CASE_SENSITIVE_UNIT.findall, (left, right))
    return bool(left_units and right_units) and left_units != right_units
