import datetime
import subprocess
import sys
from decimal import Decimal

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support.tables import apply_repairs

from regrain.errors import InputError
from regrain.storage.formats import parquet
from regrain.storage.sources import open_table


def build_table(code, number):
    return pa.table(
        {
            "code": ["a", None, code],
            "word": pa.array(["a", "a", code]).dictionary_encode(),
            "small": pa.array([1, None, number], pa.uint16()),
            "money": pa.array([Decimal("1.10")] * 3, pa.decimal128(9, 2)),
            "when": pa.array([datetime.datetime(2024, 1, 31)] * 3, pa.timestamp("ms", "UTC")),
            "pairs": pa.array([[("k", 1)]] * 3, pa.map_(pa.string(), pa.int8())),
        },
        metadata={"owner": "sales"},
    )


def test_repair_preserves_types_and_metadata(tmp_path, monkeypatch):
    monkeypatch.setattr(parquet, "_ROW_GROUP_SIZE", 2)
    path, output = tmp_path / "in[1].parquet", tmp_path / "out.parquet"
    pq.write_table(build_table("x", 7), path, compression="gzip")
    apply_repairs(path, {}, output)
    assert output.read_bytes() == path.read_bytes()

    apply_repairs(path, {("code", "x"): "y", ("word", "x"): "y", ("small", "7"): "8"}, output)
    assert pq.read_table(output).to_pylist() == build_table("y", 8).to_pylist()
    assert pq.read_schema(output).equals(pq.read_schema(path), check_metadata=True)
    assert pq.read_metadata(output).row_group(0).column(0).compression == "GZIP"
    with pytest.raises(InputError, match="cannot hold the repair '70000'"):
        apply_repairs(path, {("small", "7"): "70000"}, tmp_path / "no.parquet")
    assert not (tmp_path / "no.parquet").exists()


def test_truncated_file_is_rejected(tmp_path):
    pq.write_table(build_table("x", 7), path := tmp_path / "in.parquet")
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(InputError, match=r"in\.parquet is not a valid Parquet file"):
        open_table(path)


def test_plain_types_are_read_without_importing_pyarrow(tmp_path):
    pl.DataFrame({"zip": ["00501"], "count": [1], "price": [1.5]}).write_parquet(tmp_path / "a.pq")
    script = (
        "import sys; from regrain.storage.sources import open_table; "
        "print(open_table('a.pq').sample_rows(1)['zip'][0], 'pyarrow' in sys.modules)"
    )
    output = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    assert output == "00501 False\n"
