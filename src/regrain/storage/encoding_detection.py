"""Detects the encoding of bytes among all encodings in common use."""

import re
from collections import Counter

lazy import chardet

_SAMPLE_BYTES = 200_000
_MIN_BYTES_PER_NUL = 200
_WESTERN_ENCODING, _WESTERN_PRIOR = "cp1252", 2  # short Western text resembles other code pages
_MAX_SAMPLE_CHARACTERS, _MIN_WORDS_PER_CHARACTER = 6, 4
_ISO_2022_ESCAPE = b"\x1b$"


def has_non_ascii_signature(head: bytes) -> bool:
    """Return whether `head` may be UTF-16, UTF-32 or ISO-2022, which can use only ASCII bytes."""
    return b"\0" in head or _ISO_2022_ESCAPE in head[:_SAMPLE_BYTES]


def detect_encoding(data: bytes) -> str | None:
    """Return the codec name for `data`, or None if it is binary.

    UTF-8 with a minority of invalid bytes is UTF-8, so that the decoder reports those bytes. Any
    single-byte encoding would accept them and corrupt all other non-ASCII characters.
    """
    if data.count(b"\0") <= 1 + len(data) // _MIN_BYTES_PER_NUL:
        if _is_mostly_utf8(data) and not (data.isascii() and _ISO_2022_ESCAPE in data):
            return "utf-8"
        if not data.startswith((b"\xff\xfe", b"\xfe\xff")):  # ASCII lines only dilute the evidence
            lines = data.replace(b"\0", b"").splitlines(keepends=True)
            data = b"".join(line for line in lines if not line.isascii()) or data
    candidates = chardet.detect_all(
        data,
        ignore_threshold=True,
        encoding_era=chardet.EncodingEra.MODERN_WEB,
        max_bytes=_SAMPLE_BYTES,
        prefer_superset=True,
        compat_names=False,
    )
    best = max(
        candidates,
        key=lambda c: (
            c["confidence"] * (_WESTERN_PRIOR if c["encoding"] == _WESTERN_ENCODING else 1)
        ),
    )
    return best["encoding"]


def list_common_characters(text: str) -> list[str]:
    """Return a few non-ASCII characters of `text`, by which a user can verify its encoding.

    Notes are copied into reports, so the result must not spell a word, which may be a name. It is
    sorted, and all characters but the most frequent occur in several distinct words.
    """
    words = dict.fromkeys(re.findall(r"\w+|[^\w\s]", text[:_SAMPLE_BYTES]))
    counts = Counter(c for word in words for c in dict.fromkeys(word) if not c.isascii())
    return sorted(
        character
        for rank, (character, count) in enumerate(counts.most_common(_MAX_SAMPLE_CHARACTERS))
        if rank == 0 or count >= _MIN_WORDS_PER_CHARACTER
    )


def _is_mostly_utf8(data: bytes) -> bool:
    text = data.decode(errors="ignore")
    invalid_byte_count = len(data) - len(text.encode())
    return invalid_byte_count <= len(text) - len(text.encode("ascii", "ignore"))
