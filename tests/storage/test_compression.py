import gzip
import zipfile

import pytest
from support.tables import apply_repairs, read_rows

from regrain.errors import InputError
from regrain.storage import compression
from regrain.storage.sources import open_table

CONTENT = "id,town\n1,Bern\n"


def write_archive(path, members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


@pytest.mark.parametrize(
    "members",
    [
        {"export/a.csv": CONTENT, "__MACOSX/export/._a.csv": "\0", "README.txt": "Towns"},
        {"a.txt": CONTENT},
        {"a.json": '[{"id": 1, "town": "Bern"}]'},
    ],
)
def test_zipped_table_is_read(tmp_path, members):
    assert read_rows(write_archive(tmp_path / "a.zip", members)) == [("id", "town"), ("1", "Bern")]


def test_zipped_table_is_repaired_to_plain_text(tmp_path):
    path = write_archive(tmp_path / "a.zip", {"a.csv": CONTENT})
    apply_repairs(path, {("town", "Bern"): "Biel"}, tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text() == "id,town\n1,Biel\n"
    with pytest.raises(InputError, match="unsupported extension"):
        apply_repairs(path, {}, tmp_path / "out.zip")


def test_ambiguous_or_truncated_archive_is_rejected(tmp_path):
    path = write_archive(tmp_path / "a.zip", {"a.csv": CONTENT, "b.csv": CONTENT})
    with pytest.raises(InputError, match="zip archive of 2 files"):
        open_table(path)
    path.write_bytes(path.read_bytes()[:60])
    with pytest.raises(InputError, match="truncated or corrupt"):
        open_table(path)


@pytest.mark.parametrize("name", ["a.zip", "a.csv.gz"])
def test_expansion_is_limited_before_parsing(tmp_path, monkeypatch, name):
    path, content = tmp_path / name, CONTENT + "2,Biel\n" * 3_000_000
    if name == "a.zip":
        write_archive(path, {"a.csv": content})
    else:
        path.write_bytes(gzip.compress(content.encode()))
    assert open_table(path).count_rows() == 3_000_001
    monkeypatch.setattr(compression, "MAX_OVERCOMPRESSED_BYTES", 10 << 20)
    with pytest.raises(InputError, match="over 10 MB of it expand more than 200 times"):
        open_table(path)
