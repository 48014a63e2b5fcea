"""Buffers frames in an anonymous temporary file, for writers that iterate over them."""

import io
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

import polars as pl

_MAX_MEMORY_BYTES = 32 << 20


class FrameSpool:
    """A sequence of frames that can be iterated repeatedly once it is complete."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._byte_counts: list[int] = []

    def append(self, frame: pl.DataFrame) -> None:
        self._byte_counts.append(self._file.write(frame.write_ipc_stream(None).getvalue()))

    def __iter__(self) -> Iterator[pl.DataFrame]:
        offset = 0
        for byte_count in self._byte_counts:
            self._file.seek(offset)
            offset += byte_count
            yield pl.read_ipc_stream(io.BytesIO(self._file.read(byte_count)))


@contextmanager
def open_spool() -> Iterator[FrameSpool]:
    """Yield an empty spool, which is deleted when the block ends."""
    with tempfile.SpooledTemporaryFile(_MAX_MEMORY_BYTES) as file:
        yield FrameSpool(file)
