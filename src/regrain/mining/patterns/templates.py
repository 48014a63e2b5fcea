"""Groups values by template: their separators, and the runs of digits and letters between them."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import compress

from regrain.mining.patterns.run_patterns import BASE_60
from regrain.regular import Expression, literal, optional, repeat, sequence
from regrain.valuetypes.masks import (
    TERMINATOR,
    TranslationTable,
    compute_masks,
    is_word_character,
    join_values,
)

DIGITS, LETTERS, MIXED = "9", "a", "x"
RUNS = DIGITS + LETTERS + MIXED  # the tokens of runs; any other character is its own token
_MAX_VARIANTS = 5  # of one skeleton; with more, its runs are alphanumeric
_WORD = re.compile(r"[9a]+")
_TOKENS = TranslationTable(lambda c: LETTERS if c != DIGITS and is_word_character(c) else c)


@dataclass
class Template:
    """Values with the same tokens. A value may end before any index in `optional_starts`."""

    tokens: str
    fields: list[list[str]]  # for each token, its text in each value; empty for a separator
    value_count: int
    optional_starts: set[int] = field(default_factory=set)

    def get_lengths(self, index: int) -> set[int]:
        return set(map(len, self.fields[index]))

    def build_expression(self, build_run: Callable[[int], Expression]) -> Expression:
        """Return the template's expression. `build_run` maps a run's index to its expression."""
        parts: list[Expression] = []
        for index, token in reversed(list(enumerate(self.tokens))):
            parts.append(build_run(index) if token in RUNS else literal(token))
            if index in self.optional_starts:
                parts = [optional(sequence(*reversed(parts)))]
        return sequence(*_fold_repeats(parts[::-1]))


def _fold_repeats(parts: list[Expression]) -> list[Expression]:
    """Rewrite `x:x:x:x` as `(x:){3}x`, and minutes and seconds as one repeated group."""
    if len(parts) >= 7 and len(parts) % 2 and parts[2:] == parts[:-2]:
        return [repeat(sequence(*parts[:2]), len(parts) // 2, len(parts) // 2), parts[-1]]
    for i in range(len(parts) - 3):
        if parts[i + 1] == BASE_60 and parts[i : i + 2] == parts[i + 2 : i + 4]:
            return [*parts[:i], repeat(sequence(*parts[i : i + 2]), 2, 2), *parts[i + 4 :]]
    return parts


def _group_by_tokens(values: list[str]) -> dict[str, list[str]]:
    """Group `values` by their tokens, with digits and letters in separate runs."""
    value_masks = compute_masks(values)
    distinct = list(dict.fromkeys(value_masks))
    text = join_values(distinct).translate(_TOKENS)
    keys = re.sub("a+", LETTERS, re.sub("9+", DIGITS, text)).split(TERMINATOR)[:-1]
    if len(set(keys)) == 1:
        return {keys[0]: values}
    groups: dict[str, list[str]] = {tokens: [] for tokens in keys}
    group_by_mask = dict(zip(distinct, map(groups.__getitem__, keys), strict=True))
    for value, mask in zip(values, value_masks, strict=True):
        group_by_mask[mask].append(value)
    return groups


def group_by_template(values: list[str]) -> dict[str, list[str]]:
    """Group `values` by tokens, and merge the groups of a separator skeleton that has too many."""
    fine = _group_by_tokens(values)
    skeletons: dict[str, list[str]] = {}
    for tokens, skeleton in zip(
        fine, _WORD.sub(MIXED, TERMINATOR.join(fine)).split(TERMINATOR), strict=True
    ):
        skeletons.setdefault(skeleton, []).append(tokens)
    groups: dict[str, list[str]] = {}
    for skeleton, variants in skeletons.items():
        sizes = [len(fine[tokens]) for tokens in variants]
        is_closed = len(sizes) <= 2 or sizes.count(1) <= 0.02 * sum(sizes)
        if is_closed and len(sizes) <= _MAX_VARIANTS and not _are_interleaved(variants):
            groups |= {tokens: fine[tokens] for tokens in variants}
            continue
        words = map(set, zip(*map(_WORD.findall, variants), strict=True))
        runs = (options.pop() if len(options) == 1 else MIXED for options in words)
        template = "".join(next(runs) if token == MIXED else token for token in skeleton)
        groups[template] = [value for tokens in variants for value in fine[tokens]]
    return groups


def _are_interleaved(variants: list[str]) -> bool:
    return len({len(tokens) for tokens in variants if "9a9" in tokens or "a9a" in tokens}) > 2


def build_templates(groups: dict[str, list[str]]) -> list[Template]:
    """Return the templates of `groups`, largest first. A prefix of another is merged into it."""
    templates = [part for item in groups.items() for part in _split_by_length(_parse_group(*item))]
    merged: list[Template] = []
    for template in sorted(templates, key=lambda t: (-len(t.tokens), -t.value_count, t.tokens)):
        longer = next((other for other in merged if _is_prefix(template, other)), None)
        if longer is None:
            merged.append(template)
            continue
        longer.optional_starts.add(len(template.tokens))
        longer.value_count += template.value_count
        for target, texts in zip(longer.fields, template.fields, strict=False):
            target += texts
    return sorted(merged, key=lambda template: (-template.value_count, template.tokens))


@lru_cache(maxsize=512)
def _compile_splitter(tokens: str) -> re.Pattern[str]:
    separators = re.escape("".join(sorted({TERMINATOR, *tokens} - set(RUNS))))
    runs = {DIGITS: "([0-9]+)", LETTERS: f"([^0-9{separators}]+)", MIXED: f"([^{separators}]+)"}
    return re.compile("".join(runs.get(token, ".") for token in tokens) + TERMINATOR, re.DOTALL)


def _parse_group(tokens: str, values: list[str]) -> Template:
    text, run_count = join_values(values), sum(token in RUNS for token in tokens)
    if re.search("9a|a9", tokens):
        texts = _compile_splitter(tokens).split(text)
        columns = (texts[index + 1 :: run_count + 1] for index in range(run_count))
        return Template(tokens, [next(columns) if t in RUNS else [] for t in tokens], len(values))
    for separator in set(tokens) - set(RUNS):
        text = text.replace(separator, TERMINATOR)
    texts, stride = text.split(TERMINATOR)[:-1], len(tokens) - run_count + 1
    fields, offset = [], 0
    for token in tokens:
        fields.append(texts[offset::stride] if token in RUNS else [])
        offset += token not in RUNS
    return Template(tokens, fields, len(values))


def _split_by_length(template: Template) -> Iterator[Template]:
    """Separate `2024-01-31` from `31-01-2024`: a digit run has two non-adjacent lengths."""
    for index, token in enumerate(template.tokens):
        if token != DIGITS or template.value_count < 6:
            continue
        lengths = sorted(template.get_lengths(index))
        if 2 <= len(lengths) <= 3 and lengths[-1] - lengths[-2] > 1:
            is_long = [len(text) == lengths[-1] for text in template.fields[index]]
            if 2 <= sum(is_long) <= template.value_count - 2:
                for selectors in (is_long, [not flag for flag in is_long]):
                    fields = [list(compress(texts, selectors)) for texts in template.fields]
                    yield from _split_by_length(Template(template.tokens, fields, sum(selectors)))
                return
    yield template


def _is_prefix(short: Template, long: Template) -> bool:
    if short.tokens == long.tokens or not long.tokens.startswith(short.tokens):
        return False
    digit_indices = (index for index, token in enumerate(short.tokens) if token == DIGITS)
    return all(short.get_lengths(index) & long.get_lengths(index) for index in digit_indices)
