"""Reads a sample from word files or an event log, and symbol classes from a file."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, Unpack
lazy import tomllib

from regrain.display.text_formatting import format_count
from regrain.errors import InputError
from regrain.inference.formats import open_words
from regrain.inference.formats.separators import (
    choose_separator,
    describe_separator,
    detect_separator,
)
from regrain.inference.formats.source import EventColumns, SampleEntry, WordSource
from regrain.inference.formats.word_file import EMPTY_WORD, WordFile
from regrain.inference.productions import parse_productions
from regrain.inference.sample import Classes, Sample, build_sample, normalize_classes
from regrain.storage.sources.read_options import ReadOptions
from regrain.storage.text_files import AnyPath, get_display_name, read_text

_LABEL_HINTS = {
    "abbadingo": "Start it with 1 or 0.",
    "jsonl": 'Give it "accept": true or "accept": false.',
}


def read_sample(
    path: Any,
    reject: Any = None,
    *,
    classes: Classes | None = None,
    format: str | None = None,
    separator: str | None = None,
    head: str | None = None,
    case: str | None = None,
    activity: str | None = None,
    time: str | None = None,
    time_format: str | None = None,
    allow_conflicts: bool = False,
    **options: Unpack[ReadOptions],
) -> Sample:
    """Read a sample for `infer`.

    Args:
        path: a file of words, an XES log, or an event table from any source that `profile` reads.
        reject: a second such source, whose words are rejected.
        classes: as for `infer`.
        format: one of `FORMATS`; detected if None.
        separator: the text between symbols; detected if None.
        head: selects the productions of one name.
        case: the column that identifies an event's case; detected by its name if None.
        activity: the column of symbols; detected likewise.
        time: the column that orders the events of a case; detected likewise, or else row order.
        time_format: the strptime format of `time`; detected if None.
        allow_conflicts: whether a word may have both labels, for the tolerant method.
        options: `encoding`, and the other options for reading a table.
    """
    if isinstance(path, str) and isinstance(reject, str) and path == reject == "-":
        raise InputError("`path` and `reject` cannot both be standard input ('-').")
    columns = EventColumns(case, activity, time, time_format)
    files = [open_words(p, format, columns, options) for p in (path, reject) if p is not None]
    word_files = [file for file in files if isinstance(file, WordFile)]
    for word_file in word_files:
        word_file.lines = list(word_file.lines)
    notes = [note for file in word_files for note in _describe_blank_lines(file)]
    if separator is None and any(file.format == "lines" for file in files):
        for word_file in word_files:
            word_file.lines = [line.strip(" \t") for line in word_file.lines]
        separator = detect_separator(word_files)
        notes += describe_separator(separator, word_files[0])
    parsed = [list(file.iter_entries(separator or "")) for file in files]
    notes += dict.fromkeys(note for file in files for note in file.notes)
    if separator is None and len(word_files) < len(files):
        words = {entry.word for entries in parsed for entry in entries}
        separator = choose_separator({str(symbol) for symbol in set().union(*words)})
    head = _select_head(files[0].name, {e.head for group in parsed for e in group} - {""}, head)
    _validate_labels(files[0], parsed[0], has_reject_file=reject is not None)
    if reject is not None:
        _validate_rejected(files[1], parsed[1])
    by_label: dict[bool, list[tuple[WordSource, SampleEntry]]] = {True: [], False: []}
    for file, entries, is_sample in zip(files, parsed, (True, False), strict=False):
        for entry in entries:
            if entry.head in ("", head):
                by_label[is_sample and entry.accepted is not False].append((file, entry))
    if not by_label[True] and not by_label[False]:
        raise InputError(f"{files[0].name} has no words or events. Write one on each line.")

    def locate(accepted: bool, index: int) -> str:
        file, entry = by_label[accepted][index]
        return f"{file.name}, {entry.location}"

    accepted, rejected = ([entry.word for _, entry in group] for group in by_label.values())
    sample = build_sample(accepted, rejected, classes, separator, locate, allow_conflicts)
    paths = tuple(path for file in files for path in file.paths)
    return replace(sample, name=head or sample.name, notes=tuple(notes), paths=paths)


def read_classes(path: AnyPath, encoding: str | None = None) -> dict[str, str]:
    """Read symbol classes from `path`: productions (`City <- Lyon, Paris`), JSON or TOML."""
    name, text = get_display_name(path), read_text(path, encoding)
    example = "Write a class as `City <- Lyon, Paris`."
    if not text.strip():
        raise InputError(f"{name} has no classes. {example}")
    try:
        if text.lstrip().startswith("{"):
            return normalize_classes(json.loads(text))
        if name.lower().endswith(".toml"):
            return normalize_classes(tomllib.loads(text))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{name}: {error}") from None
    symbol_classes: dict[str, str] = {}
    for line, head, body, accepted in parse_productions(text.splitlines(), name, example):
        for symbol in body:
            if not accepted or not isinstance(symbol, str):
                raise InputError(f"{name}, line {line}: a class has no `not` or `...`. {example}")
            if symbol_classes.setdefault(symbol, head) != head:
                raise InputError(
                    f"{name}, line {line}: {symbol!r} is already in the class "
                    f"{symbol_classes[symbol]!r}. Keep it in one."
                )
    return symbol_classes


def _describe_blank_lines(file: WordFile) -> Iterator[str]:
    if file.format == "lines" and (blank_count := sum(not line.strip() for line in file.lines)):
        skipped = format_count(blank_count, "blank line")
        yield f"{file.name}: skipped {skipped}. Write the empty word as {EMPTY_WORD}."


def _validate_labels(file: WordSource, entries: list[SampleEntry], has_reject_file: bool) -> None:
    unlabelled = [entry for entry in entries if entry.accepted is None]
    # Without a reject file, a misspelled label key would make every record accepted.
    needs_labels = file.format == "abbadingo" or (
        file.format == "jsonl" and (not has_reject_file or len(unlabelled) < len(entries))
    )
    if unlabelled and needs_labels:
        hint = _LABEL_HINTS[file.format]
        raise InputError(f"{file.name}, line {unlabelled[0].line} has no label. {hint}")


def _validate_rejected(file: WordSource, entries: Sequence[SampleEntry]) -> None:
    for entry in entries:
        if entry.accepted:
            raise InputError(
                f"{file.name}, line {entry.line} is marked accepted, in the file of rejected "
                "words. Move it, or give this file as the sample."
            )


def _select_head(name: str, heads: set[str], head: str | None) -> str | None:
    choices = ", ".join(map(repr, sorted(heads)[:10]))
    if head is None and len(heads) > 1:
        raise InputError(f"{name}: there are rules for {choices}. Choose one with --head.")
    if head is not None and heads and head not in heads:
        raise InputError(f"{name} has no rule for {head!r}. Give --head one of {choices}.")
    return head or min(heads, default=None)
