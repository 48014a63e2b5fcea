import subprocess
import sys

import pytest

from regrain.errors import InputError
from regrain.storage.atomic_write import write_atomically, write_text
from regrain.storage.output_group import commit_together


def test_input_is_rejected_under_any_path_alias(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (source := tmp_path / "in.csv").write_text("data")
    (tmp_path / "soft.csv").symlink_to(source)
    (tmp_path / "hard.csv").hardlink_to(source)
    for alias in ("./in.csv", f"../{tmp_path.name}/in.csv", "soft.csv", "hard.csv"):
        with pytest.raises(InputError, match="also an input"):
            write_text(alias, "new", inputs=[source])
    assert source.read_text() == "data"


def test_replacement_requires_overwrite_and_preserves_permissions(tmp_path):
    write_text(path := tmp_path / "rules.toml", "old")
    path.chmod(0o600)
    with pytest.raises(InputError, match="--force"):
        write_text(path, "new", overwrite=False)
    write_text(path, "new")
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("new", 0o600)


def test_a_full_disk_keeps_the_old_file(tmp_path):
    write_text(path := tmp_path / "out.txt", "old")
    with pytest.raises(InputError, match="No space left"), write_atomically(path) as file:
        file.write(b"half")
        raise OSError(28, "No space left on device")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_write_removes_stale_temporary_files(tmp_path):
    program = (
        "import os; from regrain.storage.atomic_write import write_atomically as write\n"
        "with write('out.txt') as file: file.write(b'half'); file.flush(); os._exit(9)"
    )
    assert subprocess.run([sys.executable, "-c", program], cwd=tmp_path).returncode == 9
    assert [file.suffix for file in tmp_path.iterdir()] == [".part"]
    (tmp_path / ".out.txt.mine.part").write_text("the user's own")
    write_text(tmp_path / "out.txt", "whole")
    assert {file.name for file in tmp_path.iterdir()} == {"out.txt", ".out.txt.mine.part"}


def test_concurrent_writers_both_finish(tmp_path):
    with write_atomically(path := tmp_path / "out.txt") as first_file:
        first_file.write(b"slow ")
        first_file.flush()
        write_text(path, "quick")
        assert path.read_text() == "quick"
        first_file.write(b"writer")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["slow writer"]


def test_missing_directory_is_rejected(tmp_path):
    with pytest.raises(InputError, match="does not exist"):
        write_text(tmp_path / "none" / "out.txt", "")


def run_write(path, **streams):
    program = f"from regrain.storage.atomic_write import write_text; write_text({path!r}, 'new')"
    return subprocess.run([sys.executable, "-c", program], stderr=subprocess.PIPE, **streams)


def test_redirected_standard_input_is_not_replaced(tmp_path):
    (path := tmp_path / "in.csv").write_text("old")
    with path.open() as file:
        assert b"also an input" in run_write(str(path), stdin=file).stderr
    assert path.read_text() == "old"


def test_standard_output_path_appends(tmp_path):
    (path := tmp_path / "log").write_text("old ")
    with path.open("a") as file:
        run_write("/dev/stdout", stdout=file)
    assert path.read_text() == "old new"


def test_copy_of_a_private_file_is_private(tmp_path):
    (source := tmp_path / "in.csv").touch(0o600)
    write_text(path := tmp_path / "out.csv", "copy", [source])
    assert path.stat().st_mode & 0o777 == 0o600


def test_read_only_output_is_rejected(tmp_path):
    (path := tmp_path / "out.csv").touch(0o444)
    with pytest.raises(InputError, match="read-only"):
        write_text(path, "new")


def test_failed_rename_restores_the_other_outputs(tmp_path):
    (tmp_path / "old").write_text("old")
    with pytest.raises(InputError, match="blocked could not be written"), commit_together():
        for name in ("old", "new", "blocked"):
            write_text(tmp_path / name, "new")
        (tmp_path / "blocked").mkdir()
    assert {path.name for path in tmp_path.iterdir()} == {"old", "blocked"}
    assert (tmp_path / "old").read_text() == "old"
