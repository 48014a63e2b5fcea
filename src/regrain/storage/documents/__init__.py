"""Reads documents from files, directories, lines, JSON records or a table column."""

from regrain.storage.documents.file_text import read_document_text
from regrain.storage.documents.limits import MAX_DOCUMENT_LENGTH
from regrain.storage.documents.reader import DocumentReader
from regrain.storage.documents.source import Document
from regrain.storage.file_formats import is_table

__all__ = ["MAX_DOCUMENT_LENGTH", "Document", "DocumentReader", "is_table", "read_document_text"]
