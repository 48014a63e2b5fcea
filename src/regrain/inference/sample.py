"""Validates words and maps their symbols to lexical classes.

Unless `has_conflicts` is set, the prefix tree of a `Sample` is a consistent automaton.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from types import EllipsisType
from typing import Any, cast

from regrain.errors import InputError
from regrain.inference.gap_patterns import (
    MAX_PATTERN_SYMBOLS,
    GapPattern,
    compile_patterns,
    count_symbols,
)
from regrain.storage.text_files import AnyPath

type Word = str | Sequence[str]
type RejectedWord = str | Sequence[str | EllipsisType]
type Classes = Mapping[str, str] | Mapping[str, Iterable[str]]
type Locate = Callable[[bool, int], str]
"""Returns the source location of the accepted (True) or rejected (False) word at an index."""

_MAX_QUOTE_LENGTH = 80


@dataclass(frozen=True, repr=False)
class Sample:
    accepted: tuple[tuple[str, ...], ...]
    rejected: tuple[tuple[str, ...], ...]
    gap_patterns: tuple[GapPattern, ...]
    symbols: tuple[str, ...]
    classes: dict[str, str]
    separator: str
    word_counts: tuple[int, ...]
    """The number of occurrences of each word of `accepted`, then of `rejected`."""
    has_conflicts: bool = False
    """Whether a word has both labels, which only the tolerant method allows."""
    paths: tuple[AnyPath, ...] = ()
    """The files behind a glob or a database URL, which no output may replace."""
    name: str = "word"
    """The start symbol of the grammar."""
    notes: tuple[str, ...] = ()
    """Format detection notes from `read_sample`."""


def _locate_argument(accepted: bool, index: int) -> str:
    return f"{'accept' if accepted else 'reject'}[{index}]"


def build_sample(
    accept: Iterable[RejectedWord],
    reject: Iterable[RejectedWord],
    classes: Classes | None = None,
    separator: str | None = None,
    locate: Locate = _locate_argument,
    allow_conflicts: bool = False,
) -> Sample:
    """Validate the arguments of `infer`. A `separator` of None is detected from the symbols.

    `locate` describes a word in errors. `allow_conflicts` permits a word to have both labels.
    """
    symbol_classes = normalize_classes(classes or {})
    inputs = {True: _to_tuples(accept, True, locate), False: _to_tuples(reject, False, locate)}
    if not inputs[True] and not inputs[False]:
        raise InputError("`accept` and `reject` have no words. Give at least one accepted word.")
    alphabet = {*_collect_symbols(inputs[label], label, locate) for label in inputs}
    if separator is None:
        separator = "" if all(len(s) == 1 for s in chain(alphabet, symbol_classes)) else " "

    classified = inputs
    if symbol_classes:
        classified = {
            label: [tuple(map(symbol_classes.get, word, word, strict=True)) for word in words]
            for label, words in inputs.items()
        }

    def describe_word(label: bool, word: tuple[Any, ...]) -> str:
        index = classified[label].index(word)
        return f"{quote_word(inputs[label][index], separator)} ({locate(label, index)})"

    accepted, rejected = Counter(classified[True]), Counter(classified[False])
    conflicts = accepted.keys() & rejected.keys()
    if conflicts and not allow_conflicts:
        word = next(word for word in accepted if word in conflicts)
        accept_index, reject_index = classified[True].index(word), classified[False].index(word)
        suffix = f" So are {len(conflicts) - 1} more." if len(conflicts) > 1 else ""
        if (original := inputs[True][accept_index]) == inputs[False][reject_index]:
            raise InputError(
                f"The word {quote_word(original, separator)} is both accepted "
                f"({locate(True, accept_index)}) and rejected ({locate(False, reject_index)})."
                f"{suffix} Remove one of the two, or use --method tolerant."
            )
        raise InputError(
            f"The accepted word {describe_word(True, word)} and the rejected word "
            f"{describe_word(False, word)} are the same in lexical classes: "
            f"{quote_word(word, ' ')}.{suffix} Split the class, or remove one of the words."
        )
    gap_patterns = sorted((word for word in rejected if ... in word), key=repr)
    for pattern in gap_patterns:
        name = describe_word(False, pattern)
        del rejected[pattern]
        if count_symbols(pattern) > MAX_PATTERN_SYMBOLS:
            raise InputError(
                f"The negative description {name} has more than {MAX_PATTERN_SYMBOLS} symbols. "
                "Replace some of them with `...`."
            )
        matcher = compile_patterns([pattern])
        if matches := list(filter(matcher.matches, accepted)):
            raise InputError(
                f"The accepted word {describe_word(True, matches[0])} matches the negative "
                f"description {name}. Remove the word, or narrow the description."
            )
    symbols = tuple(sorted(set(chain.from_iterable(chain(accepted, rejected)))))
    words = tuple(accepted), tuple(rejected), tuple(gap_patterns)
    word_counts = (*accepted.values(), *rejected.values())
    return Sample(*words, symbols, symbol_classes, separator, word_counts, bool(conflicts))


def normalize_classes(classes: Classes) -> dict[str, str]:
    """Return symbol to class, from `{"Lyon": "City"}` or `{"City": ["Lyon", "Paris"]}`."""
    hint = 'Give classes as {"Lyon": "City"} or {"City": ["Lyon", "Paris"]}.'
    if not isinstance(classes, Mapping):
        raise InputError(f"`classes` must be a mapping, got {type(classes).__name__}. {hint}")
    symbol_classes: dict[str, str] = {}
    for key, value in classes.items():
        is_list = isinstance(value, Iterable) and not isinstance(value, str | Mapping)
        for symbol, name in [(member, key) for member in value] if is_list else [(key, value)]:
            if not (isinstance(symbol, str) and isinstance(name, str) and symbol and name):
                raise InputError(f"Class entry {key!r} must consist of non-empty strings. {hint}")
            if symbol_classes.setdefault(symbol, name) != name:
                raise InputError(
                    f"The symbol {symbol!r} is in two classes, {symbol_classes[symbol]!r} and "
                    f"{name!r}. Keep it in one."
                )
    return dict(sorted(symbol_classes.items()))


def split_word(text: str, separator: str) -> tuple[str, ...]:
    if not separator:
        return tuple(text)
    parts = text.split() if separator == " " else text.split(separator.strip() or separator)
    return tuple(filter(None, map(str.strip, parts)))


def quote_word(word: Sequence[str | EllipsisType], separator: str) -> str:
    """Return `word`, joined by `separator`, quoted and truncated for a message."""
    text = separator.join(part if isinstance(part, str) else "..." for part in word)
    return repr(text if len(text) <= _MAX_QUOTE_LENGTH else text[:_MAX_QUOTE_LENGTH] + "…")


def _to_tuples(words: Iterable[Any], label: bool, locate: Locate) -> list[tuple[Any, ...]]:
    if isinstance(words, str | bytes) or not isinstance(words, Iterable):
        raise InputError(
            f"`{'accept' if label else 'reject'}` is one {type(words).__name__}, not a list of "
            'words. Write it as ["ab", "aabb"] or [["open", "close"]].'
        )
    result = []
    for word in words:
        try:
            result.append(tuple(word))
        except TypeError:
            raise InputError(
                f"{locate(label, len(result))} is {word!r}. Expected a str or a sequence of str."
            ) from None
    return result


def _collect_symbols(words: list[tuple[Any, ...]], label: bool, locate: Locate) -> set[str]:
    def is_valid(symbol: object) -> bool:
        return (isinstance(symbol, str) and symbol != "") or (symbol is ... and not label)

    try:
        symbols = set(chain.from_iterable(set(words)))
        if all(map(is_valid, symbols)):
            return cast(set[str], symbols - {...})
    except TypeError:
        pass  # an unhashable symbol, reported below
    index, symbol = next((i, s) for i, word in enumerate(words) for s in word if not is_valid(s))
    raise InputError(
        f"{locate(label, index)} contains {'`...`' if symbol is ... else repr(symbol)}. "
        "A symbol must be a non-empty str, and only a rejected word may have `...` gaps."
    )
