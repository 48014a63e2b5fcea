import io
import json
import subprocess
import sys
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from support.documents import DOCUMENTS_DIRECTORY, get_slot_values, train_talk_extractor
from support.invoices import format_text, generate_invoice

import regrain

FIXTURE = Path(__file__).parents[1] / "fixtures" / "extractor-version-1.model"
TEXT = "Speaker: Ann Lee\nTime: 9:45\nPlace: Room 7\nHost: Al Bo"


def write_modified_model(tmp_path, name, transform):
    train_talk_extractor().save(tmp_path / "good")
    with zipfile.ZipFile(tmp_path / "good") as good, zipfile.ZipFile(tmp_path / "bad", "w") as bad:
        for member in good.namelist():
            bad.writestr(
                member, transform(good.read(member)) if member == name else good.read(member)
            )
    return tmp_path / "bad"


def test_save_and_load_round_trip(tmp_path):
    trained = regrain.train(
        DOCUMENTS_DIRECTORY / "jobs.jsonl", expert=DOCUMENTS_DIRECTORY / "jobs.toml"
    )
    trained.save(tmp_path / "model")
    loaded = regrain.Extractor.load(tmp_path / "model")
    text = (DOCUMENTS_DIRECTORY / "jobs-new.csv").read_text(encoding="utf-8")
    assert (
        loaded.extract(text, explain=True).to_view()
        == trained.extract(text, explain=True).to_view()
    )
    view = trained.to_view()
    slots = tuple(replace(slot, examples=(), cues=()) for slot in view.slots)
    assert loaded.to_view() == replace(view, slots=slots)


def test_model_file_contains_no_word_of_the_documents(tmp_path):
    text = "Cardholder: Quentin Zabriskie 4111222233334444"
    regrain.train([{"text": text, "label": [[12, 29, "who"], [30, 46, "number"]]}] * 3).save(
        tmp_path / "model"
    )
    with zipfile.ZipFile(tmp_path / "model") as archive:
        content = b"".join(map(archive.read, archive.namelist())).lower()
    for word in text.lower().replace(":", "").split():
        assert word.encode() not in content
        assert word.encode("utf-32-le") not in content


def test_version_1_model_gives_same_confidences():
    spans = regrain.Extractor.load(FIXTURE).extract(TEXT)
    assert get_slot_values(spans) == [("speaker", "Ann Lee"), ("hour", "9:45"), ("room", "Room 7")]
    assert [span.confidence for span in spans] == [0.913, 0.819, 0.951]


def test_version_1_model_keeps_its_tokens_and_version(tmp_path):
    regrain.Extractor.load(FIXTURE).save(tmp_path / "model")
    extractor = regrain.Extractor.load(tmp_path / "model")
    assert extractor.extract(TEXT) == regrain.Extractor.load(FIXTURE).extract(TEXT)
    with zipfile.ZipFile(tmp_path / "model") as archive:
        assert json.loads(archive.read("model.json"))["version"] == 1
    assert extractor.extract_table([TEXT])["hour"].to_list() == ["9:45"]


def test_version_2_model_gives_same_rows():
    extractor = regrain.Extractor.load(FIXTURE.with_name("extractor-version-2.model"))
    rows, fields, items = generate_invoice(100)
    [(_, row)] = extractor.stream_rows([format_text(rows)])
    assert row.values.items() >= fields.items()
    assert [item.values for item in row.line_items] == items
    assert row.confidence == 0.954


def test_small_extraction_imports_no_heavy_library():
    script = (
        "import regrain, sys; assert regrain.Extractor.load(sys.argv[1]).extract(sys.argv[2]);"
        "assert not {'numba', 'polars', 'scipy'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, FIXTURE, TEXT], check=True)


def test_newer_format_version_is_rejected(tmp_path):
    path = write_modified_model(
        tmp_path, "model.json", lambda old: json.dumps(json.loads(old) | {"version": 9})
    )
    with pytest.raises(regrain.InputError, match=r"version 9.*Upgrade"):
        regrain.Extractor.load(path)


@pytest.mark.parametrize("array", [np.zeros((2, 2)), np.array([{}], object)])
def test_invalid_array_shape_or_dtype_is_rejected(array, tmp_path):
    np.save(content := io.BytesIO(), array)
    with pytest.raises(regrain.InputError, match="damaged"):
        regrain.Extractor.load(
            write_modified_model(tmp_path, "table0.3.npy", lambda _: content.getvalue())
        )


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("model.json", b'"commonest_order": [', b'"commonest_order": [{}, '),
        ("model.json", b'"slots": [{', b'"slots": ["text", {'),
        ("model.json", b'"held_out_f": ', b'"held_out_f": NaN, "other": '),
        ("model.json", b'"chain": ', b'"chain": NaN, "other": '),
        ("model.json", b'"kind": "', b'"kind": "x'),
        ("model.json", b'"ranked_slots": [', b'"ranked_slots": ["x"'),
        ("habits.npy", b"}", b"("),
        ("habits.npy", b"<f8", b"<i8"),
    ],
)
def test_corrupt_member_is_rejected_on_load(name, old, new, tmp_path):
    path = write_modified_model(tmp_path, name, lambda content: content.replace(old, new, 1))
    with pytest.raises(regrain.InputError, match="damaged"):
        regrain.Extractor.load(path)


@pytest.mark.parametrize("size", [0, 100, -30])
def test_truncated_file_is_rejected(size, tmp_path):
    (tmp_path / "cut").write_bytes(FIXTURE.read_bytes()[:size])
    with pytest.raises(regrain.InputError, match="not a model file, or is damaged"):
        regrain.Extractor.load(tmp_path / "cut")
