"""Refuses a workbook that expands to far more than it stores, before the memory is allocated."""

from zipfile import ZipFile

from regrain.errors import InputError

_MAX_CHARACTERS = 500_000_000  # of a sheet, counting each use of a shared or repeated string
_MAX_UNCOMPRESSED_BYTES = 4 << 30
_MAX_COMPRESSION_RATIO = 100  # sheets typically compress by a factor of 5 to 30
_RATIO_EXEMPT_BYTES = 16 << 20
_RATIO_EXEMPT_CELLS = 5_000_000


def build_size_error(name: str, cause: str) -> InputError:
    return InputError(f"{name} {cause}, which is over the limit. Save the sheet as CSV.")


def check_archive_size(archive: ZipFile, name: str) -> None:
    """Raise InputError, naming `name`, if `archive` expands past the limits."""
    size = sum(member.file_size for member in archive.infolist())
    compressed_size = sum(member.compress_size for member in archive.infolist())
    if size > _MAX_UNCOMPRESSED_BYTES:
        raise build_size_error(name, "unpacks to more than 4 GB")
    if size > max(_RATIO_EXEMPT_BYTES, _MAX_COMPRESSION_RATIO * compressed_size):
        cause = f"unpacks to more than {_MAX_COMPRESSION_RATIO} times its size"
        raise build_size_error(name, cause)


def check_character_count(character_count: int, name: str) -> None:
    """Raise InputError, naming `name`, if `character_count` exceeds the limit."""
    if character_count > _MAX_CHARACTERS:
        raise build_size_error(name, f"has more than {_MAX_CHARACTERS:,} characters")


def check_cell_count(
    allocated_count: int, stored_count: int, name: str, max_ratio: int = 20
) -> None:
    """Raise InputError, naming `name`, if `allocated_count` exceeds `max_ratio` per stored cell.

    `allocated_count` includes empty and repeated cells, which `stored_count` does not.
    """
    if allocated_count > max(_RATIO_EXEMPT_CELLS, max_ratio * stored_count):
        cause = f"expands to {allocated_count:,} cells from {stored_count:,} stored"
        raise build_size_error(name, cause)
