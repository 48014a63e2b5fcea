"""Synthesizes variants of a corpus that is too small to show what varies between documents.

The CRF learns only from features that several documents share. The variants keep the wording
around the fillers, and change the fillers, the numbers, and the number of line items.
"""

import random
import re
import string
from collections.abc import Mapping
from dataclasses import replace

from regrain.extraction.corpus import Corpus, Example
from regrain.extraction.tables.columns import Column

_MAX_DOCUMENTS, _MAX_CHARACTERS, _VARIANT_COUNT = 2, 50_000, 7
_RUN = re.compile(r"[A-Za-z]+|[0-9]+|.", re.DOTALL)


def add_variants(corpus: Corpus, columns: Mapping[str, Column]) -> Corpus:
    """Return `corpus`, followed by variants of its examples if it has only one or two."""
    examples, rng = corpus.examples, random.Random(0)
    if len(examples) > _MAX_DOCUMENTS or sum(len(e.text) for e in examples) > _MAX_CHARACTERS:
        return corpus
    variants = [
        _replace_values(_repeat_lines(example, columns, rng), columns, rng)
        for _ in range(_VARIANT_COUNT)
        for example in examples
    ]
    return replace(corpus, examples=(*examples, *variants))


def _repeat_lines(example: Example, columns: Mapping[str, Column], rng: random.Random) -> Example:
    """Repeat some of the lines whose labels all belong to slots with several values."""
    text, labels = example.text, example.labels
    for line in reversed(list(re.finditer(".*\n", text))):
        start, end = line.span()
        inside = [label for label in labels if label[0] < end and start < label[1]]
        is_item = all(
            start <= i and j < end and not columns[slot].is_single for i, j, slot in inside
        )
        if inside and is_item and rng.random() < 0.4:
            text, shift = text[:end] + text[start:], end - start
            later = [(i + shift, j + shift, slot) for i, j, slot in labels if i >= start]
            labels = (*(label for label in labels if label[0] < end), *later)
    return Example(text, labels)


def _replace_values(example: Example, columns: Mapping[str, Column], rng: random.Random) -> Example:
    """Randomize all digits, and the words of text fillers. A filler of several words may grow."""
    is_phrase: dict[int, bool] = {}  # by the offset of each character in a text filler
    for start, end, slot in example.labels:
        if columns[slot].kind == "text":
            filler = example.text[start:end]
            has_spaces, has_digits = " " in filler, bool(re.search("[0-9]", filler))
            if has_spaces or not has_digits:  # a code such as INV-12 keeps its letters
                is_phrase |= dict.fromkeys(range(start, end), has_spaces)
    parts, offsets = [], [0]
    for match in _RUN.finditer(example.text):
        run = match[0]
        if run.isascii() and run.isdigit():
            length = len(run) if len(run) > 3 or rng.random() < 0.7 else rng.randint(1, 3)
            run = "".join(rng.choices(string.digits, k=length)) if len(run) != 4 else run
        elif run.isascii() and run.isalpha() and match.start() in is_phrase:
            word_count = 1 + (is_phrase[match.start()] and rng.random() < 0.25)
            run = " ".join(_generate_word(run, rng) for _ in range(word_count))
        parts.append(run)
        offsets += [offsets[-1] + min(i, len(run)) for i in range(1, len(match[0]))] + [
            offsets[-1] + len(run)
        ]
    labels = [(offsets[start], offsets[end], slot) for start, end, slot in example.labels]
    return Example("".join(parts), tuple(label for label in labels if label[0] < label[1]))


def _generate_word(model: str, rng: random.Random) -> str:
    """Return a random word with the letter case of `model`. Short words are kept."""
    if len(model) < 3:
        return model
    word = "".join(rng.choices(string.ascii_lowercase, k=rng.randint(3, 9)))
    return word.upper() if model.isupper() else word.title() if model[0].isupper() else word
