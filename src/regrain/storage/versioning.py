"""Format version and concurrent modification checks for saved files."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from regrain.errors import InputError
from regrain.storage.text_files import AnyPath


def check_format_version(version: object, max_version: int, location: str) -> None:
    """Raise InputError, naming `location`, unless `version` is an integer in 1..`max_version`."""
    if type(version) is not int or version < 1:
        raise InputError(
            f"{location}: `version` must be an integer from 1 to {max_version}, got {version!r}."
        )
    if version > max_version:
        raise InputError(
            f"{location} has format version {version}, and this regrain reads up to "
            f"{max_version}. Upgrade regrain."
        )


def get_file_revision(path: AnyPath) -> str:
    """Return a token of the inode, size and modification time of `path`, or "" if it is missing."""
    try:
        status = os.stat(path)  # noqa: PTH116 (pathlib is slow to import)
    except FileNotFoundError:
        return ""
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    return f"{status.st_ino}-{status.st_size}-{status.st_mtime_ns}"


def check_unmodified(path: AnyPath, revision: str, loaded_revision: str) -> None:
    """Raise InputError if the current `revision` of `path` differs from `loaded_revision`."""
    if revision != loaded_revision:
        raise InputError(f"{path} was changed just now, so this was not saved. Try again.")


@contextmanager
def guard_revision(path: AnyPath, revision: str, name: str) -> Iterator[None]:
    """Raise InputError, naming `name`, unless `path` has `revision` before and after the block."""

    def check_revision() -> None:
        if get_file_revision(path) != revision:
            raise InputError(f"{name} changed after it was read. Retry.")

    check_revision()
    try:
        yield
    except Exception:
        check_revision()  # a concurrent write is the cause of the error
        raise
    check_revision()
