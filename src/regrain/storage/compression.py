"""Reads gzip files and zip archives of one table, and refuses decompression bombs."""

import posixpath
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, cast
lazy import gzip
lazy import zipfile
lazy import zlib

from regrain.errors import InputError

ZIP_MAGIC = b"PK\x03\x04"
MAX_EXPANSION_RATIO = 200
MAX_OVERCOMPRESSED_BYTES = 128 << 20
"""The limit on the decompressed bytes whose ratio is above `MAX_EXPANSION_RATIO`."""

_GZIP_MAGIC = b"\x1f\x8b"
_TABLE_EXTENSIONS = (".csv", ".tsv", ".tab", ".json", ".jsonl", ".ndjson")
_PACKAGE_MANIFESTS = {"[Content_Types].xml", "mimetype", "META-INF/manifest.xml"}


def get_member_name(file: IO[bytes], name: str) -> str | None:
    """Return the name of the table in the zip archive `file`, or None for an office document."""
    if not name.lower().endswith(".zip") and not zipfile.is_zipfile(file):
        return None  # the workbook reader reports the corruption
    with _translate_errors(name), zipfile.ZipFile(file) as archive:
        if _PACKAGE_MANIFESTS.intersection(archive.namelist()):
            return None
        return _select_member(archive, name).filename


@contextmanager
def open_decompressed(file: IO[bytes], name: str) -> Iterator[IO[bytes]]:
    """Yield the decompressed content of `file`, or `file` itself if it is not compressed."""
    signature = file.peek(4) if hasattr(file, "peek") else b""
    if signature.startswith(_GZIP_MAGIC):
        with _translate_errors(name):
            yield cast(IO[bytes], gzip.GzipFile(fileobj=file))
    elif signature.startswith(ZIP_MAGIC) and file.seekable():
        with _translate_errors(name), zipfile.ZipFile(file) as archive:
            yield archive.open(_select_member(archive, name))
    else:
        yield file


def build_expansion_error(name: str) -> InputError:
    return InputError(
        f"{name}: over {MAX_OVERCOMPRESSED_BYTES >> 20} MB of it expand more than "
        f"{MAX_EXPANSION_RATIO} times. If you trust the file, unpack it first."
    )


@contextmanager
def _translate_errors(name: str) -> Iterator[None]:
    try:
        yield
    except EOFError, gzip.BadGzipFile, zipfile.BadZipFile, zlib.error:
        raise InputError(f"{name}: the compressed data is truncated or corrupt.") from None


def _select_member(archive: zipfile.ZipFile, name: str) -> zipfile.ZipInfo:
    """Return the only file, or else the only table. Hidden files, as macOS adds, do not count."""
    files = [
        member
        for member in archive.infolist()
        if not member.is_dir() and not posixpath.basename(member.filename).startswith(".")
    ]
    tables = [member for member in files if member.filename.lower().endswith(_TABLE_EXTENSIONS)]
    if len(members := tables or files) != 1:
        raise InputError(
            f"{name} is a zip archive of {len(members):,} files. Unpack it, and give one table."
        )
    is_encrypted = members[0].flag_bits & 1
    if is_encrypted or members[0].compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise InputError(f"{name} has a password or is not compressed by deflate. Unpack it.")
    return members[0]
