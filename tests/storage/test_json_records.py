import json

import pytest

from regrain.errors import InputError
from regrain.storage.json_records import find_value_spans, iter_json_lines, iter_json_records
from regrain.storage.text_files import TextFile


def test_line_numbers_count_blank_lines(tmp_path):
    (path := tmp_path / "a.jsonl").write_text('{"a": "x\u2028"}\n\n[2]\n{', encoding="utf-8")
    records = iter_json_lines(TextFile(path).iter_lines(), "a.jsonl")
    assert next(records) == (1, '{"a": "x\u2028"}\n', {"a": "x\u2028"})
    assert next(records) == (3, "[2]\n", [2])
    with pytest.raises(InputError, match=r"a\.jsonl, line 4 is not valid JSON"):
        next(records)


def test_error_handler_receives_invalid_lines_and_reading_continues():
    errors = []
    records = iter_json_lines(["```json", "{}"], "a.jsonl", on_error=errors.append)
    assert list(records) == [(2, "{}", {})]
    (error,) = errors
    assert "line 1 is not valid JSON" in str(error)
    assert "starts with '```json'" in str(error)


@pytest.mark.parametrize(
    ("chunks", "unit"), [([b'[{"a": 1},', b" {}]"], "document"), ([b'{"a": 1}\n{', b"}"], "line")]
)
def test_records_from_array_or_lines(chunks, unit):
    expected = [(f"f, {unit} 1", 1, {"a": 1}), (f"f, {unit} 2", 2, {})]
    assert list(iter_json_records(iter(chunks), "f")) == expected


def test_value_spans_select_source_text():
    text = ' { "a" :1.10,"b": {"a": ["}"]} , "c\\"": "x"}\n'
    values = {key: text[span] for key, span in find_value_spans(text).items()}
    assert values["a"] == "1.10"
    assert {key: json.loads(value) for key, value in values.items()} == json.loads(text)
