"""Decodes and decompresses text files and standard input.

Decoding is strict and never normalises, so text can be written back byte for byte. Every command
imports this module at start-up.
"""

import codecs
import os
import re
import sys
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import IO

from regrain.errors import InputError
from regrain.progress import Progress, ignore_progress
from regrain.storage import compression, encoding_detection

AnyPath = str | os.PathLike[str]

CHUNK_BYTES = 8 << 20
MAX_ROW_BYTES = 256 << 20
BYTE_ORDER_MARK = codecs.BOM_UTF8


def is_url(source: object) -> bool:
    """Also match malformed URLs and connection strings, so no file error prints a password."""
    if not isinstance(source, str) or os.path.lexists(source):
        return False
    url = r"""\A[\s'"]*\w[\w+:.-]+:(/|.*@)"""
    return bool(re.search(url + r"|(\A|[\s;&?])(password|pwd)\s*=", source, re.IGNORECASE))


def get_display_name(path: AnyPath) -> str:
    """Return the name of `path` for use in messages."""
    return "standard input" if path == "-" else os.fspath(path)


@contextmanager
def open_bytes(path: AnyPath) -> Iterator[IO[bytes]]:
    """Open `path`, or standard input for "-". An OSError on opening becomes an InputError."""
    if path == "-":
        yield sys.stdin.buffer
        return
    if is_url(path):
        raise InputError("Expected a file path, got a URL.")
    try:
        file = open(path, "rb")  # noqa: PTH123, SIM115 (pathlib is slow to import)
    except FileNotFoundError:
        raise InputError(f"{path}: no such file. Check the path.") from None
    except IsADirectoryError:
        raise InputError(f"{path} is a directory. Name a file or a glob such as *.csv.") from None
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    with file:
        yield file


class TextFile:
    """A text file, transcoded to UTF-8 chunks. `encoding` is None until it is detected."""

    def __init__(self, path: AnyPath, encoding: str | None = None, name: str = "") -> None:
        self.path = path
        self.name = name or get_display_name(path)
        self.encoding = None if encoding is None else _normalize_encoding(encoding)
        self.has_byte_order_mark = False
        self._is_expansion_verified = False
        self._sample_characters: list[str] = []  # by which the user can verify a guessed encoding

    @property
    def notes(self) -> list[str]:
        if self.encoding in (None, "utf-8"):
            return []
        characters = ", ".join(map(repr, self._sample_characters))
        example = f", with characters such as {characters}" if characters else ""
        return [f"The text is read as {self.encoding}{example} (--encoding changes that)."]

    def iter_chunks(self, progress: Progress = ignore_progress) -> Iterator[bytes]:
        """Yield the text without its byte order mark, split at character boundaries."""
        decoder, line_bytes = None, 0
        for index, chunk in enumerate(self._iter_raw_chunks(progress)):
            line_bytes = 0 if b"\n" in chunk or b"\r" in chunk else line_bytes + len(chunk)
            if line_bytes >= MAX_ROW_BYTES:
                location, limit = self._locate_line(index), MAX_ROW_BYTES >> 20
                raise InputError(f"{location} exceeds {limit} MB. Put each row on a separate line.")
            if self.encoding is None and (
                not chunk.isascii()
                or (index == 0 and encoding_detection.has_non_ascii_signature(chunk))
            ):
                self.encoding = self._detect_encoding(chunk)
            if self.encoding in ("utf-16", "utf-32"):  # rewriting must keep the byte order
                is_big_endian = chunk.startswith((codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE))
                self.encoding += "-be" if is_big_endian else "-le"
            if self.encoding is not None:
                decoder = decoder or codecs.getincrementaldecoder(self.encoding)()
                try:
                    text = decoder.decode(chunk, final=not chunk)
                except UnicodeDecodeError as error:
                    location = self._locate_line(index, error.object[: error.start])
                    raise InputError(
                        f"{location}: byte 0x{error.object[error.start]:02X} is not "
                        f"{self.encoding} text. Correct it, or set --encoding if the whole file "
                        "has another encoding."
                    ) from None
                chunk = text.encode()
            if index == 0 and chunk.startswith(BYTE_ORDER_MARK):
                self.has_byte_order_mark = True
                chunk = chunk.removeprefix(BYTE_ORDER_MARK)
            if chunk:
                yield chunk

    def iter_lines(self, progress: Progress = ignore_progress) -> Iterator[str]:
        """Yield each line with its line ending."""
        return map(bytes.decode, split_lines(self.iter_chunks(progress)))

    def write_encoded(self, chunks: Iterable[bytes], output: IO[bytes]) -> None:
        """Write the UTF-8 `iter_chunks` to `output` in this file's encoding."""
        encoder = codecs.getincrementalencoder(self.encoding or "utf-8")()
        if self.has_byte_order_mark:
            output.write(encoder.encode("\ufeff"))
        for chunk in chunks:
            try:
                output.write(encoder.encode(chunk.decode()))
            except UnicodeEncodeError as error:
                raise InputError(
                    f"{self.name}: a repair needs {error.object[error.start]!r}, which the file's "
                    f"encoding ({self.encoding}) lacks. Save the file as UTF-8 first."
                ) from None
        output.write(encoder.encode("", final=True))

    def _iter_raw_chunks(self, progress: Progress) -> Iterator[bytes]:
        """Yield decompressed bytes, split at line ends where possible, then an empty chunk."""
        with (
            open_bytes(self.path) as file,
            compression.open_decompressed(file, self.name) as source,
        ):
            size = os.fstat(file.fileno()).st_size if self.path != "-" else 0
            is_compressed = source is not file and file.seekable()
            offset = overcompressed_bytes = 0
            while chunk := _read_chunk(source, can_seek=size > CHUNK_BYTES and source is file):
                if is_compressed:
                    compressed_bytes, offset = file.tell() - offset, file.tell()
                    if len(chunk) > compressed_bytes * compression.MAX_EXPANSION_RATIO:
                        overcompressed_bytes += len(chunk)
                        self._verify_expansion(overcompressed_bytes)
                yield chunk
                if size > CHUNK_BYTES // 8:
                    progress(f"Reading {self.name}", file.tell(), size)
        yield b""

    def _verify_expansion(self, overcompressed_bytes: int) -> None:
        """Decompress the whole file once ahead, so that a bomb is refused before it is parsed."""
        if overcompressed_bytes > compression.MAX_OVERCOMPRESSED_BYTES:
            raise compression.build_expansion_error(self.name)
        if not self._is_expansion_verified and self.path != "-":
            self._is_expansion_verified = True
            deque(self._iter_raw_chunks(ignore_progress), maxlen=0)

    def _detect_encoding(self, data: bytes) -> str:
        if (encoding := encoding_detection.detect_encoding(data)) is None:
            raise InputError(f"{self.name} is binary. Save it as CSV or text, or set --encoding.")
        if not encoding.startswith("utf"):
            text = data.decode(encoding, "ignore")
            self._sample_characters = encoding_detection.list_common_characters(text)
        return _normalize_encoding(encoding)

    def _locate_line(self, chunk_index: int, prefix: bytes = b"") -> str:
        """Return the file name and line number at the end of a chunk's `prefix`."""
        line = 1 + prefix.count(b"\n")
        if chunk_index and self.path != "-":
            preceding = zip(
                range(chunk_index), self._iter_raw_chunks(ignore_progress), strict=False
            )
            line += sum(chunk.count(b"\n") for _, chunk in preceding)
        return f"{self.name}, line {line}"


def _read_chunk(file: IO[bytes], can_seek: bool) -> bytes:
    if not can_seek:
        return (chunk := file.read(CHUNK_BYTES)) and chunk + file.readline(CHUNK_BYTES)
    start = file.tell()  # seeking to the line end first avoids copying the chunk
    file.seek(start + CHUNK_BYTES)
    tail = file.readline(CHUNK_BYTES)
    file.seek(start)
    return file.read(CHUNK_BYTES + len(tail))


def _normalize_encoding(encoding: str) -> str:
    try:
        "".encode(encoding)  # also rejects binary codecs such as hex
    except LookupError:
        raise InputError(f"--encoding {encoding!r} is not a known encoding. Try utf-8.") from None
    return codecs.lookup(encoding).name.removesuffix("-sig")


def read_text(path: AnyPath, encoding: str | None = None) -> str:
    """Return the text of `path` ("-" is standard input), with line endings unchanged."""
    return b"".join(TextFile(path, encoding).iter_chunks()).decode()


def read_lines(path: AnyPath, encoding: str | None = None) -> list[str]:
    """Return the lines of `path` without line endings, including blank lines."""
    return [
        line.rstrip(b"\r\n").decode()
        for line in split_lines(TextFile(path, encoding).iter_chunks())
    ]


def split_lines(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Yield the lines of `iter_chunks` with their endings: LF, CRLF or CR, but not form feed."""
    tail = b""
    for chunk in filter(None, chunks):
        *lines, tail = (tail + chunk).splitlines(keepends=True)
        yield from lines
    if tail:
        yield tail
