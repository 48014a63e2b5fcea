import json

import pytest
from support.commands import write_lines
from support.documents import documents_directory  # noqa: F401
from support.lessons import create_lesson, export_table, get_annotations, label_text, read_records

from regrain.errors import InputError

ANN = "Ann Lee speaks in Room 4"


@pytest.mark.parametrize(
    ("name", "variant"), [("date", "Date"), ("café", "cafe\u0301"), ("straße", " STRASSE")]
)
def test_name_variant_is_the_same_slot(name, variant):
    lesson = create_lesson(ANN)
    lesson.label(0, 3, name)
    lesson.label(18, 24, variant)
    assert lesson.slots == (name,)
    lesson.add_slot("other")
    for operation in lesson.add_slot, lambda new: lesson.rename_slot("other", new):
        with pytest.raises(InputError, match="already exists"):
            operation(variant)
    lesson.rename_slot(name, variant)
    assert lesson.slots == (variant.strip(), "other")


def test_name_variants_in_version_1_files_are_merged():
    labels = [[0, 3, "who"], [0, 3, "Who"], [18, 24, "WHO"]]
    write_lines("l.jsonl", json.dumps({"text": ANN, "label": labels}))
    state = {"format": 1, "slots": ["who", "Who"], "opened": None, "drafts": {}, "skipped": []}
    write_lines(".l.jsonl.teach", json.dumps(state))
    lesson = create_lesson(ANN)
    assert (lesson.slots, export_table(lesson)["who"].to_list()) == (("who",), ["Ann | Room 4"])


@pytest.mark.parametrize("name", ["document", "Text", "confidence"])
def test_slot_named_like_another_column_is_exported(name):
    lesson = create_lesson(ANN)
    lesson.label(0, 7, name)
    lesson.finish()
    assert export_table(lesson).row(0)[1:4] == (ANN, "Ann Lee", 1.0)


def test_merge_keeps_the_target_where_labels_overlap():
    lesson = create_lesson(ANN)
    for text, slot in ("Ann", "name"), ("Room 4", "name"), ("speaks", "verb"), ("Ann Lee", "who"):
        label_text(lesson, text, slot)
    lesson.finish()
    lesson.reopen(*lesson.finished)
    label_text(lesson, "Lee", "name", also=True)
    lesson.merge_slot("name", "who")
    assert get_annotations(lesson) == [("Ann Lee", "who"), ("speaks", "verb"), ("Room 4", "who")]
    assert read_records()[0]["label"] == [[0, 7, "who"], [8, 14, "verb"], [18, 24, "who"]]
    assert lesson.slots == ("verb", "who")
    with pytest.raises(InputError, match="into itself"):
        lesson.merge_slot("who", "Who")


def test_document_stays_finished_after_its_only_slot_is_dropped():
    write_lines("l.jsonl", json.dumps({"text": ANN, "label": [[0, 7, "who"]]}))
    create_lesson(ANN).remove_slot("who")
    lesson = create_lesson(ANN)
    assert (lesson.slots, lesson.extractor, lesson.waiting) == ((), None, 0)
