"""Detects the text between the symbols of a line, or chooses it for an event log."""

import re
from collections.abc import Collection, Iterator, Sequence
from itertools import islice

from regrain.inference.formats.word_file import DETECTION_LINE_COUNT, WordFile

_DELIMITER_NAMES = {"\t": "tabs", ";": "semicolons", "|": "vertical bars", ",": "commas"}
_LOG_SEPARATORS = (", ", "; ", " | ", " > ", " → ")


def detect_separator(files: Sequence[WordFile]) -> str:
    """Return the separator of those `files` that have one word per line."""
    lines = [line for file in files if file.format == "lines" for line in file.lines]
    if separator := _find_delimiter(lines, min_name_length=3):
        return separator
    token_lists = [tokens for tokens in map(str.split, lines) if len(tokens) > 1]
    if not token_lists:
        return " " if any(file.format == "rules" for file in files) else ""
    return ", " if all(token[-1] == "," for tokens in token_lists for token in tokens[:-1]) else " "


def describe_separator(separator: str, file: WordFile) -> Iterator[str]:
    """Yield a note on the detected `separator` of `file`, unless it is plainly characters."""
    if separator:
        name = _DELIMITER_NAMES.get(separator[0], "spaces")
        yield f"Symbols are the tokens between {name}; --separator chooses another text, or ''."
    elif delimiter := _find_delimiter(list(file.lines), min_name_length=2):
        yield f"Each character is a symbol; --separator {delimiter!r} splits into tokens."


def choose_separator(activities: Collection[str]) -> str:
    """Return a separator that none of `activities` contains, so that text can be split again."""
    if not any(re.search(r"\s", activity) for activity in activities):
        return " "
    text = "".join(activities)
    return next((s for s in _LOG_SEPARATORS if s.strip() not in text), " ␞ ")


def _find_delimiter(lines: Sequence[str], min_name_length: int) -> str | None:
    """Return the punctuation, with any space after it, that separates names in most `lines`."""
    first_lines = list(islice(filter(None, lines), DETECTION_LINE_COUNT))
    name = rf"[^\W\d]{{{min_name_length}}}"
    for delimiter in _DELIMITER_NAMES:
        between_names = re.compile(rf"{name}([{delimiter}] ?){name}")
        matches = list(filter(None, map(between_names.search, first_lines)))
        if 2 * len(matches) > len(first_lines):
            return matches[0][1]
    return None
