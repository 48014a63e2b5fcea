"""Reads the text of an e-mail: its main headers, its body and its attachments."""

import email
import email.errors
import email.policy
from collections.abc import Callable, Iterator
from email.message import EmailMessage
from typing import cast

from regrain.errors import InputError
lazy from regrain.storage.documents.html_text import read_html_text
lazy from regrain.storage.encoding_detection import detect_encoding

type AttachmentReader = Callable[[bytes, str], str]

_HEADERS = "From", "To", "Cc", "Date", "Subject"
_ENCRYPTED_TYPES = "multipart/encrypted", "application/pkcs7-mime", "application/x-pkcs7-mime"
_TRUNCATION_DEFECTS = (
    email.errors.CloseBoundaryNotFoundDefect,
    email.errors.StartBoundaryNotFoundDefect,
    email.errors.InvalidBase64LengthDefect,
)


def read_email_text(content: bytes, name: str, read_attachment: AttachmentReader) -> str:
    """Return the text of the MIME message `content`. Errors cite `name`.

    `read_attachment` takes the bytes and the name of a part that is not text, and returns its text.
    """
    try:
        message = email.message_from_bytes(content, policy=email.policy.default)
        texts = [_format_headers(message), *_iter_texts(message, name, read_attachment)]
    except RecursionError:
        raise InputError(f"{name} nests its parts too deeply. Save them as files.") from None
    return "\n\n".join(filter(None, map(str.strip, texts)))


def _format_headers(message: EmailMessage) -> str:
    # Parsed as unstructured text, an address or a date keeps its spelling and cannot be invalid.
    values = {key.title(): "".join(value.splitlines()) for key, value in message.raw_items()}
    parse_header = email.policy.default.header_factory
    return "\n".join(
        f"{key}: {parse_header('Subject', values[key])}" for key in _HEADERS if key in values
    )


def _iter_texts(part: EmailMessage, name: str, read_attachment: AttachmentReader) -> Iterator[str]:
    content_type = part.get_content_type()
    if content_type in _ENCRYPTED_TYPES:
        raise InputError(f"{name} is encrypted or in an S/MIME envelope. Save a decrypted copy.")
    content = cast(bytes, part.get_payload(decode=True))  # also records the defects of base64
    if any(isinstance(defect, _TRUNCATION_DEFECTS) for defect in part.defects):
        raise InputError(f"{name} is a damaged e-mail: a part is truncated. Export it again.")
    if file_name := part.get_filename():
        yield f"Attachment: {file_name}"
        name = f"{name}, attachment {file_name!r}"
    if part.is_multipart():
        for child in _select_children(part):
            if part.get_content_maintype() == "message":
                yield _format_headers(child)
            yield from _iter_texts(child, name, read_attachment)
    elif content_type == "text/html":
        yield read_html_text(
            _decode_text(part, content) if part.get_param("charset") else content, name
        )
    elif part.get_content_maintype() == "text":
        yield _decode_text(part, content).replace("\r\n", "\n")
    else:
        yield read_attachment(content, name)


def _select_children(part: EmailMessage) -> list[EmailMessage]:
    """Return the parts of `part`, without alternative versions and the images of an HTML body."""
    children = cast(list[EmailMessage], part.get_payload())
    if part.get_content_subtype() == "alternative":  # RFC 2046: the last is the most faithful
        bodies = [child for child in children if child.get_body(("html", "plain")) is not None]
        return bodies[-1:] or children
    if part.get_content_subtype() == "related":
        return [c for c in children if c.get_content_maintype() != "image" or c.is_attachment()]
    return children


def _decode_text(part: EmailMessage, content: bytes) -> str:
    try:
        return content.decode(part.get_content_charset("ascii"))
    except LookupError, ValueError:  # the charset is absent, unknown or wrong
        return content.decode(detect_encoding(content) or "utf-8", "replace")
