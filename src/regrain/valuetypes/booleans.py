"""Truth values, in several languages."""

from dataclasses import dataclass
from typing import ClassVar, Self

lazy import polars as pl
lazy from rapidfuzz.distance import OSA

from regrain.valuetypes.base import Rejection, ValueType, accept_candidate, join_alternatives
from regrain.valuetypes.column_sample import ColumnSample
lazy from regrain.valuetypes.series_conversion import map_distinct

_PAIRS = (
    "true/false yes/no y/n t/f oui/non vrai/faux ja/nein ja/nee ja/nej wahr/falsch si/no sí/no "
    "sì/no sim/não verdadero/falso да/нет 是/否"
)
_WORD_PAIRS = tuple(tuple(pair.split("/")) for pair in _PAIRS.split())
TRUTH_VALUES = frozendict({word: word == pair[0] for pair in _WORD_PAIRS for word in pair})


def get_opposite_word(word: str) -> str | None:
    """Return the other truth value in the letter case of `word`, such as `No` for `Yes`."""
    for pair in _WORD_PAIRS:
        if word.lower() in pair:
            other = pair[1 - pair.index(word.lower())]
            return other.upper() if word.isupper() else other.title() if word.istitle() else other
    return None


@dataclass(frozen=True, kw_only=True)
class BooleanType(ValueType):
    """Yes or no. Any letter case, and any other known word for either, is valid."""

    name: ClassVar[str] = "boolean"

    true_values: tuple[str, ...] = ("true",)
    false_values: tuple[str, ...] = ("false",)

    @classmethod
    def fit_sample(cls, sample: ColumnSample) -> Self | Rejection:
        if len(sample.values) > 20 + sample.cell_count // 10 or len(sample.probe_masks[0]) > 9:
            return Rejection("the column has too many distinct values")
        words = set(map(str.lower, sample.values))
        if not any(map(words.issuperset, _WORD_PAIRS)):
            return Rejection("the column lacks a word for true or for false")
        spellings: dict[bool | None, list[str]] = {True: [], False: [], None: []}
        for value in sorted(sample.values):
            spellings[TRUTH_VALUES.get(value.lower())].append(value)
        # Every letter is one edit from Y, so a letter is a typo only among many other typos.
        is_noisy = len(spellings[None]) > 5
        known = [word for word in words & TRUTH_VALUES.keys() if is_noisy or len(word) > 1]
        answers = [
            value
            for value in spellings[None]
            if sample.counts[value] > 0.04 * sample.cell_count > 1
            or (value.isalpha() and all(OSA.distance(value.lower(), word) > 1 for word in known))
        ]
        if answers:  # such as Maybe, which is no typo of a truth value
            return Rejection("the column has a third answer")
        true_values, false_values = (
            tuple(
                v
                for v in group
                if sample.counts[v] >= 0.05 * max(map(sample.counts.__getitem__, group))
            )
            for group in (spellings[True], spellings[False])
        )
        candidate = cls(true_values=true_values, false_values=false_values)
        return accept_candidate(candidate, sample, spellings[None], allows_labels=False)

    def _build_regex(self) -> str:
        return join_alternatives(self.true_values + self.false_values)

    def _parse_text(self, text: str) -> bool | None:
        if text in self.true_values + self.false_values:
            return text in self.true_values
        return (TRUTH_VALUES | {"1": True, "0": False}).get(text.lower())

    def format_value(self, value: bool) -> str:
        return str(value).lower()

    def convert_series(self, texts: pl.Series) -> pl.Series:
        return map_distinct(texts, self.parse_value, pl.Boolean)
