"""Persists a review's rules. The in-memory state is never newer than the file."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from regrain.errors import InputError
from regrain.quality.rules.model import Rules
from regrain.storage.atomic_write import validate_output_path, write_text
from regrain.storage.text_files import AnyPath, read_text
from regrain.storage.versioning import check_unmodified, get_file_revision


class RulesStore:
    def __init__(self, path: AnyPath, inputs: Sequence[AnyPath]) -> None:
        self.path = Path(path)
        if self.path.suffix.lower() != ".toml":
            raise InputError(f"--rules {path}: the name must end in .toml.")
        self._inputs = inputs
        validate_output_path(self.path, self._inputs)
        self._rules = Rules({})
        self._loaded_revision = ""
        self._is_hand_edited = False

    def get_revision(self) -> str:
        return get_file_revision(self.path)

    @property
    def exists(self) -> bool:
        return bool(self._loaded_revision)

    @property
    def is_modified(self) -> bool:
        """Whether the file was modified externally since it was loaded."""
        return self.get_revision() != self._loaded_revision

    @contextmanager
    def load(self) -> Iterator[Rules]:
        """Yield the rules in the file. They count as loaded only if the block succeeds."""
        revision = self.get_revision()
        rules = Rules.load(self.path) if revision else Rules({})
        is_hand_edited = bool(revision) and read_text(self.path) != str(rules)
        yield rules
        self._rules, self._loaded_revision, self._is_hand_edited = rules, revision, is_hand_edited

    def write(self, rules: Rules) -> None:
        """Save `rules`, preserving the file's comments and its rules of other columns."""
        check_unmodified(self.path, self.get_revision(), self._loaded_revision)
        rules = rules.with_columns({**self._rules.columns, **rules.columns})
        if self._is_hand_edited:
            rules.save(self.path, inputs=self._inputs)
        else:  # many times faster, because the file is not parsed
            write_text(self.path, str(rules), self._inputs)
        self._rules, self._loaded_revision = rules, self.get_revision()

    def move_to_backup(self) -> Path:
        """Rename the file to an unused name, and return that."""
        paths = (self.path.with_name(f"{self.path.name}.{number}.bak") for number in count(1))
        backup = next(path for path in paths if not path.exists())
        try:
            self.path.rename(backup)
        except OSError as error:
            raise InputError(f"{self.path} cannot be renamed: {error.strerror}.") from None
        self._loaded_revision, self._is_hand_edited = "", False
        return backup
