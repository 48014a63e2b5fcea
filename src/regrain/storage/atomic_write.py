"""Atomic file writes: a temporary file is written, then renamed. No input is ever replaced.

Each writer locks its own hidden .part file until the rename. A lock ends with its process, so a
.part file that can be locked was left by a killed process, and is removed.
"""

import os
import re
import stat
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO
lazy import fcntl

from regrain.errors import InputError
from regrain.storage.output_group import commit_together
from regrain.storage.text_files import AnyPath, is_url

_MAX_NAME_LENGTH = 40  # of the target's name within a temporary file's
_STANDARD_STREAMS = {"/dev/stdout": 1, "/dev/stderr": 2}


def validate_output_path(
    path: AnyPath, inputs: Iterable[AnyPath] = (), overwrite: bool = True
) -> None:
    """Raise `InputError` if `path` is unwritable, is in `inputs`, or exists without `overwrite`."""
    if is_url(path):
        raise InputError("The output must be a file path, got a URL.")
    output = Path(path)
    with translate_write_errors(path):
        if output.is_dir():
            raise InputError(f"{path} is a directory. The output must be a file path.")
        if not output.parent.is_dir():
            raise InputError(f"{path}: directory {output.parent} does not exist. Create it first.")
        if not output.exists():
            return
        status = output.stat()
    if any(os.path.samestat(status, source) for source in _stat_inputs(inputs)):
        raise InputError(f"{path} is also an input, so it cannot be overwritten. Name a new file.")
    if is_stream(path):
        return
    if not overwrite:
        raise InputError(f"{path} exists already. Name a new file, or replace it with --force.")
    if not status.st_mode & 0o222 or not os.access(path, os.W_OK):  # root passes os.access
        raise InputError(f"{path} is read-only. Name a new file, or make it writable.")


def _stat_inputs(inputs: Iterable[AnyPath]) -> list[os.stat_result]:
    """Return the status of the regular files among `inputs` and standard input."""
    statuses = []
    sources: list[AnyPath | int] = [0, *inputs]
    for source in sources:
        with suppress(OSError):
            statuses.append(os.stat(source))  # noqa: PTH116 (also a file descriptor)
    return [status for status in statuses if stat.S_ISREG(status.st_mode)]


def get_descriptor(path: AnyPath) -> int | None:
    """Return the file descriptor that `path` names, such as 1 for /dev/stdout, or None."""
    name = str(Path(path).absolute())
    match = re.fullmatch(r"/(?:dev|proc/self)/fd/([0-9]+)", name)
    return int(match[1]) if match else _STANDARD_STREAMS.get(name)


def is_stream(path: AnyPath) -> bool:
    """Return whether `path` is a descriptor, device or pipe, which a rename would destroy."""
    return get_descriptor(path) is not None or (Path(path).exists() and not Path(path).is_file())


def restrict_permissions(path: Path, inputs: Iterable[AnyPath]) -> None:
    """Remove access to `path` from the group and others if they cannot read all of `inputs`."""
    status = path.stat()
    mode = stat.S_IMODE(status.st_mode)
    for source in _stat_inputs(inputs):
        if not source.st_mode & stat.S_IROTH:
            is_shared = source.st_mode & stat.S_IRGRP and source.st_gid == status.st_gid
            mode &= 0o770 if is_shared else 0o700
    if mode != stat.S_IMODE(status.st_mode):
        path.chmod(mode)


@contextmanager
def write_atomically(
    path: AnyPath, inputs: Iterable[AnyPath] = (), overwrite: bool = True
) -> Iterator[IO[bytes]]:
    """Yield a binary file that is renamed to `path` on success, or when `commit_together` ends.

    The file is no more readable than `inputs`. For `overwrite`, see `validate_output_path`.
    """
    inputs = list(inputs)
    validate_output_path(path, inputs, overwrite)
    if is_stream(path):
        with translate_write_errors(path), _open_stream(path) as stream:
            yield stream
        return
    target = Path(path).resolve()  # follow a symbolic link, as a shell does
    with translate_write_errors(path), ExitStack() as resources:
        _remove_stale_files(target)
        part_path, file = resources.enter_context(_open_temporary_file(target))
        if target.exists():
            _copy_permissions(target.stat(), part_path)
        restrict_permissions(part_path, inputs)
        yield file
        file.flush()
        os.fsync(file.fileno())
        if sys.platform == "win32":  # Windows cannot rename an open file
            file.close()
        with commit_together() as group:
            group.resources.push(resources.pop_all())
            group.renames.append(_rename_reversibly(part_path, target, path))


def _open_stream(path: AnyPath) -> IO[bytes]:
    if (descriptor := get_descriptor(path)) is None:
        return Path(path).open("wb")
    sys.stdout.flush()
    return os.fdopen(descriptor, "wb", closefd=False)  # reopening would truncate a redirection


def _copy_permissions(status: os.stat_result, path: Path) -> None:
    if sys.platform != "win32":
        with suppress(OSError):  # only root can change the owner
            os.chown(path, -1, status.st_gid)
            os.chown(path, status.st_uid, -1)
    path.chmod(stat.S_IMODE(status.st_mode) | stat.S_IWUSR)


@contextmanager
def _rename_reversibly(part_path: Path, target: Path, name: AnyPath) -> Iterator[None]:
    """Rename `part_path` to `target`, and restore the previous state if the block raises."""
    backup_path, is_new = _generate_part_path(target), not target.exists()
    try:
        with suppress(OSError):  # a file system without hard links has no rollback
            backup_path.hardlink_to(target)
        with translate_write_errors(name):
            part_path.replace(target)
        try:
            yield
        except BaseException:
            if is_new:
                target.unlink()
            elif backup_path.exists():
                backup_path.replace(target)
            raise
    finally:
        backup_path.unlink(missing_ok=True)


def _generate_part_path(target: Path) -> Path:
    return target.with_name(f".{target.name[:_MAX_NAME_LENGTH]}.{os.urandom(6).hex()}.part")


@contextmanager
def _open_temporary_file(target: Path) -> Iterator[tuple[Path, IO[bytes]]]:
    while True:
        part_path = _generate_part_path(target)
        try:
            with part_path.open("xb") as file:
                with suppress(OSError):  # without lock support, no file is treated as stale
                    _lock_file(file, wait=True)
                if part_path.exists():  # or another writer removed it just before the lock
                    yield part_path, file
                    return
        finally:
            part_path.unlink(missing_ok=True)


def _remove_stale_files(target: Path) -> None:
    regex = re.compile(rf"\.{re.escape(target.name[:_MAX_NAME_LENGTH])}\.[0-9a-f]{{12}}\.part")
    with suppress(OSError), os.scandir(target.parent) as entries:
        for entry in entries:
            if regex.fullmatch(entry.name) and entry.is_file(follow_symlinks=False):
                with suppress(OSError):
                    _remove_unless_locked(Path(entry.path))


def _remove_unless_locked(part_path: Path) -> None:
    if sys.platform == "win32":  # Windows cannot remove an open file
        part_path.unlink()
        return
    with part_path.open("rb+") as file:
        _lock_file(file, wait=False)
        part_path.unlink()


def _lock_file(file: IO[bytes], wait: bool) -> None:
    if sys.platform != "win32":
        fcntl.flock(file, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))


def write_text(
    path: AnyPath, text: str, inputs: Iterable[AnyPath] = (), overwrite: bool = True
) -> None:
    """Write `text` to `path` atomically, as UTF-8. Other parameters: see `validate_output_path`."""
    with write_atomically(path, inputs, overwrite) as file:
        file.write(text.encode(errors="backslashreplace"))


@contextmanager
def translate_write_errors(path: AnyPath) -> Iterator[None]:
    """Convert an `OSError` in the block to an `InputError` that names `path`."""
    try:
        yield
    except OSError as error:
        raise InputError(f"{path} could not be written: {error.strerror or error}.") from None
