"""Corrections of errors that affect a whole value, such as its encoding or letter case."""

import re
import unicodedata
from collections.abc import Iterator

lazy import ftfy

from regrain.mining.detection.error_types import ErrorType

_HORIZONTAL_SPACES = re.compile(r"[^\S\r\n]+")
_ENCLOSED = re.compile(r"""=?["'“‘«](.+)["'”’»]|['`](.+)""", re.DOTALL)
_MOJIBAKE_PREFIX = re.compile("[Â-ô][^\x00-\x7f]")  # UTF-8 that was decoded one byte at a time
_LOST_CHARACTER = re.compile("[\x1a\ufffd]")  # the substitute and the replacement character
_MISREADINGS = (("rn", "m"), ("m", "rn"), ("cl", "d"), ("vv", "w"), ("VV", "W"), ("li", "h"))
_CYRILLIC, _GREEK = "АВЕКМНОРСТХаеорсух", "ΑΒΕΖΗΙΚΜΝΟΡΤΥΧο"
_LATIN_FOR_CYRILLIC, _LATIN_FOR_GREEK = "ABEKMHOPCTXaeopcyx", "ABEZHIKMNOPTYXo"
_TO_LATIN = str.maketrans(
    _CYRILLIC + _GREEK + "і‐‑–—−‘’“”", _LATIN_FOR_CYRILLIC + _LATIN_FOR_GREEK + "i-----''\"\""
)
_TO_CYRILLIC = str.maketrans(_LATIN_FOR_CYRILLIC, _CYRILLIC)
_TO_DIGITS = str.maketrans("OolISBZG", "00115826")


def generate_rewrites(value: str) -> dict[str, ErrorType]:
    """Return the possible corrections of `value`, each with the error that it reverts."""
    rewrites: dict[str, ErrorType] = {}
    for error_type, corrected in _iter_rewrites(value):
        if corrected and corrected != value:
            rewrites.setdefault(corrected, error_type)
    return rewrites


def _iter_rewrites(value: str) -> Iterator[tuple[ErrorType, str]]:
    visible = value
    # A lost character marks where information is missing, so it is not deleted.
    if not value.isprintable() and not _LOST_CHARACTER.search(value):
        visible = "".join(c for c in value if c.isspace() or unicodedata.category(c)[0] != "C")
        if "\n" not in value.strip():
            yield ErrorType.SPACING, "".join(filter(str.isprintable, value)).strip()
    yield ErrorType.SPACING, _HORIZONTAL_SPACES.sub(" ", visible).strip()
    for recased in (value.upper(), value.lower(), value.title(), value.capitalize()):
        yield ErrorType.LETTER_CASE, recased
    if enclosed := _ENCLOSED.fullmatch(value):
        yield ErrorType.QUOTING, enclosed[enclosed.lastindex or 0]
    if not value.isascii():
        if _MOJIBAKE_PREFIX.search(value) and not _LOST_CHARACTER.search(value):
            yield ErrorType.MOJIBAKE, ftfy.fix_encoding(value)
        yield ErrorType.UNICODE_FORM, unicodedata.normalize("NFC", value)
        yield ErrorType.HOMOGLYPH, unicodedata.normalize("NFKC", value).translate(_TO_LATIN)
        yield ErrorType.HOMOGLYPH, value.translate(_TO_CYRILLIC)
    for written, intended in _MISREADINGS:
        if written in value:
            yield ErrorType.MISREADING, value.replace(written, intended, 1)
    as_digits = value.translate(_TO_DIGITS)
    misread_count = sum(map(str.__ne__, value, as_digits, strict=True))
    if 1 < misread_count == sum(map(str.isalpha, value)) < sum(map(str.isdigit, value)):
        yield ErrorType.MISREADING, as_digits
