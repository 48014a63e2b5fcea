"""`regrain classify`: tests words against a saved automaton, and locates each deviation."""

import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict
from functools import lru_cache
from itertools import batched
from typing import Any, cast

import click

from regrain.cli.infer import source_options
from regrain.cli.options import json_option
from regrain.display.console import print_note
from regrain.display.text_formatting import escape_text, format_count
from regrain.errors import InputError
from regrain.inference import Automaton, Deviation
from regrain.inference.formats import open_words
from regrain.inference.formats.source import EventColumns, SampleEntry, WordSource
from regrain.inference.formats.word_file import EMPTY_WORD, WordFile

_END = "‹end›"
_LINES_PER_WRITE = 5_000
_MAX_CACHED_WORDS = 4_096
_MAX_COUNTED_DEVIATIONS = 10_000
_MAX_SHOWN_DEVIATIONS = 5


@click.command("classify")
@click.argument("automaton")
@click.argument("words")
@click.option("--fail-on-reject", is_flag=True, help="Exit with 1 if a word is rejected.")
@source_options
@json_option
def command(
    automaton: str,
    words: str,
    fail_on_reject: bool,
    format: str | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Say which words a saved automaton accepts, and where the others deviate.

    AUTOMATON is what `regrain infer --output FILE.json` wrote. WORDS is in any format that `infer`
    reads, or - for standard input. Each line has accept or reject, the word, and for a rejection
    the step, the symbol found and the symbols expected. An event log adds the case.
    """
    dfa = Automaton.load(automaton)
    columns = EventColumns(*map(options.pop, EventColumns._fields))
    source = open_words(words, format, columns, cast(Any, options))
    if isinstance(source, WordFile) and not any(map(str.isspace, dfa.vocabulary)):
        source.lines = (line.strip(" \t") for line in source.lines)
    summary = _Summary(dfa, source)
    for lines in batched(
        _classify_words(dfa, source, summary, as_json), _LINES_PER_WRITE, strict=False
    ):
        click.echo("\n".join(lines))
    for note in *source.notes, *summary.iter_lines():
        print_note(note)
    if fail_on_reject and summary.rejected_count:
        raise click.exceptions.Exit(1)


def _classify_words(
    dfa: Automaton, source: WordSource, summary: _Summary, as_json: bool
) -> Iterator[str]:
    """Yield the output line of each word of `source`, and add it to `summary`."""

    @lru_cache(_MAX_CACHED_WORDS)
    def classify_word(word: tuple[str, ...]) -> tuple[Deviation | None, str]:
        deviation = None if dfa.accepts(word) else dfa.find_deviation(word)
        return deviation, "" if as_json else _format_fields(dfa, word, deviation)

    for entry in source.iter_entries(dfa.separator):
        if source.format == "rules" and ... in entry.word:
            raise InputError(f"{source.name}, {entry.location}: a word cannot contain `...`.")
        word = cast(tuple[str, ...], entry.word)
        deviation, fields = classify_word(word)
        summary.add_result(entry, deviation)
        if as_json:
            text = dfa.separator.join(word)
            json_word = word if dfa.separator or len(text) != len(word) else text
            record: dict[str, object] = {
                "line": entry.line,
                "word": json_word,
                "accept": not deviation,
            }
            if deviation:
                record["deviation"] = asdict(deviation)
            yield json.dumps(record if entry.case is None else record | {"case": entry.case})
        elif entry.case is None:
            yield fields
        else:
            yield fields + "\t" * (1 if deviation else 4) + escape_text(entry.case)


def _format_fields(dfa: Automaton, word: tuple[str, ...], deviation: Deviation | None) -> str:
    text = escape_text(dfa.separator.join(word)) or EMPTY_WORD
    if deviation is None:
        return f"accept\t{text}"
    expected = (dfa.separator or " ").join(
        [*deviation.expected_symbols, *[_END] * deviation.can_end]
    )
    found = escape_text(deviation.symbol or _END)
    return f"reject\t{text}\t{deviation.index + 1}\t{found}\t{escape_text(expected)}"


class _Summary:
    """Counts of the results, in bounded memory."""

    def __init__(self, dfa: Automaton, source: WordSource) -> None:
        self._vocabulary, self._is_rules = dfa.vocabulary, source.format == "rules"
        self._word_count = self._label_count = self._agreement_count = self._unknown_count = 0
        self._first_unknown = ""
        self._deviation_counts: Counter[object] = Counter()
        self._examples: dict[object, str] = {}
        self.rejected_count = 0

    def add_result(self, entry: SampleEntry, deviation: Deviation | None) -> None:
        label = entry.accepted is None if self._is_rules else entry.accepted
        self._word_count += 1
        self._label_count += label is not None
        self._agreement_count += label == (deviation is None)
        if deviation is None:
            return
        self.rejected_count += 1
        if unknown := [str(symbol) for symbol in entry.word if symbol not in self._vocabulary]:
            self._unknown_count += 1
            self._first_unknown = self._first_unknown or f"{unknown[0][:40]!r} in {entry.location}"
        key = deviation.symbol, deviation.expected_symbols, deviation.can_end
        if key not in self._examples and len(self._examples) < _MAX_COUNTED_DEVIATIONS:
            self._examples[key] = f"{deviation.describe()} (first in {entry.location})"
        if key in self._examples:
            self._deviation_counts[key] += 1

    def iter_lines(self) -> Iterator[str]:
        accepted_count = self._word_count - self.rejected_count
        line = f"Accepted {accepted_count:,} of {format_count(self._word_count, 'word')}."
        if self._label_count:
            labels = format_count(self._label_count, "label")
            line += f" Agrees with {self._agreement_count:,} of {labels}."
        if self._unknown_count:
            line += (
                f" Rejected {self._unknown_count:,} for a symbol that the automaton lacks, "
                f"such as {self._first_unknown}."
            )
        yield line
        if self._deviation_counts:
            yield "Most frequent deviations:"
        for key, count in self._deviation_counts.most_common(_MAX_SHOWN_DEVIATIONS):
            yield f"{count:>7,}  {self._examples[key]}"
