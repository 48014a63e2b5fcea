"""Text files of words: one word per line, Abbadingo, PAutomaC, JSON Lines and productions."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice

from regrain.errors import InputError
from regrain.inference.formats.source import SampleEntry, WordSource
from regrain.inference.productions import is_blank_or_comment, is_production, parse_productions
from regrain.inference.sample import split_word
from regrain.storage.json_records import iter_json_lines

EMPTY_WORD = "ε"
DETECTION_LINE_COUNT = 100

_COUNTS_HEADER = re.compile(r"\s*([0-9]{1,18})\s+[0-9]+\s*")
_ABBADINGO_LABELS = {"1": True, "0": False, "-1": None}
_XES_START = re.compile(r"\s*<(\?xml\s|!--|!DOCTYPE\s|(\w+:)?log[\s>])")


@dataclass
class WordFile(WordSource):
    name: str
    format: str
    lines: Iterable[str]

    def iter_entries(self, separator: str) -> Iterator[SampleEntry]:
        if self.format == "rules":
            for number, head, body, accepted in parse_productions(self.lines, self.name):
                yield SampleEntry(number, body, None if accepted else False, head)
        elif self.format == "jsonl":
            yield from self._parse_json_lines(separator)
        elif self.format == "lines":
            for number, line in self._iter_nonblank_lines():
                is_empty = line.strip() == EMPTY_WORD
                yield SampleEntry(number, () if is_empty else split_word(line, separator), None)
        else:
            yield from self._parse_counted_words(has_labels=self.format == "abbadingo")

    def _iter_nonblank_lines(self) -> Iterator[tuple[int, str]]:
        return ((number, line) for number, line in enumerate(self.lines, 1) if line.strip())

    def _parse_counted_words(self, has_labels: bool) -> Iterator[SampleEntry]:
        """Parse Abbadingo, or PAutomaC, which is the same without labels."""
        kind = "an Abbadingo" if has_labels else "a PAutomaC"
        lines = self._iter_nonblank_lines()
        number, first = next(lines, (1, ""))
        header = _COUNTS_HEADER.fullmatch(first)
        if not header:
            expected = f"{kind} header with the word count and the symbol count"
            raise InputError(f"{self.name}, line {number}: expected {expected}.")
        interned: dict[str, str] = {}
        word_count = 0
        for row, line in lines:
            fields = line.split()
            if not _is_counted_row(fields, has_labels):
                raise InputError(
                    f"{self.name}, line {row}: {line[:40]!r} is not "
                    f"{'a label (1 or 0), ' * has_labels}a length and that many symbols. "
                    f"If this is not {kind} file, give --format lines."
                )
            symbols = fields[1 + has_labels :]
            word = tuple(map(interned.setdefault, symbols, symbols, strict=True))
            yield SampleEntry(row, word, _ABBADINGO_LABELS[fields[0]] if has_labels else None)
            word_count += 1
        if int(header[1]) != word_count:
            raise InputError(
                f"{self.name}, line {number}: the header declares {header[1]} words, but "
                f"{word_count} follow. The header is wrong or the file is truncated."
            )

    def _parse_json_lines(self, separator: str) -> Iterator[SampleEntry]:
        lines = iter(self.lines)
        first_lines = list(islice(lines, DETECTION_LINE_COUNT))
        if re.match(r"\s*\[\s*\{", "".join(first_lines)):
            raise InputError(
                f"{self.name} is one JSON list, not a record on each line. "
                "`jq -c '.[]' FILE` turns it into that."
            )
        for number, _, record in iter_json_lines(chain(first_lines, lines), self.name):
            yield self._parse_record(number, record, separator)

    def _parse_record(self, number: int, record: object, separator: str) -> SampleEntry:
        location = f"{self.name}, line {number}"
        hint = 'Write {"word": "abb", "accept": true}, or give the word as ["open", "close"].'
        fields = record if isinstance(record, dict) else {"word": record}
        word, label = fields.get("word"), fields.get("accept", fields.get("label"))
        if isinstance(word, str):
            word = list(split_word(word, separator))
        if not (isinstance(word, list) and all(isinstance(s, str) and s for s in word)):
            raise InputError(f"{location} has no `word` of type str or list[str]. {hint}")
        if label not in (True, False, None):
            raise InputError(f"{location}: the label {label!r} is not true or false. {hint}")
        return SampleEntry(number, tuple(word), None if label is None else bool(label))


def detect_format(extension: str, lines: Sequence[str]) -> str:
    """Return the format of a text file from its `extension` and its first `lines`."""
    if extension in (".csv", ".tsv") and any(re.search("[,;\t|]", line) for line in lines):
        return "events"
    if extension in (".json", ".jsonl", ".ndjson"):
        return "jsonl"
    if extension in (".rules", ".abbadingo", ".pautomac", ".xes"):
        return extension[1:]
    if _XES_START.match("".join(lines[:5])) and re.search(r"<(\w+:)?log[\s>]", "".join(lines)):
        return "xes"
    first, *rest = [line for line in lines if not is_blank_or_comment(line)][:20] or [""]
    if any(re.search(r'"word"\s*:', line) for line in (first, *rest)):
        return "jsonl"
    if is_production(first) or 2 * sum(map(is_production, rest)) >= max(len(rest), 1):
        return "rules"
    labelled_count, unlabelled_count = (
        sum(_is_counted_row(line.split(), has_labels) for line in rest)
        for has_labels in (True, False)
    )
    has_header, majority = _COUNTS_HEADER.fullmatch(first), max(len(rest), 1) / 2
    if has_header and unlabelled_count > max(majority, labelled_count):
        return "pautomac"
    if labelled_count >= majority and (has_header or labelled_count >= 8):
        return "abbadingo"
    return "lines"


def _is_counted_row(fields: list[str], has_labels: bool) -> bool:
    """Return whether `fields` are a label if `has_labels`, a length, and that many symbols."""
    if has_labels:
        return (
            len(fields) > 1 and fields[0] in _ABBADINGO_LABELS and fields[1] == str(len(fields) - 2)
        )
    return fields[0] == str(len(fields) - 1)
