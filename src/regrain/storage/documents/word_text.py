"""Reads the text of a Word file: its headers, body, text boxes, tables and footers."""

import io
import zipfile
import zlib
from collections.abc import Iterator
from typing import Any

import docx
from docx.opc.constants import RELATIONSHIP_TYPE
from docx.opc.exceptions import OpcError

from regrain.errors import InputError
from regrain.storage.documents import limits

# Tracked deletions, paragraph properties (whose tab stops are not text) and duplicate drawings.
_SKIPPED_TAGS = {"del", "moveFrom", "pPr", "Fallback"}
_CHARACTER_BY_TAG = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
_ZIP_ERRORS = zipfile.BadZipFile, zlib.error, EOFError, RuntimeError
_CONTENT_ERRORS = OpcError, KeyError, ValueError, SyntaxError, AttributeError


def read_word_text(content: bytes, name: str) -> str:
    """Return a line for each paragraph and table row of the .docx `content`. Errors cite `name`."""
    try:
        _check_expanded_size(content, name)
        document = docx.Document(io.BytesIO(content))
        headers, footers = (
            [rel.target_part.element for rel in document.part.rels.values() if rel.reltype == kind]
            for kind in (RELATIONSHIP_TYPE.HEADER, RELATIONSHIP_TYPE.FOOTER)
        )
        texts = ["".join(_iter_text(root)) for root in (*headers, document.element, *footers)]
    except InputError:
        raise
    except (*_ZIP_ERRORS, *_CONTENT_ERRORS):
        raise InputError(
            f"{name} is a damaged Word file, or another kind of zip archive. "
            "Save it as .docx or PDF, or unpack it."
        ) from None
    return "\n".join(dict.fromkeys(filter(None, map(str.strip, texts))))


def _check_expanded_size(content: bytes, name: str) -> None:
    members = zipfile.ZipFile(io.BytesIO(content)).infolist()
    total_bytes = sum(member.file_size for member in members)
    xml_bytes = sum(m.file_size for m in members if m.filename.endswith((".xml", ".rels")))
    limits.check_limit(name, total_bytes, limits.MAX_FILE_BYTES, "uncompressed bytes")
    limits.check_limit(name, xml_bytes, limits.MAX_MARKUP_BYTES, "bytes of XML")


def _iter_text(parent: Any) -> Iterator[str]:
    for element in parent.iterchildren("{*}*"):
        tag = element.tag.rpartition("}")[2]
        if tag == "t":
            yield element.text or ""
        elif tag in _CHARACTER_BY_TAG:
            yield _CHARACTER_BY_TAG[tag]
        elif tag == "tr" and len(element.findall("{*}tc")) > 1:
            is_layout_row = element.find(".//{*}tbl") is not None
            text = "".join(_iter_text(element)).strip()
            yield (text if is_layout_row else " ".join(filter(None, text.split("\n")))) + "\n"
        elif tag not in _SKIPPED_TAGS:
            yield "\n" * (tag == "txbxContent")
            yield from _iter_text(element)
            yield "\n" * (tag == "p")
