"""`regrain extract`: fills the slots of documents, and prints them or writes a table."""

import json
import os
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, nullcontext
from dataclasses import dataclass
from typing import Any

import click

from regrain.cli.options import database_output_options, document_options, json_option
from regrain.display.console import print_note, show_progress
from regrain.display.text_formatting import escape_text, format_count
from regrain.errors import InputError
from regrain.progress import ignore_progress
from regrain.storage.text_files import AnyPath, is_url
lazy from regrain.cli.output_validation import resolve_database_target
lazy from regrain.display.extraction_summary import print_views
lazy from regrain.extraction import Extractor, output_tables
lazy from regrain.extraction.output_tables import ExtractionResult, OutputTable
lazy from regrain.extraction.tables.frames import get_frame_types
lazy from regrain.storage.documents import Document, DocumentReader
lazy from regrain.storage.output_group import commit_together
lazy from regrain.storage.table_writer import open_table_writer

_MAX_BATCH_DOCUMENTS, _MAX_BATCH_CHARACTERS = 2_000, 4_000_000


@click.command("extract")
@click.argument("model")
@click.argument("sources", metavar="DOCUMENTS...", nargs=-1, required=True)
@click.option(
    "--output",
    "-o",
    metavar="FILE|URL",
    help="Write a table: .csv, .tsv, .xlsx, .jsonl, .parquet, a database, or - for CSV.",
)
@click.option("--line-items", metavar="FILE", help="Also write a table with one row a line item.")
@click.option(
    "--low-confidence", metavar="FILE", help="Write the rows to check here, instead of to --output."
)
@click.option(
    "--min-confidence",
    type=click.FloatRange(0, 1),
    default=0.9,
    show_default=True,
    help="The threshold of --low-confidence.",
)
@click.option("--long", is_flag=True, help="One row a filler, with offsets and confidence.")
@click.option("--explain", is_flag=True, help="Say why each filler was chosen.")
@database_output_options
@json_option
@document_options
def command(
    model: str,
    sources: tuple[str, ...],
    output: str | None,
    line_items: str | None,
    low_confidence: str | None,
    min_confidence: float,
    long: bool,
    explain: bool,
    output_table: str | None,
    append: bool,
    replace: bool,
    as_json: bool,
    **read_args: Any,
) -> None:
    """Fill the slots of documents with a model from `regrain train`.

    DOCUMENTS are text, PDF, Word, HTML, e-mail or image files, directories of them, - for standard
    input, JSON Lines, or a table or database with a column of texts. Exits with 1 if some of them
    could not be read.
    """
    output = output or ("-" if long else None)
    if output and as_json:
        raise InputError("--json cannot be combined with --output or --long.")
    if output and explain and not long:
        raise InputError("--explain with --output requires --long.")
    side_outputs = {"--line-items": line_items, "--low-confidence": low_confidence}
    for option, path in side_outputs.items():
        if path and (path == "-" or is_url(path)):
            raise InputError(f"{option} must be a file, such as rows.csv.")
    paths = [os.path.realpath(path) for path in (output, *side_outputs.values()) if path]
    if len(set(paths)) < len(paths):
        raise InputError("--output, --line-items and --low-confidence must be different files.")
    target = resolve_database_target(output, output_table, append, replace, sources, read_args)
    extractor, counter = Extractor.load(model), _DocumentCounter()

    prints_to_terminal = output in (None, "-") and sys.stdout.isatty()
    with nullcontext(ignore_progress) if prints_to_terminal else show_progress() as progress:
        documents = DocumentReader(
            sources, on_error=counter.record_error, progress=progress, **read_args
        )
        results = output_tables.extract_documents(
            extractor, counter.count_documents(documents), explain
        )
        inputs, columns = [model, *documents.paths], documents.columns
        key_columns = {n: t for n, t in columns.items() if n not in documents.text_columns}
        types = get_frame_types(extractor.column_types, extractor.columns)
        document_table = output_tables.define_document_table(types, columns)

        def is_set_aside(result: ExtractionResult) -> bool:
            return bool(low_confidence) and result.row.confidence < min_confidence

        outputs = []
        if output:
            table = (
                output_tables.define_span_table(key_columns, explain) if long else document_table
            )
            outputs.append(_Output(output, table, lambda r: not is_set_aside(r), options=target))
        if line_items:
            table = output_tables.define_line_item_table(extractor, key_columns)
            outputs.append(_Output(line_items, table, description="the line items of {}"))
        if low_confidence:
            description = f"{{}} with a confidence below {min_confidence:g}"
            outputs.append(_Output(low_confidence, document_table, is_set_aside, description))
        with commit_together(), ExitStack() as writers:
            for destination in outputs:
                destination.open_writer(writers, inputs)
            written = _write_results(results, outputs)
            if output is None:
                _print_results(written if outputs else results, as_json)
            else:
                deque(written, maxlen=0)

    for destination in outputs:
        if destination.path != "-":
            click.echo(escape_text(destination.format_summary()), err=output in (None, "-"))
    if counter.failed_count:
        print_note(f"{format_count(counter.failed_count, 'document')} could not be read.")
        sys.exit(1)


@dataclass
class _Output:
    """A destination that receives the rows of the results for which `accepts` is true."""

    path: str
    table: OutputTable
    accepts: Callable[[ExtractionResult], bool] = lambda _: True
    description: str = "the fields of {}"
    options: Mapping[str, Any] = frozendict()  # for a database
    document_count: int = 0

    def open_writer(self, stack: ExitStack, inputs: Sequence[AnyPath]) -> None:
        self._write_frame = stack.enter_context(
            open_table_writer(self.path, inputs, **self.options)
        )

    def write_results(self, results: Sequence[ExtractionResult]) -> None:
        accepted = list(filter(self.accepts, results))
        self.document_count += len(accepted)
        for frame in self.table.iter_frames(accepted):
            self._write_frame(frame)

    def format_summary(self) -> str:
        content = self.description.format(format_count(self.document_count, "document"))
        destination = f"the table {self.options['table']}" if self.options else self.path
        return f"Wrote {content} to {destination}."


def _write_results(
    results: Iterable[ExtractionResult], outputs: Sequence[_Output]
) -> Iterator[ExtractionResult]:
    """Yield each of `results` after writing its batch to `outputs`."""
    for batch in _iter_batches(results):
        for output in outputs:
            output.write_results(batch)
        yield from batch


def _iter_batches(results: Iterable[ExtractionResult]) -> Iterator[list[ExtractionResult]]:
    batch, character_count = [], 0
    for result in results:
        batch.append(result)
        character_count += len(result.document.text)
        if len(batch) == _MAX_BATCH_DOCUMENTS or character_count >= _MAX_BATCH_CHARACTERS:
            yield batch
            batch, character_count = [], 0
    if batch:
        yield batch


class _DocumentCounter:
    """Counts documents and errors. The last error is deferred, and raised if nothing is read."""

    def __init__(self) -> None:
        self.read_count = self.failed_count = 0
        self._pending_error: InputError | None = None

    def record_error(self, error: InputError) -> None:
        self._flush_error()
        self._pending_error, self.failed_count = error, self.failed_count + 1

    def _flush_error(self) -> None:
        if self._pending_error:
            print_note(f"Skipped: {self._pending_error}")
            self._pending_error = None

    def count_documents(self, documents: DocumentReader) -> Iterator[Document]:
        for note in documents.notes:
            print_note(note)
        for document in documents:
            self._flush_error()
            self.read_count += 1
            yield document
        if not self.read_count:
            raise self._pending_error or InputError("DOCUMENTS contains no text documents.")
        self._flush_error()


def _print_results(results: Iterable[ExtractionResult], as_json: bool) -> None:
    if not as_json:
        print_views(spans.to_view(document.name) for document, spans, _ in results)
        return
    for document, spans, row in results:
        records = [span._asdict() for span in spans]
        for record, reasons in zip(records, spans.reasons, strict=False):
            record["reasons"] = [reason._asdict() for reason in reasons]
        diagnostics = {"unusual": spans.unusual, "uncertainty": spans.uncertainty}
        fields = {"fields": row.values, "confidence": row.confidence}
        line = {"document": document.name, "spans": records, **fields, **diagnostics}
        print(json.dumps(line, default=str))
