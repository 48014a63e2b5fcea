"""Resolves the relationships between the parts of an xlsx or xlsb zip package."""

import posixpath
from xml.etree import ElementTree
from zipfile import ZipFile


def find_workbook_member(archive: ZipFile) -> str | None:
    """Return the name of the workbook part of `archive`, or None if it is no such package."""
    if "_rels/.rels" not in archive.NameToInfo:
        return None
    return dict(read_relationships(archive, "").values())["officeDocument"]


def read_relationships(archive: ZipFile, member: str) -> dict[str, tuple[str, str]]:
    """Map each relationship ID of `member` in `archive` to its type and its target member."""
    directory, file_name = posixpath.split(member)
    root = ElementTree.fromstring(
        archive.read(posixpath.join(directory, "_rels", f"{file_name}.rels"))
    )
    return {
        element.attrib["Id"]: (
            element.attrib["Type"].rpartition("/")[2],
            posixpath.normpath(posixpath.join("/", directory, element.attrib["Target"]))[1:],
        )
        for element in root
    }
