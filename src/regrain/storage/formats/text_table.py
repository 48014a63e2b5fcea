"""The base class of tables in text files."""

from regrain.progress import Progress
from regrain.storage.batched_table import FileTable
from regrain.storage.file_formats import get_extension
from regrain.storage.text_files import AnyPath, TextFile


class TextTable(FileTable):
    def __init__(self, file: TextFile, progress: Progress) -> None:
        self.name, self._file, self._progress = file.name, file, progress

    @property
    def notes(self) -> tuple[str, ...]:
        return (*self._file.notes, *self._notes)

    def can_copy_to(self, output: AnyPath) -> bool:
        """A copy is plain or gzipped text, so its name must not claim a zip archive."""
        return get_extension(output) != ".zip" and super().can_copy_to(output)
