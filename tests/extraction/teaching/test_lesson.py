import json
import shutil
from pathlib import Path

import pytest
from support.commands import run_expecting_error, write_lines
from support.documents import documents_directory, generate_talks  # noqa: F401
from support.lessons import create_lesson, get_annotations, read_records

import regrain
from regrain.errors import InputError
from regrain.extraction import corpus
from regrain.extraction.teaching import Lesson
from regrain.extraction.teaching.active_learning import MAX_CANDIDATES, select_next_document
from regrain.storage.labels import read_labels

FIXTURES = Path(__file__).parents[2] / "fixtures"
ANN = "Ann Lee speaks in Room 4"


def test_trains_suggests_and_estimates_accuracy():
    gold = {talk["text"]: talk["label"] for talk in generate_talks(30)}
    lesson = create_lesson(*gold)
    for _ in range(8):
        while lesson.sheet.annotations:
            lesson.remove(0, 1000)
        for span in gold[lesson.sheet.text]:
            lesson.label(*span)
        lesson.finish()
    assert [list(mark[:3]) for mark in lesson.sheet.annotations] == gold[lesson.sheet.text]
    assert all(mark.confidence > 0.5 for mark in lesson.sheet.annotations)
    assert list(lesson.count_labels().values()) == [8] * 3
    value, lower, upper = lesson.estimate_accuracy().overall
    assert 0.8 < lower < value <= upper <= 1
    assert all(item["reviewed"] and item["label"] == gold[item["text"]] for item in read_records())
    assert (len(read_records()), lesson.waiting) == (8, 22)


def test_draft_resumes_and_is_excluded_from_training():
    lesson = create_lesson(ANN, "Bo speaks", "Cy speaks")
    lesson.add_slot("empty")
    lesson.label(0, 2, "speaker")
    resumed = Lesson(["d.jsonl"], "l.jsonl")
    assert (resumed.sheet, resumed.slots, read_records()) == (
        lesson.sheet,
        ("empty", "speaker"),
        [],
    )
    Path("l.jsonl").unlink()
    assert Lesson(["d.jsonl"], "l.jsonl").slots == ()


def test_labels_snap_to_tokens_replace_and_overlap():
    lesson = create_lesson(ANN)
    lesson.label(1, 8, "speaker")
    lesson.label(0, 7, "host")
    assert get_annotations(lesson) == [("Ann Lee", "host")]
    lesson.label(0, 7, "speaker", also=True)
    lesson.label(0, 24, "heading")
    lesson.label(4, 7, "host")
    assert get_annotations(lesson) == [("Ann Lee", "speaker"), (ANN, "heading"), ("Lee", "host")]
    lesson.remove(4, 7)
    assert get_annotations(lesson) == [("Ann Lee", "speaker"), (ANN, "heading")]


def test_slots_overlapping_in_training_do_not_replace_each_other():
    lesson = create_lesson(ANN)
    lesson.label(0, 7, "speaker")
    lesson.label(0, 24, "heading")
    lesson.finish()
    lesson.reopen(*lesson.finished)
    lesson.label(0, 7, "heading")
    assert get_annotations(lesson) == [("Ann Lee", "heading"), ("Ann Lee", "speaker")]


def test_undo_reverts_every_operation():
    lesson = create_lesson(ANN, "Bo Li speaks", "Cy Wu speaks")
    steps = [
        lambda: lesson.label(0, 2, "speaker"),
        lambda: lesson.add_slot("room"),
        lesson.finish,
        lambda: lesson.rename_slot("speaker", "who"),
        lambda: lesson.merge_slot("who", "room"),
        lambda: lesson.add_slot("who"),
        lambda: lesson.remove_slot("who"),
        lesson.skip,
        lesson.restore_skipped,
        lambda: lesson.reopen(*lesson.finished),
        lambda: lesson.remove(0, 2),
        lesson.finish,
    ]

    def get_state():
        return (
            lesson.sheet,
            lesson.slots,
            lesson.waiting,
            (Path("l.jsonl").exists() and read_records()) or [],
        )

    snapshots = []
    for step in steps:
        snapshots.append(get_state())
        step()
    assert [(item["label"], item["reviewed"]) for item in read_records()] == [([], True)]
    while snapshots:
        lesson.undo()
        assert get_state() == snapshots.pop()
    assert not lesson.can_undo


def test_other_records_and_fields_are_preserved_verbatim():
    other = '{"id":1,"text":"Zo\\u00eb  sings","label":[[0,3,"singer"]],"cost":1.10}\r'
    unlabelled = '{"text":"Not mine","label":[]}'
    extra = '"meta": {"n":0.10000000000000000001,"q":"\\"}"}'
    write_lines("l.jsonl", other, f'{{"id":7,{extra},"text":"{ANN}","labels":[]}}', unlabelled)
    lesson = create_lesson(ANN)
    lesson.label(0, 7, "speaker")
    lesson.finish()
    updated_line = (
        f'{{"id": 7, {extra}, "text": "{ANN}", "labels": [[0, 7, "speaker"]], "reviewed": true}}'
    )
    assert Path("l.jsonl").read_bytes().decode() == f"{other}\n{updated_line}\n{unlabelled}\n"


@pytest.mark.parametrize(
    "spans",
    [
        {"label": [[5, 12, "who"]]},
        {"entities": [{"id": 3, "start_offset": 5, "end_offset": 12, "label": "who"}]},
        {"spans": [{"start": 5, "end": 12, "label": "who"}]},
    ],
)
@pytest.mark.parametrize("suffix", ["", " speaks today"])
def test_utf16_offsets_are_realigned(spans, suffix):
    text = f"😀😀 Ann Lee{suffix}"
    write_lines("l.jsonl", json.dumps({"text": text, **spans}))
    lesson = create_lesson(text)
    lesson.reopen(*lesson.finished)
    assert get_annotations(lesson) == [("Ann Lee", "who")]
    lesson.finish()
    assert read_labels(["l.jsonl"])[0]["label"] == [[3, 10, "who"]]
    assert [record.fillers for record in create_lesson(text).finished.values()] == [["Ann Lee"]]


def test_training_error_leaves_the_files_unchanged(monkeypatch):
    monkeypatch.setattr(corpus, "_MAX_CORPUS_CHARACTERS", 10)
    lesson = create_lesson(ANN)
    lesson.label(0, 7, "speaker")
    with pytest.raises(InputError, match="limit"):
        lesson.finish()
    assert (read_records(), get_annotations(create_lesson(ANN))) == ([], [("Ann Lee", "speaker")])


def test_entity_ids_are_preserved_by_edit_and_rename():
    ann = {"id": 9, "label": "who", "start_offset": 0, "end_offset": 7, "by": "import"}
    write_lines(
        "l.jsonl", json.dumps({"text": ANN, "entities": [ann], "relations": [{"from_id": 9}]})
    )
    lesson = create_lesson(ANN)
    lesson.reopen(*lesson.finished)
    lesson.label(18, 24, "room")
    lesson.finish()
    lesson.rename_slot("who", "speaker")
    [record] = read_records()
    assert record["entities"][0] == ann | {"label": "speaker"}
    assert record["entities"][1]["id"] > 9
    assert record["relations"] == [{"from_id": 9}]
    assert regrain.train("l.jsonl").slots == ("speaker", "room")


def test_concurrent_modification_is_not_overwritten_or_undone():
    lesson = create_lesson(ANN)
    lesson.label(0, 7, "speaker")
    write_lines("l.jsonl", '{"text": "Bo sings", "label": [[0, 2, "speaker"]]}')
    with pytest.raises(InputError, match="changed just now"):
        lesson.finish()
    lesson.refresh()
    assert not lesson.can_undo
    lesson.finish()
    assert [item["text"] for item in read_records()] == ["Bo sings", ANN]


def test_table_prefers_labels_to_predictions():
    shutil.copy("jobs.jsonl", "l.jsonl")
    lesson = Lesson(["jobs-new.csv"], "l.jsonl")
    text = lesson.sheet.text
    lesson.label(0, len(text), "all of it")
    lesson.finish()
    lesson.write_table("t.jsonl")
    [row] = [row for row in read_records("t.jsonl") if text in row.values()]
    assert (row["all of it"], row["company"]) == (" ".join(text.split()), None)
    assert any(row["company"] for row in read_records("t.jsonl"))


def test_finish_reads_bounded_document_count(monkeypatch):
    lesson = create_lesson(*(f"Ann speaks in Room {number}" for number in range(20_000)))
    Path("d.jsonl").unlink()
    streamed, stream = [], regrain.Extractor.stream

    def record_stream(extractor, texts, **options):
        streamed.extend(texts := list(texts))
        return stream(extractor, texts, **options)

    monkeypatch.setattr(regrain.Extractor, "stream", record_stream)
    lesson.label(0, 3, "speaker")
    lesson.finish()
    assert (len(streamed), lesson.waiting) == (MAX_CANDIDATES, 19_999)


def test_each_distinct_document_is_shown_once():
    lesson, seen = create_lesson(*"abcdefg", "a", " "), []
    while lesson.sheet:
        seen.append(lesson.sheet.text)
        lesson.skip()
    assert sorted(seen) == list("abcdefg")


def test_selects_frequent_unlabelled_layout():
    known = [talk for talk in generate_talks(30) if talk["text"].startswith("Speaker")]
    new = [talk["text"] for talk in generate_talks(30) if talk["text"].startswith("A talk")]
    texts = [*(talk["text"] for talk in known[5:]), "Zzz qqq", *new]
    labelled = [talk["text"] for talk in known[:5]]
    assert texts[select_next_document(texts, labelled, regrain.train(known[:5]))] in new


def test_unreadable_and_oversized_documents_are_reported_and_excluded():
    Path("in").mkdir()
    (
        write_lines("in/a.txt", ANN),
        write_lines("in/b.pdf", "%PDF-1.4"),
        write_lines("in/c.txt", "x " * 100_001),
    )
    lesson = Lesson(["in"], "l.jsonl")
    assert lesson.waiting == 1
    assert ["damaged PDF" in lesson.pool.notes[0], "c.txt has" in lesson.pool.notes[1]] == [1, 1]


def test_loads_version_1_state_file():
    write_lines("l.jsonl")
    shutil.copy(FIXTURES / "unfinished-1.teach", ".l.jsonl.teach")
    lesson = create_lesson(ANN, "Bo speaks")
    assert (get_annotations(lesson), lesson.slots) == (
        [("Ann Lee", "speaker")],
        ("speaker", "room"),
    )


@pytest.mark.parametrize("name", ["", "  ", "a\nb", "x" * 61, " speaker "])
def test_invalid_slot_name_raises(name):
    lesson = create_lesson(ANN)
    lesson.add_slot("speaker")
    with pytest.raises(InputError, match="name"):
        lesson.add_slot(name)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("l.jsonl", '{"text": "a"}\n{"text": "b', "l.jsonl, line 2 is not valid JSON"),
        ("l.jsonl", "[1]", "l.jsonl, line 1 is not a doccano"),
        ("l.jsonl", '{"text": "a", "label": [[0, 9, "x"]]}', "line 1: the span 0 to 9"),
        ("l.jsonl", '{"data": {"text": "a"}}', "Label Studio"),
        (".l.jsonl.teach", '{"format": 2}', "version 2"),
        (".l.jsonl.teach", "{", "is not valid JSON"),
        (".l.jsonl.teach", '{"format": 1, "drafts": {"k": [[1e999, 2, "x", 0]]}}', "is damaged"),
    ],
)
def test_invalid_files_are_rejected(name, content, message):
    write_lines("l.jsonl"), write_lines(name, content)
    assert message in run_expecting_error(
        "teach", "seminars-new", "--labels=l.jsonl", "--no-browser"
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["jobs.jsonl", "--labels=jobs.jsonl"], "also an input"),
        (["seminars-new", "--labels=marine.csv"], "extension must be .jsonl"),
        (["seminars-new", "--labels=no/l.jsonl"], "no/l.jsonl"),
        (["seminars-new", "--slot=total"], "require --ledger"),
        (["seminars-new", "--ledger=nothing.csv"], "nothing.csv"),
        (["nothing.txt"], "no such file"),
    ],
)
def test_invalid_arguments_are_rejected(arguments, message):
    assert message in run_expecting_error("teach", *arguments, "--no-browser")
