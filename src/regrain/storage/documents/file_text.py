"""Converts one file of any supported format to its text."""

import os
import re
from typing import Any
lazy import gzip
lazy import zlib

from regrain.errors import InputError
from regrain.storage.documents import limits
from regrain.storage.file_formats import get_extension, is_gzipped
from regrain.storage.text_files import AnyPath, TextFile, get_display_name, open_bytes, read_text
lazy from regrain.storage.documents.email_text import read_email_text
lazy from regrain.storage.documents.html_text import read_html_text
lazy from regrain.storage.documents.ocr import read_image_text
lazy from regrain.storage.documents.pdf_text import read_pdf_text
lazy from regrain.storage.documents.word_text import read_word_text

_PREFIX_BYTES = 1024
_BINARY_SIGNATURE = re.compile(
    rb"(?P<pdf>\s*%PDF-)|(?P<word>PK\x03\x04)|(?P<ole>\xd0\xcf\x11\xe0)|(?P<rtf>\{\\rtf)"
    rb"|(?P<image>\x89PNG|\xff\xd8\xff|II\*\0|MM\0\*|GIF8[79]a|BM.{4}\0{4}|RIFF.{4}WEBP)",
    re.DOTALL,
)
_MARKUP_SIGNATURE = re.compile(
    rb"(?P<html>(?:\xef\xbb\xbf)?\s*<(?:!doctype html|html[\s>]))"
    rb"|(?P<email>(?:[\w-]+:.*\n(?:[ \t].*\n)*)*?(?:mime-version|received|return-path):.*\n"
    rb"(?=[ \t]|[\w-]+:))",
    re.IGNORECASE,
)
_FORMAT_BY_EXTENSION = {
    ".pdf": "pdf",
    ".docx": "word",
    ".eml": "email",
    **dict.fromkeys((".html", ".htm", ".xhtml"), "html"),
    **dict.fromkeys((".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".gif", ".webp"), "image"),
}


def read_document_text(path: AnyPath, encoding: str | None = None) -> str:
    """Return the text of a text, PDF, Word, HTML, e-mail or image file, in reading order.

    Args:
        path: the file, or "-" for standard input. A text file is returned unchanged.
        encoding: of a text or HTML file. By default it is detected.

    Raises:
        InputError: the file is missing, encrypted, damaged or too large. The message names it.
    """
    name, file_format = get_display_name(path), detect_document_format(path)
    if file_format is None:
        return _read_plain_text(TextFile(path, encoding))
    content = _read_bytes(path)
    if file_format == "html":
        limits.check_limit(name, len(content), limits.MAX_MARKUP_BYTES, "bytes of HTML")
        is_declared = not encoding and re.search(rb"(?i)<meta[^>]+charset", content[:_PREFIX_BYTES])
        text = read_html_text(content if is_declared else read_text(path, encoding), name)
    else:
        text = _convert_content(file_format, content, name)
    limits.check_limit(name, len(text), limits.MAX_DOCUMENT_LENGTH, "characters")
    return text


def detect_document_format(path: AnyPath) -> str | None:
    """Return the format of `path` by its signature, else its extension. None is plain text."""
    prefix, extension = _peek_prefix(path), get_extension(path)
    if signature := _BINARY_SIGNATURE.match(prefix):
        return signature.lastgroup
    if extension in _FORMAT_BY_EXTENSION or extension == ".txt" or path == "-":
        return _FORMAT_BY_EXTENSION.get(extension)
    return signature.lastgroup if (signature := _MARKUP_SIGNATURE.match(prefix)) else None


def has_document_extension(path: AnyPath) -> bool:
    """Return whether the extension of `path` is that of a format that needs conversion."""
    return get_extension(path) in _FORMAT_BY_EXTENSION


def open_text(path: AnyPath, encoding: str | None) -> TextFile:
    """Open `path` as text, or raise InputError if it is a binary document such as a PDF."""
    if _BINARY_SIGNATURE.match(_peek_prefix(path)):
        raise InputError(
            f"{get_display_name(path)} is a binary document, expected labels or records as text. "
            "Label documents with `regrain teach`."
        )
    return TextFile(path, encoding)


def _peek_prefix(path: AnyPath) -> bytes:
    """Return the first bytes of `path` without consuming them. A named pipe gives none."""
    if path != "-" and not os.path.isfile(path):  # noqa: PTH113 (it takes a URL of any length)
        return b""
    with open_bytes(path) as file:
        return bytes(file.peek(_PREFIX_BYTES)[:_PREFIX_BYTES]) if hasattr(file, "peek") else b""


def _read_bytes(path: AnyPath) -> bytes:
    name = get_display_name(path)
    with open_bytes(path) as file:
        source: Any = gzip.GzipFile(fileobj=file) if is_gzipped(path) else file
        try:
            content: bytes = source.read(limits.MAX_FILE_BYTES + 1)
        except (OSError, EOFError, zlib.error) as error:
            raise InputError(f"{name} cannot be read: {error}.") from None
    limits.check_limit(name, len(content), limits.MAX_FILE_BYTES, "bytes")
    return content


def _read_plain_text(file: TextFile) -> str:
    parts, length = [], 0
    for chunk in file.iter_chunks():
        parts.append(chunk.decode())
        if (length := length + len(parts[-1])) > limits.MAX_DOCUMENT_LENGTH:
            raise build_length_error(file.name)
    return "".join(parts)


def build_length_error(name: str) -> InputError:
    return InputError(
        f"{name} has over {limits.MAX_DOCUMENT_LENGTH:,} characters. Split it or add --lines."
    )


def _convert_content(file_format: str, content: bytes, name: str) -> str:
    match file_format:
        case "pdf":
            return read_pdf_text(content, name)
        case "word":
            return read_word_text(content, name)
        case "image":
            return read_image_text(content, name)
        case "email":
            return read_email_text(content, name, _read_attachment)
        case "ole" if "EncryptedPackage".encode("utf-16-le") in content:
            raise InputError(f"{name} is encrypted. Save a copy without the password.")
        case _:
            raise InputError(
                f"{name} is a Word 97, Outlook or rich text file. Save it as .docx, .eml or PDF."
            )


def _read_attachment(content: bytes, name: str) -> str:
    """Return the text of a PDF, Word or image attachment. Other kinds have none."""
    signature = _BINARY_SIGNATURE.match(content)
    file_format = signature.lastgroup if signature else None
    if file_format in ("pdf", "image") or (file_format == "word" and b"word/document" in content):
        return _convert_content(file_format, content, name)
    return ""
