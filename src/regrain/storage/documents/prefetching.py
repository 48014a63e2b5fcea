"""Reads the next files of a sequence on other threads, so that Tesseract runs on all cores."""

import os
from collections.abc import Iterator, Sequence
lazy from concurrent.futures import ThreadPoolExecutor

from regrain.errors import InputError
from regrain.storage.documents.file_text import has_document_extension, read_document_text
from regrain.storage.text_files import AnyPath


def iter_document_texts(
    paths: Sequence[AnyPath], encoding: str | None = None
) -> Iterator[str | InputError]:
    """Yield the text or the error of each of `paths`, in order. See `read_document_text`."""

    def read_file(path: AnyPath) -> str | InputError:
        try:
            return read_document_text(path, encoding)
        except InputError as error:
            return error

    if not any(map(has_document_extension, paths)):  # a thread costs more than a text file
        yield from map(read_file, paths)
        return
    thread_count = os.process_cpu_count() or 1
    with ThreadPoolExecutor(thread_count) as executor:
        yield from executor.map(read_file, paths, buffersize=2 * thread_count)
