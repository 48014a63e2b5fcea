"""The documents of a lesson. Their texts are read once, into a temporary file."""

import json
import os
import tempfile
import weakref
from collections.abc import Collection, Iterator, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from regrain.display.text_formatting import format_count
from regrain.errors import InputError
from regrain.extraction.teaching.active_learning import MAX_CANDIDATES
from regrain.extraction.teaching.label_records import hash_text
from regrain.progress import Progress
from regrain.storage.documents import Document, DocumentReader, is_table
from regrain.storage.text_files import AnyPath

_MAX_TEXT_LENGTH = 200_000  # characters
_MAX_ERROR_NOTES = 3


class DocumentPool:
    def __init__(self, sources: Sequence[AnyPath], **read_options: Any) -> None:
        self._errors: dict[str, None] = {}
        self._open = partial(DocumentReader, sources, on_error=self._record_error, **read_options)
        self.source = self._open()
        self._is_pipe = any(s == "-" or Path(s).is_fifo() for s in sources if not is_table(s))
        self._buffered: list[Document] | None = None
        self._spool = tempfile.TemporaryFile()  # noqa: SIM115 (closed by the finalizer)
        weakref.finalize(self, self._spool.close)
        self._spool_offsets: list[int] = []
        self.offsets: dict[str, int] = {}
        """The spool offset of each distinct text, sorted by key: a reproducible random order."""

    @property
    def notes(self) -> list[str]:
        """Messages about the excluded documents."""
        notes = [f"Left out: {error}" for error in islice(self._errors, _MAX_ERROR_NOTES)]
        if omitted_count := len(self._errors) - len(notes):
            notes.append(f"And {format_count(omitted_count, 'more error')}.")
        return [*self.source.notes, *notes]

    def load_documents(self, progress: Progress) -> None:
        """Read and index every document, reporting to `progress`. Call this once."""
        self._buffered = list(self.source) if self._is_pipe else None
        documents = self.source if self._buffered is None else self._buffered
        offsets: dict[str, int] = {}
        for index, (name, text, _) in enumerate(documents):
            if index % 256 == 0 or not self.source.columns:  # one scan may take seconds
                progress("Reading", index, None)
            self._spool_offsets.append(offset := self._spool.seek(0, os.SEEK_END))
            self._spool.write(json.dumps([name, text]).encode() + b"\n")
            if len(text) > _MAX_TEXT_LENGTH:
                limit = f"{_MAX_TEXT_LENGTH:,} characters"
                self._record_error(f"{name} has over {limit}. Split it, or add --lines.")
            elif text.strip():
                offsets.setdefault(hash_text(text), offset)
        if not offsets:
            raise InputError(next(reversed(self._errors), "No document contains text."))
        self.offsets = dict(sorted(offsets.items()))

    def read_document(self, key: str) -> Document:
        """Return the name and text of the document `key`."""
        return self._read_spool(self.offsets[key])

    def iter_documents(self) -> Iterator[Document]:
        """Iterate over all documents in input order. A table is reread, for its other columns."""
        if self.source.columns:
            return iter(self._buffered or self._open())
        return map(self._read_spool, self._spool_offsets)

    def get_candidate_keys(self, used_keys: Collection[str]) -> list[str]:
        """Return the first `MAX_CANDIDATES` keys that are not in `used_keys`."""
        return list(islice((key for key in self.offsets if key not in used_keys), MAX_CANDIDATES))

    def _read_spool(self, offset: int) -> Document:
        self._spool.seek(offset)
        return Document(*json.loads(self._spool.readline()))

    def _record_error(self, error: object) -> None:
        self._errors[str(error)] = None
