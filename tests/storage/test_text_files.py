import gzip
import subprocess
import sys

import pytest

from regrain.errors import InputError
from regrain.storage import text_files
from regrain.storage.text_files import read_lines, read_text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("compress", [bytes, gzip.compress])
def test_encoding_and_compression_are_detected(tmp_path, encoding, compress):
    content = "café €5\r\n\n b\x0cc\rd\n"
    (path := tmp_path / "a.txt").write_bytes(compress(content.encode(encoding)))
    assert read_text(path) == content
    assert read_lines(path) == ["café €5", "", " b\x0cc", "d"]


def test_decoding_error_names_line(tmp_path, monkeypatch):
    monkeypatch.setattr(text_files, "CHUNK_BYTES", 10)
    (path := tmp_path / "a.txt").write_bytes(b"line\n" * 20 + b"caf\xe9\n")
    with pytest.raises(InputError, match=r"line 21: byte 0xE9 is not utf-8 text.*--encoding"):
        read_text(path, "utf-8")
    with pytest.raises(InputError, match="not a known encoding"):
        read_text(path, "klingon")


def test_standard_input_imports_no_heavy_library():
    program = (
        "import sys; from regrain.storage import atomic_write, text_files\n"
        "print(text_files.read_lines('-'), {'polars', 'numpy', 'chardet'} & set(sys.modules))"
    )
    process = subprocess.run([sys.executable, "-c", program], input=b"a\nb\n", capture_output=True)
    assert process.stdout == b"['a', 'b'] set()\n"


def test_oversized_line_is_rejected(tmp_path, monkeypatch):
    monkeypatch.setattr(text_files, "CHUNK_BYTES", 10)
    monkeypatch.setattr(text_files, "MAX_ROW_BYTES", 100)
    (path := tmp_path / "a.jsonl").write_text("{}\n" * 100 + "1" * 200)
    with pytest.raises(InputError, match="line 101 exceeds"):
        read_text(path)
