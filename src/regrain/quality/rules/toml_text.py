"""Reads the text of a rules file, and formats the values of settings as TOML text."""

import re
from collections.abc import Mapping
from dataclasses import is_dataclass
from datetime import date, time, timedelta
from typing import Any

from regrain.errors import InputError
from regrain.quality.rules.settings import format_duration, get_changed_settings
from regrain.regular import is_visible
from regrain.storage.text_files import AnyPath, TextFile

LINE_WIDTH = 100

_ESCAPES = {'"': r"\"", "\\": r"\\", "\n": r"\n", "\r": r"\r", "\t": r"\t"}


def read_rules_text(path: AnyPath) -> str:
    """Return the text at `path`: Unicode, or else Windows-1252.

    A rules file has too little prose for the detection of another code page.
    """
    file = TextFile(path)
    text = b"".join(file.iter_chunks()).decode()
    if file.encoding is None or file.encoding.startswith("utf"):
        return text
    try:
        return text.encode(file.encoding).decode("cp1252")
    except UnicodeError:
        raise InputError(
            f"{file.name} is neither UTF-8 nor Windows-1252. Save it as UTF-8."
        ) from None


def format_key(key: str) -> str:
    return key if re.fullmatch("[A-Za-z0-9_-]+", key) else quote_string(key)


def format_value(value: Any, *, is_inline: bool = False) -> str:
    """Return the TOML text of `value`. Unless it `is_inline`, a long list has an item per line."""
    match value:
        case str():
            return quote_string(value)
        case timedelta():
            return quote_string(format_duration(value))
        case date() | time():
            return value.isoformat()
        case Mapping():
            entries = (
                f"{format_key(key)} = {format_value(item, is_inline=True)}"
                for key, item in value.items()
            )
            return "{ " + ", ".join(entries) + " }"
        case tuple() | list():
            items = [format_value(item, is_inline=True) for item in value]
            if len(line := ", ".join(items)) < LINE_WIDTH - 20 or is_inline:
                return f"[{line}]"
            return "[\n" + "".join(f"    {item},\n" for item in items) + "]"
    return format_value(get_changed_settings(value)) if is_dataclass(value) else repr(value).lower()


def quote_string(text: str) -> str:
    """Format a TOML basic string, escaping invisible characters."""

    def escape_character(character: str) -> str:
        if character in _ESCAPES or is_visible(character):
            return _ESCAPES.get(character, character)
        code_point = ord(character)
        return f"\\u{code_point:04X}" if code_point <= 0xFFFF else f"\\U{code_point:08X}"

    return f'"{"".join(map(escape_character, text))}"'


def format_regex(regex: str) -> str:
    """Format `regex` as a TOML literal string if possible, which needs no backslash escapes."""
    return f"'{regex}'" if "'" not in regex and all(map(is_visible, regex)) else quote_string(regex)
