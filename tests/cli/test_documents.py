"""`train`, `extract` and `evaluate`."""

import csv
import datetime
import json
import os
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import openpyxl
import polars as pl
import pytest
from support.commands import COMMAND, run_command, run_expecting_error, run_json, write_lines
from support.documents import documents_directory, train_example_extractor  # noqa: F401
from support.pdf_files import build_pdf, scan_page

AD = "Join Acme as a Data Analyst in Bath. Apply by 3 May."


@pytest.fixture(autouse=True)
def model(documents_directory):  # noqa: F811
    train_example_extractor("jobs.jsonl").save("jobs.model")


def extract(*arguments, **options):
    return run_command("extract", "jobs.model", *arguments, **options)


def extract_rows(*arguments, **options):
    text = extract(*arguments, "--output", "-", **options).stdout
    return list(csv.DictReader(text.splitlines(keepends=True)))


def query(sql):
    with closing(sqlite3.connect("out.db")) as database:
        return database.execute(sql).fetchall()


def test_train_then_extract_from_a_directory():
    summary = run_command("train", "seminars.txt", "--output", "s.model", "--grammars").stdout
    assert "Learned 7 slots from 12 documents" in summary
    assert "document <- organiser, after_organiser" in summary
    assert 'hour <- "<number>"' in summary
    output = run_command("extract", "s.model", "seminars-new", "--explain").stdout
    assert "Not found: date" in output and "the slot's grammar accepts" in output


def test_train_from_a_filled_table_and_extract_lines():
    assert run_json("train", "marine.csv", "-o", "jobs.model")["documents"] == 12
    records = [
        (row["area"], row["visibility"]) for row in extract_rows("marine-new.txt", "--lines")
    ]
    assert records == [("Shannon", "good"), ("Malin", "poor"), ("Thames", "")]


def test_train_overwrites_only_a_model():
    assert "also an input" in run_expecting_error("train", "jobs.jsonl", "-o", "./jobs.jsonl")
    assert "not a model" in run_expecting_error("train", "jobs.jsonl", "-o", "marine.csv")


def test_invalid_span_error_reports_its_line():
    write_lines(
        "bad.jsonl",
        '{"text": "ab", "label": [[0, 1, "x"]]}',
        '{"text": "a", "label": [[0, 5, "x"]]}',
    )
    assert "bad.jsonl, line 2: the span 0 to 5" in run_expecting_error(
        "train", "bad.jsonl", "-o", "m"
    )


def test_evaluate():
    metrics = run_json("evaluate", "marine.csv", "--folds", "3")
    assert metrics["overall"]["labelled"] == 57 and metrics["overall"]["f"] > 0.8
    assert "precision" in run_command("evaluate", "marine.csv", "--folds", "2").stdout


@pytest.mark.parametrize(
    ("name", "read"),
    [
        ("out.csv", lambda name: pl.read_csv(name).rows()),
        ("out.jsonl", lambda name: pl.read_ndjson(name).rows()),
        ("out.parquet", lambda name: pl.read_parquet(name).rows()),
        ("out.xlsx", lambda name: list(openpyxl.load_workbook(name).active.values)[1:]),
    ],
)
def test_output_has_one_row_per_document_with_input_columns(name, read):
    extract("jobs-new.csv", "--output", name)
    table = read(name)
    assert [row[:2] for row in table] == [(f"jobs-new.csv:{n + 1}", f"J-10{n}") for n in (1, 2, 3)]
    assert "Go | PostgreSQL" in table[0] and None in table[1]


def test_output_table_is_valid_training_input():
    extract("jobs-new.csv", "--output", "out.csv")
    slots = run_json("train", "out.csv", "-o", "again.model")["slots"]
    assert {slot["name"]: slot["fillers"] for slot in slots}["skill"] == 4


def test_long_rows_have_offsets_into_the_original_text():
    text = "🎉 Été\r\n" + AD
    Path("ad.txt").write_bytes(text.encode())
    records = extract_rows("ad.txt", "--long", "--explain")
    assert {"Data Analyst", "Bath", "3 May"} <= {row["filler"] for row in records}
    for row in records:
        assert text[int(row["start"]) : int(row["end"])] == row["filler"]
        assert 0 < float(row["confidence"]) <= 1 and "grammar" in row["why"]


def test_typed_input_columns_and_colliding_names_are_preserved():
    day = datetime.date(2024, 5, 3)
    columns = {"body": [AD, None], "City": ["x", "y"], "posted": [day, None], "fee": [1.5, 2.0]}
    pl.DataFrame(columns).write_parquet("in.parquet")
    extract("in.parquet", "--column", "body", "--output", "out.parquet")
    written = pl.read_parquet("out.parquet").to_dict(as_series=False)
    assert written.items() >= (columns | {"city_extracted": ["Bath", None]}).items()


def test_workbook_dates_and_numbers_are_preserved():
    workbook = openpyxl.Workbook()
    for row in ["text", "posted", "fee"], [AD, datetime.date(2024, 5, 3), 1.5]:
        workbook.active.append(row)
    workbook.save("in.xlsx")
    [row] = extract_rows("in.xlsx")
    assert (row["posted"][:10], row["fee"], row["city"]) == ("2024-05-03", "1.5", "Bath")


def test_unreadable_documents_are_reported_and_the_rest_extracted():
    Path("ads").mkdir()
    write_lines("ads/a.pdf", "%PDF-1.4")
    write_lines("ads/b.txt", AD)
    write_lines(
        "in.jsonl",
        json.dumps({"text": AD, "id": 7}),
        "{oops",
        '{"text": 3}',
        '{"text": null, "z": 1.10}',
    )
    result = extract("ads", "gone.txt", "in.jsonl", "-o", "out.jsonl", status=1)
    for part in "damaged PDF", "gone.txt", "in.jsonl, line 2", "in.jsonl, line 3", "4 documents":
        assert part in result.stderr
    assert pl.read_ndjson("out.jsonl").select("document", "id", "z", "city").rows() == [
        (str(Path("ads/b.txt")), None, None, "Bath"),
        ("in.jsonl:1", 7, None, "Bath"),
        ("in.jsonl:4", None, "1.10", None),
    ]


def test_pdf_and_scan_are_extracted():
    page = [(20, 60 + 20 * index, line) for index, line in enumerate(AD.split("\n"))]
    Path("a.pdf").write_bytes(build_pdf(page))
    scan_page(page).save("b.png")
    rows = extract_rows("a.pdf", "b.png")
    assert [(row["company"], row["city"]) for row in rows] == [("Acme", "Bath")] * 2


def test_json_from_standard_input():
    spans = json.loads(extract("-", "--json", stdin=AD).stdout)["spans"]
    assert spans[0].items() >= {"start": 5, "end": 9, "slot": "company", "text": "Acme"}.items()


def test_an_existing_sql_table_needs_append_or_replace():
    arguments = ["jobs-new.csv", "--output", "sqlite:///out.db", "--table", "ads"]
    extract(*arguments)
    assert "--append" in run_expecting_error("extract", "jobs.model", *arguments)
    extract(*arguments, "--append")
    assert query("select count(*) from ads") == [(6,)]
    extract(*arguments, "--replace")
    assert query("select city from ads") == [("Glasgow",), ("York",), ("Brighton",)]


def test_source_and_output_tables_on_one_server(postgres_url):
    extract("jobs-new.csv", "--output", postgres_url, "--table", "raw_ads")
    arguments = [postgres_url, "--query", "select id, text from raw_ads", "--output", postgres_url]
    extract(*arguments, "--output-table", "ad_fields")
    records = extract_rows(postgres_url, "--table", "ad_fields", "--key", "id")
    assert [(row["id"], row["city"]) for row in records][-1] == ("J-103", "Brighton")
    message = run_expecting_error(
        "extract", "jobs.model", *arguments, "--output-table", "raw_ads", "--replace"
    )
    assert "also read" in message


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["jobs-new.csv", "-o", "jobs-new.csv"], "also an input"),
        (["jobs-new.csv", "--column", "txt"], "Did you mean 'text'"),
        (["jobs-new.csv", "-o", "out.doc"], "extension"),
        (["jobs-new.csv", "-o", "out.csv", "--append"], "for a database"),
        (["jobs-new.csv", "-o", "out.csv", "--explain"], "--long"),
        (["ad.docx", "-o", "out.csv"], "damaged Word"),
        (["gone.txt"], "no such file"),
    ],
)
def test_invalid_arguments_are_rejected(arguments, message):
    write_lines("ad.docx", "PK\x03\x04")
    assert message in run_expecting_error("extract", "jobs.model", *arguments)


def test_json_fields_are_preserved_for_lines_and_arrays():
    fields = {"ok": True, "price": 1.5, "more": {"x": 0.5}, "mixed": False, "text": AD}
    records = [fields, fields | {"mixed": "no"}]
    write_lines("lines.jsonl", *map(json.dumps, records))
    write_lines("list.json", json.dumps(records, indent=2))
    for name in "lines.jsonl", "list.json":
        extract(name, "--output", "out.jsonl")
        row = pl.read_ndjson("out.jsonl").row(0, named=True)
        assert [row[field] for field in fields] == [True, 1.5, '{"x": 0.5}', "false", AD]
        assert row["company"] == "Acme"


def test_training_ignores_non_slot_columns_of_an_output_table():
    write_lines("ads.csv", "ref,text", *(f"R-{n}{n},{AD}" for n in range(5, 9)))
    extract("ads.csv", "--output", "filled.csv")
    result = run_command("train", "filled.csv", "--output", "again.model")
    assert "The column 'ref' is left out" in result.stderr
    assert "company" in result.stdout


def test_lone_surrogate_in_a_field_name_is_escaped():
    write_lines("half.jsonl", json.dumps({"text": AD, "x\ud83d": "y"}))
    assert extract_rows("half.jsonl")[0]["x\\ud83d"] == "y"


def test_piped_output_is_utf_8():
    arguments = [
        *COMMAND,
        "extract",
        "jobs.model",
        write_lines("ad.txt", f"Łódź: {AD}"),
        "--lines",
        "-o-",
    ]
    environment = {**os.environ, "PYTHONIOENCODING": "cp1252"}
    process = subprocess.run(arguments, env=environment, capture_output=True, check=True)
    assert "Łódź" in process.stdout.decode()


def test_field_names_with_equal_escapes_stay_distinct():
    write_lines("ads.jsonl", json.dumps({"text": AD, "\ud800": "a", "\\ud800": "b"}))
    (row,) = extract_rows("ads.jsonl")
    assert (row["\\ud800"], row["\\ud800_2"]) == ("a", "b")


def test_invalid_json_lines_error_reports_the_first_line():
    write_lines("ads.jsonl", "", "{'text': 'Python quotes'}")
    assert "line 2 is not a JSON record" in run_expecting_error(
        "extract", "jobs.model", "ads.jsonl"
    )
