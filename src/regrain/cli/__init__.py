"""The `regrain` command. Each module named in COMMANDS holds one `command`."""

import atexit
import errno
import gc
import io
import os
import re
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from typing import Any, cast
lazy import traceback

import click

from regrain.errors import InputError
lazy from regrain.display.text_formatting import escape_text

COMMANDS = (
    *("mine", "profile", "check", "fix", "clean", "export", "review"),
    *("infer", "classify"),
    *("train", "extract", "evaluate", "teach"),
)
_URL_PATTERN = re.compile(r"[\w+]+://\S*[^\s)']")
_INTERNAL_ERROR_STATUS = 70  # EX_SOFTWARE in sysexits.h
_INTERRUPT_STATUS = 130  # 128 + SIGINT
_BROKEN_PIPE_STATUS = 141  # 128 + SIGPIPE
_GC_THRESHOLD = 500_000  # net allocations between collections; imports alone stay below it
_DISK_FULL_ERRORS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class _InvalidInputError(click.ClickException):
    exit_code = 2


class LazyGroup(click.Group):
    """Imports only the invoked command, and reports `InputError` without a traceback."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        return cast(click.Command, import_module(f"regrain.cli.{cmd_name}").command)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        with _translate_exceptions():  # --help and --version print here
            return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        with _translate_exceptions():
            try:
                return super().invoke(ctx)
            except click.UsageError as error:  # click echoes an extra argument, which may be a URL
                message = _URL_PATTERN.sub("URL", error.format_message())
                raise click.UsageError(message, error.ctx) from None


@contextmanager
def _translate_exceptions() -> Iterator[None]:
    """Give each exception its exit status. Python and click use 1, which means "data failed"."""
    try:
        try:
            yield
        finally:
            sys.stdout.flush()  # at interpreter shutdown, a failure would exit with 120
    except BaseException as error:
        if _is_caused_by(error, KeyboardInterrupt):
            sys.exit(_INTERRUPT_STATUS)
        if isinstance(error, OSError | SystemExit) and _is_caused_by(error, BrokenPipeError):
            _discard_standard_output()
            sys.exit(_BROKEN_PIPE_STATUS)
        if isinstance(error, OSError) and error.errno in _DISK_FULL_ERRORS:
            _discard_standard_output()
            raise _InvalidInputError(
                f"The output could not be written: {error.strerror}."
            ) from None
        if isinstance(error, InputError):
            raise _InvalidInputError("\n".join(map(escape_text, str(error).split("\n")))) from error
        if isinstance(
            error, click.ClickException | click.Abort | click.exceptions.Exit | SystemExit
        ):
            raise
        traceback.print_exc()  # includes a Rust panic, which is not an Exception
        sys.exit(_INTERNAL_ERROR_STATUS)


def _is_caused_by(error: BaseException | None, cause: type[BaseException]) -> bool:
    """Search the exception chain: DuckDB wraps an interrupt, and Rich exits on a broken pipe."""
    while error is not None and not isinstance(error, cause):
        error = error.__context__ or error.__cause__
    return error is not None


def _discard_standard_output() -> None:
    """Redirect standard output to the null device, so that the flush at shutdown succeeds."""
    with suppress(io.UnsupportedOperation):
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


@click.group(cls=LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="regrain")
def main() -> None:
    """Learn the grammar of your text data."""
    gc.set_threshold(_GC_THRESHOLD)
    atexit.register(gc.freeze)  # skips the full collections at interpreter shutdown
    # No matrix is large enough for BLAS threads, which busy-wait from the import of NumPy on.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Pipes get UTF-8, on Windows too. What a terminal cannot encode is printed as its escape.
        encoding = sys.stdout.encoding if sys.stdout.isatty() else "utf-8"
        sys.stdout.reconfigure(encoding=encoding, errors="backslashreplace")
    if threading.current_thread() is threading.main_thread():
        # SystemExit unwinds the stack, which deletes incomplete outputs.
        signal.signal(signal.SIGTERM, lambda signum, _: sys.exit(128 + signum))
