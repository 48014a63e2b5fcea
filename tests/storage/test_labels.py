import json

import pytest

from regrain.errors import InputError
from regrain.storage.labels import read_labels


@pytest.fixture
def read_spans(tmp_path):
    def write_and_read(name, content, **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return [
            [(slot, record["text"][start:end]) for start, end, slot in sorted(record["label"])]
            + ["reviewed"] * (record["reviewed"] and not record["label"])
            for record in read_labels([tmp_path / name], **options)
        ]

    return write_and_read


def build_task(text, start, end, span_text, **annotation):
    value = {"start": start, "end": end, "text": span_text, "labels": ["who"]}
    results = [{"type": "labels", "value": value}, {"type": "choices", "value": {"choices": []}}]
    return {"data": {"body": text}, "annotations": [{"result": results, **annotation}]}


@pytest.mark.parametrize(
    "record",
    [
        {"text": "by Ann", "label": [[3, 6, "who"]], "Comments": []},
        {"data": "by Ann", "label": [[3, 6, "who"]]},
        {"text": "by Ann", "labels": [[3, 6, "who"]]},
        {"text": "by Ann", "entities": [{"label": "who", "start_offset": 3, "end_offset": 6}]},
        {"text": "by Ann", "label": [{"start": 3, "end": 6, "text": "Ann", "labels": ["who"]}]},
        build_task("by Ann", 3, 6, "Ann"),
        json.loads(
            json.dumps(build_task("by Ann", 3, 6, "Ann")).replace(': "labels"', ': "Labels"')
        ),
        build_task("😀😀 Ann x", 3, 6, "Ann"),
        build_task("😀😀 Ann", 5, 8, "Ann"),
        build_task("a\r\nb\r\nAnn", 4, 7, "Ann"),
    ],
)
def test_json_lines_and_array_records(record, read_spans):
    assert read_spans("a.jsonl", json.dumps(record) + "\r\n\r\n") == [[("who", "Ann")]]
    assert read_spans("a.json", json.dumps([record], indent=2)) == [[("who", "Ann")]]


def test_empty_file_has_no_records(read_spans):
    assert read_spans("a.jsonl", "") == []


def test_label_studio_marks_submitted_tasks_as_reviewed(read_spans):
    empty = {"data": {"text": "none"}, "annotations": [{"result": []}]}
    tasks = [
        empty,
        build_task("by Ann", 3, 6, "Ann", was_cancelled=True),
        {"data": {"text": "new"}},
    ]
    assert read_spans("a.json", json.dumps(tasks)) == [["reviewed"], [], []]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_inline_tags_are_parsed(encoding, read_spans):
    text = "De <zoe@a.org> &lt;b>\r\n<title>Café de <who>Zoé</who></title> 1 < 2 à Besançon"
    assert read_spans("a.txt", text.encode(encoding)) == [
        [("title", "Café de Zoé"), ("who", "Zoé")]
    ]


def test_multiple_tagged_documents_per_file(read_spans):
    wrapped = "Title\n<document>\n<a>x</a>\n</document>\n\n<document>y<reviewed/></document>"
    assert read_spans("a.txt", wrapped) == [[("a", "x")], ["reviewed"]]
    assert read_spans("a.txt", "<a>x</a>\n\ny\n", lines=True) == [[("a", "x")], []]


def test_table_values_become_labels(read_spans):
    table = (
        "ID;Text;who;number;reviewed\n"
        '1;"Ann Lee, 12 or 2.\nAnn\nLee";Ann Lee;2;\n'
        "2;Bo and Cy;bo | Cy;;\n3;nobody;;;yes\n4;later;;;\n"
    )
    assert read_spans("a.csv", table) == [
        [("who", "Ann Lee"), ("number", "2"), ("who", "Ann\nLee")],
        [("who", "Bo"), ("who", "Cy")],
        ["reviewed"],
        [],
    ]


def test_equal_values_take_separate_occurrences(read_spans):
    table = "text,street,city,state,floor\nYork Road in York NY NY,York Road,York,NY,NY\n"
    assert read_spans("a.csv", table) == [
        [("street", "York Road"), ("city", "York"), ("state", "NY"), ("floor", "NY")]
    ]
    assert read_spans("a.csv", table, slots=["street"]) == [[("street", "York Road")]]


def test_non_slot_column_is_skipped_with_warning(read_spans):
    table = "text,who,by\nsee Ann,Ann,PM\nsee Bo,Bo,PM\nsee Cy,Cy,JL\n"
    notes = []
    assert read_spans("a.csv", table, warn=notes.append) == [
        [("who", n)] for n in ("Ann", "Bo", "Cy")
    ]
    assert len(notes) == 1
    assert "'by' is left out: the texts lack 3 of 3" in notes[0]


def test_cell_that_its_text_lacks_is_counted_and_skipped(read_spans):
    notes = []
    table = "text,who\nby Ann,Ann\nby Anna,Ann\n"
    assert read_spans("a.csv", table, warn=notes.append) == [[("who", "Ann")], []]
    assert "Skipped 1 of 2 cells" in notes[0] and "row 3" in notes[0]


def test_typographic_quotes_match_straight_quotes(read_spans):
    assert read_spans("a.csv", "text,who\nby Jo O'Neil,Jo O’Neil\n") == [[("who", "Jo O'Neil")]]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.txt", "one\n<who>Ann\nthree", "a.txt, line 2: <who> is never closed"),
        ("a.txt", "<who>Ann\n<who>Bo</who>", "line 1: <who> is not closed before the next"),
        ("a.txt", "<document>\nx\nAnn</who></document>", "line 3: </who> closes nothing"),
        ("a.txt", "\n<document>\nx\n<document>\n</document>", "line 2: this <document> is never"),
        ("a.txt", "<document>x</document>\n<a>y</a>", "line 2: </a> is outside every document"),
        ("a.jsonl", '{"text": "a"}\n{"text"', "line 2 is not a JSON record"),
        ("a.jsonl", '{"text": "a", "label": "sport"}', "line 1 is not a doccano"),
        ("a.jsonl", '{"x": "a", "y": "b"}', "--column"),
        ("a.json", json.dumps([build_task("by Bob", 3, 6, "Ann")]), "document 1: the span 3 to 6"),
        ("a.pdf", "%PDF-1.7", "binary document"),
        ("a.docx", "PK\x03\x04", "binary document"),
    ],
)
def test_invalid_labels_are_rejected(name, content, message, read_spans):
    with pytest.raises(InputError, match=message):
        read_spans(name, content)


def build_json_min_entry(task_id, updated_at, **controls):
    metadata = {"id": task_id, "annotator": 1, "annotation_id": 7, "updated_at": updated_at}
    return {"body": "by Ann in York", "tone": "neutral", **controls, **metadata}


def test_json_min_keeps_all_controls_of_the_latest_annotation(read_spans):
    people = [{"start": 3, "end": 6, "text": "Ann", "labels": ["who"]}]
    towns = [{"start": 10, "end": 14, "text": "York", "labels": ["town"]}]
    entries = [
        build_json_min_entry(1, "2024-05-02", people=people, label=towns),
        build_json_min_entry(1, "2024-05-01", people=people),
        build_json_min_entry(2, "2024-05-01"),
        build_json_min_entry(3, None) | {"annotation_id": None},
    ]
    expected = [[("who", "Ann"), ("town", "York")], ["reviewed"], []]
    assert read_spans("a.json", json.dumps(entries)) == expected


@pytest.mark.parametrize(("encoding", "unit_bytes"), [("utf-16-le", 2), ("utf-32-le", 4)])
def test_doccano_offsets_in_either_unit_select_the_value(encoding, unit_bytes, read_spans):
    lines = []
    # In the second text, the offsets select a whole word in both units.
    for prefix, suffix in ("🚀 by ", " today"), ("🚀🚀🚀🚀 ", " Lee"), ("𠮷 ", ""), ("", " 🚀"):
        start = len(prefix.encode(encoding)) // unit_bytes
        record = {"text": f"{prefix}Ann{suffix}", "label": [[start, start + 3, "who"]]}
        lines.append(json.dumps(record))
    assert read_spans("a.jsonl", "\n".join(lines)) == [[("who", "Ann")]] * 4
