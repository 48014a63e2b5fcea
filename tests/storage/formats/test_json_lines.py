import json
from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.tables import apply_repairs, read_rows, select_all_cells

from regrain.errors import InputError
from regrain.storage import text_files
from regrain.storage.sources import open_table
from regrain.storage.table import NATIVE

CONTENT = (
    '{"price": 1.10, "ok": true, "in": {"code": "x"}, "code" :"x"}\r\n'
    "\n"
    '{ "code":"\\u00e9","price":1e5,"late":"é" }'
)


@pytest.fixture
def path(tmp_path):
    (tmp_path / "in.jsonl").write_bytes(CONTENT.encode())
    return tmp_path / "in.jsonl"


def test_number_text_is_preserved_and_late_keys_are_columns(path):
    assert read_rows(path) == [
        ("price", "ok", "in", "code", "late"),
        ("1.10", NATIVE, NATIVE, "x", None),
        ("1e5", None, None, "é", "é"),
    ]
    assert select_all_cells(open_table(path))["line"].unique().to_list() == [1, 3]


def test_repair_preserves_other_bytes(path, tmp_path):
    output = tmp_path / "out.jsonl"
    apply_repairs(path, {}, output)
    assert output.read_bytes() == CONTENT.encode()
    repairs = {("code", "x"): 'y"', ("price", "1.10"): "1.20", ("price", "1e5"): "01"}
    apply_repairs(path, repairs, output)
    expected = CONTENT.replace(':"x"', ':"y\\""').replace("1.10", "1.20").replace("1e5", '"01"')
    assert output.read_bytes() == expected.encode()


def test_lone_surrogate_is_escaped(path):
    path.write_text('{"a": "x\\ud83d"}\n')
    assert read_rows(path)[1] == ("x\\ud83d",)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"a": 1}\n{"a": "x', "line 2 is not valid JSON"),
        ('{"a": 1}\n[1]\n', "line 2 is not a JSON object"),
        ("[" * 100_000, "line 1: the JSON nests too deeply"),
        ("\n", "is empty"),
    ],
    ids=range(4),
)
def test_invalid_file_is_rejected(path, content, message):
    path.write_text(content)
    with pytest.raises(InputError, match=message):
        open_table(path)


@settings(derandomize=True, deadline=None, database=None, max_examples=100)
@given(
    st.lists(
        st.builds(lambda a, b: {"a": a, "b": b}, st.text(), st.integers()), min_size=1, max_size=5
    ),
    st.sampled_from(["lines", "array", "indented array"]),
    st.booleans(),
    st.sampled_from([16, 1 << 20]),
    st.text(min_size=1),
)
def test_read_and_repair_match_json_module(
    tmp_path_factory, records, layout, ensure_ascii, chunk_bytes, new
):
    def serialize(records):
        if layout == "lines":
            return "".join(json.dumps(r, ensure_ascii=ensure_ascii) + "\n" for r in records)
        return json.dumps(
            records, ensure_ascii=ensure_ascii, indent=None if layout == "array" else 1
        )

    directory = tmp_path_factory.mktemp("json")
    path, output = directory / "in.json", directory / "out.json"
    path.write_bytes(serialize(records).encode())
    with mock.patch.object(text_files, "CHUNK_BYTES", chunk_bytes):
        assert read_rows(path)[1:] == [(r["a"] or None, str(r["b"])) for r in records]
        apply_repairs(path, {}, output)
        assert output.read_bytes() == path.read_bytes()
        apply_repairs(path, {("a", old := records[0]["a"] or "absent"): new}, output)
    content = output.read_bytes()
    actual = (
        list(map(json.loads, content.splitlines())) if layout == "lines" else json.loads(content)
    )
    assert actual == [r | {"a": new} if r["a"] == old else r for r in records]


def test_array_is_converted_to_json_lines(tmp_path):
    (path := tmp_path / "in.json").write_text('[\n {"a": "x"},\n {"a": "y"}\n]\n')
    apply_repairs(path, {("a", "x"): "z"}, tmp_path / "out.jsonl")
    assert (tmp_path / "out.jsonl").read_text() == '{"a":"z"}\n{"a":"y"}\n'


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('[{"a": 1},\n{"a": "x', "line 2: record 2 .*Unterminated string"),
        ('[{"a": 1},\n2]', "line 2: record 2"),
        ('[{"a": 1}', "record 2"),
        ('[{"a": 1}]\n[{"a": 2}]', "record 2"),
        ("[ ]\n", "is empty"),
    ],
)
def test_invalid_array_is_rejected(path, content, message):
    path.write_text(content)
    with pytest.raises(InputError, match=message):
        open_table(path)
