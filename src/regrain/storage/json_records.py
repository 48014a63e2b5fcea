"""Parses JSON and JSON Lines. Errors name the file and line. Imports no heavy library."""

import itertools
import json
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from regrain.errors import InputError
from regrain.storage.text_files import MAX_ROW_BYTES, split_lines

type Decoder = Callable[[str], Any]
type ErrorHandler = Callable[[InputError], None]

VERBATIM_DECODER = json.JSONDecoder(parse_int=str, parse_float=str)
"""Decodes each number to its source text."""

_SINGLE_DOCUMENT_PREFIX = re.compile(rb"\s*(\[|\{\s*\n)")
_ARRAY_START = re.compile(r"\s*\[\s*")
_ARRAY_SEPARATOR = re.compile(r"\s*,\s*")
_ARRAY_END = re.compile(r"\s*\]\s*")
_PUNCTUATION = re.compile(r"\s*[{:,]?\s*")


def raise_error(error: InputError) -> None:
    """The `ErrorHandler` that aborts at the first error."""
    raise error


def parse_json(text: str, location: str, hint: str, decode: Decoder = json.loads) -> Any:
    """Return `decode(text)`, or raise an InputError that names `location` and ends with `hint`."""
    try:
        return decode(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{location} is not valid JSON ({error}). {hint}") from None


def iter_json_lines(
    lines: Iterable[str],
    file_name: str,
    decode: Decoder = json.loads,
    on_error: ErrorHandler = raise_error,
    expected: str = "valid JSON",
) -> Iterator[tuple[int, str, Any]]:
    """Yield the 1-based line number, the line and `decode(line)` for each non-blank line.

    Args:
        lines: with or without line endings, such as `TextFile.iter_lines()`.
        file_name: for error messages.
        on_error: called for each invalid line, which is skipped unless the handler raises.
        expected: what a line must be, for error messages.
    """
    for line_number, line in enumerate(lines, 1):
        if line and not line.isspace():
            try:
                yield line_number, line, decode(line)
            except (ValueError, RecursionError) as error:
                location = f"{file_name}, line {line_number}"
                on_error(_build_line_error(location, line, error, expected))


def iter_json_records(
    chunks: Iterator[bytes],
    file_name: str,
    decode: Decoder = json.loads,
    on_error: ErrorHandler = raise_error,
) -> Iterator[tuple[str, int, Any]]:
    """Yield (location, 1-based number, record) from JSON Lines, a JSON array or one JSON object.

    `chunks` is UTF-8, and the other parameters are those of `iter_json_lines`.
    """
    first_chunk = next(chunks, b"")
    chunks = itertools.chain([first_chunk], chunks)
    if _SINGLE_DOCUMENT_PREFIX.match(first_chunk):
        value = parse_json(b"".join(chunks).decode(), file_name, "Export it again.", decode)
        for number, record in enumerate(value if isinstance(value, list) else [value], 1):
            yield f"{file_name}, document {number}", number, record
    else:
        lines = map(bytes.decode, split_lines(chunks))
        records = iter_json_lines(lines, file_name, decode, on_error, "a JSON record")
        for number, _, record in records:
            yield f"{file_name}, line {number}", number, record


def iter_array_objects(
    chunks: Iterable[bytes], file_name: str
) -> Iterator[tuple[str, str, dict[str, Any] | None]]:
    """Yield (preceding text, source text, object) for a JSON array of objects, in bounded memory.

    The last item is (closing text, "", None). Numbers are decoded by `VERBATIM_DECODER`.
    """
    buffer, offset, number, line = "", 0, 1, 1
    cause = "Expecting an object"
    for chunk in chunks:
        line += buffer.count("\n", 0, offset)
        buffer, offset = buffer[offset:] + chunk.decode(), 0
        while prefix := (_ARRAY_SEPARATOR if number > 1 else _ARRAY_START).match(buffer, offset):
            if not buffer.startswith("{", prefix.end()):
                break
            try:
                value, end = VERBATIM_DECODER.raw_decode(buffer, prefix.end())
            except (ValueError, RecursionError) as error:
                cause = getattr(error, "msg", "The JSON nests too deeply")
                break
            yield prefix[0], buffer[prefix.end() : end], value
            offset, number, cause = end, number + 1, "Expecting a comma and an object, or ]"
        if len(buffer) - offset > MAX_ROW_BYTES >> 2:
            break
    else:
        end_offset = (
            match.end() if number == 1 and (match := _ARRAY_START.match(buffer)) else offset
        )
        if _ARRAY_END.fullmatch(buffer, end_offset):
            yield buffer[offset:], "", None
            return
    line += buffer.count("\n", 0, _skip_punctuation(buffer, offset))
    raise InputError(
        f"{file_name}, line {line}: record {number} of the JSON array is invalid ({cause}). "
        "Is the file cut off? Export it again."
    )


def find_value_spans(text: str) -> dict[str, slice]:
    """Map each key of the valid JSON object `text` to the slice of `text` that holds its value."""
    spans, offset = {}, _skip_punctuation(text, 0)
    while text[offset] != "}":
        key, offset = VERBATIM_DECODER.raw_decode(text, offset)
        start = _skip_punctuation(text, offset)
        _, end = VERBATIM_DECODER.raw_decode(text, start)
        spans[key], offset = slice(start, end), _skip_punctuation(text, end)
    return spans


def _skip_punctuation(text: str, offset: int) -> int:
    return match.end() if (match := _PUNCTUATION.match(text, offset)) else offset


def _build_line_error(location: str, line: str, error: Exception, expected: str) -> InputError:
    if isinstance(error, RecursionError):
        return InputError(f"{location}: the JSON nests too deeply.")
    cause = re.sub(r"line \d+ (column \d+).*", r"\1", str(error))
    hint = "is the file cut off?"
    if not line.lstrip().startswith(("{", "[")):  # such as a comment or a code fence
        hint = f"this one starts with {line.strip()[:20]!r}."
    return InputError(
        f"{location} is not {expected} ({cause}). JSON Lines has one record per line; {hint}"
    )
