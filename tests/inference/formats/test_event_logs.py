import gzip
import random
import sqlite3
from collections import Counter
from contextlib import closing
from datetime import datetime, timedelta

import openpyxl
import polars as pl
import pytest
from support.commands import run_command
from support.processes import simulate_log

from regrain import InputError, infer
from regrain.inference import read_sample
from regrain.storage import external_sort, text_files

EVENTS = [
    ("7", "pay, in full", datetime(2026, 2, 1, 13, 5)),
    ("8", "open", datetime(2026, 1, 13, 9)),
    ("7", "open", datetime(2026, 1, 31, 9, 30)),
    ("7", "close", datetime(2026, 2, 1, 13, 5)),
]
EXPECTED = (("open", "pay, in full", "close"), ("open",))
COLUMNS = {"case": "id", "activity": "step", "time": "at"}
XES = """<?xml version="1.0" encoding="UTF-8"?>
<log xmlns="http://www.xes-standard.org/">
<global scope="event"><string key="concept:name" value="default"/></global>
<trace><string key="concept:name" value="c1"/>
<event><string key="concept:name" value="pay &amp; go"/>
<string key="lifecycle:transition" value="start"/><date key="at" value="2026-01-01T10:00:00Z"/>
</event>
<event><string key="concept:name" value="prüfen"><string key="concept:name" value="meta"/></string>
<date key="at" value="2026-01-01T10:30:00.000+01:00"/></event>
</trace><trace/></log>
"""


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def build_frame(rows):
    return pl.DataFrame(rows, schema=list(COLUMNS.values()), orient="row")


def test_every_source_gives_the_same_words():
    frame = build_frame(EVENTS)
    frame.write_csv("log.csv")
    frame.write_parquet("log.parquet")
    frame.write_ndjson("log.jsonl")
    workbook = openpyxl.Workbook()
    for row in frame.columns, *EVENTS:
        workbook.active.append(row)
    workbook.save("log.xlsx")
    with closing(sqlite3.connect("log.db")) as connection, connection:
        connection.execute("CREATE TABLE events (id, step, at)")
        rows = [tuple(map(str, row)) for row in EVENTS]
        connection.executemany("INSERT INTO events VALUES (?, ?, ?)", rows)
    files = "log.csv", "log.parquet", "log.jsonl", "log.xlsx"
    for source in frame, frame.lazy(), frame.to_pandas(), frame.to_dict(as_series=False), *files:
        assert read_sample(source, **COLUMNS).accepted == EXPECTED
    assert read_sample("sqlite:///log.db", table="events", **COLUMNS).accepted == EXPECTED


@pytest.mark.parametrize(
    "time_format",
    [
        "%Y-%m-%dT%H:%M:%SZ",
        "%Y/%m/%d %H:%M:%S.000",
        "%Y-%m-%d %H:%M:%S+01:00",
        "%d.%m.%Y %H:%M",
        "%m/%d/%Y %I:%M %p",
        "%m/%d/%y %H:%M",
        "%d %b %Y %H:%M",
        "%B %d, %Y",
        "%Y%m%d%H%M",
    ],
)
def test_time_formats_are_detected(time_format):
    frame = build_frame([(case, step, time.strftime(time_format)) for case, step, time in EVENTS])
    assert read_sample(frame, **COLUMNS).accepted == EXPECTED


def test_times_are_compared_across_zones_and_precisions():
    times = "2026-01-01T10:00:00.5Z", "2026-01-01T11:30+02:00", "2026-01-01"
    frame = build_frame([("1", step, time) for step, time in zip("cba", times, strict=True)])
    assert read_sample(frame, **COLUMNS).accepted == (tuple("abc"),)


def test_spaces_around_cells_are_ignored():
    frame = build_frame([("1 ", " b c ", " 2"), ("1", "a", "1 ")])
    assert read_sample(frame, **COLUMNS).accepted == (("a", "b c"),)


def test_date_order_must_be_given_if_it_changes_a_word():
    frame = build_frame([("1", "a", "01/02/2026"), ("1", "b", "02/01/2026")])
    with pytest.raises(InputError, match=r"case '1'.*--time-format"):
        read_sample(frame, **COLUMNS)
    assert read_sample(frame, **COLUMNS, time_format="%d/%m/%Y").accepted == (("b", "a"),)


def test_conventional_columns_are_detected_and_text_round_trips():
    names = {"id": "Case ID", "step": "concept:name", "at": "Complete Timestamp"}
    sample = read_sample(build_frame(EVENTS).rename(names))
    assert (sample.accepted, sample.separator) == (EXPECTED, "; ")
    assert "'Complete Timestamp'" in sample.notes[0]
    assert infer(sample, degree="strict").automaton.accepts("open; pay, in full; close")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,step,when\n1,a,2026-01-01\n", "no column 'at'"),
        ("id,step,at\n1,a,2026-01-01\n1,b,soon\n", "row 3: column 'at' holds 'soon'"),
        ("id,step,at\n1,a,01/13/2026\n1,b,02/30/2026\n", "row 3: column 'at' holds '02/30"),
        ("id,step,at\n1,a,2026-01-01\n1,b,\n", "row 3: column 'at' is empty"),
        ("id,step,at\n1,a,1\n,b,2\n", "row 3: column 'id' is empty"),
        ("id,step,at\n", "no words or events"),
    ],
)
def test_invalid_table_error_names_column_and_row(tmp_path, text, message):
    (tmp_path / "log.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        read_sample("log.csv", **COLUMNS)


def test_spilled_log_keeps_its_cases_and_their_order(monkeypatch):
    log, rng = simulate_log(600), random.Random(0)
    rows = [
        (str(case), step, datetime(2026, 1, 1) + timedelta(hours=index))
        for case, run in enumerate(log)
        for index, step in enumerate(run)
    ]
    rng.shuffle(rows)
    build_frame(rows).rename({"id": "case", "step": "activity", "at": "time"}).write_csv("log.csv")
    monkeypatch.setattr(external_sort, "MAX_BYTES_IN_MEMORY", 20_000)
    monkeypatch.setattr(text_files, "CHUNK_BYTES", 20_000)
    sample = read_sample("log.csv")
    assert dict(zip(sample.accepted, sample.word_counts, strict=True)) == Counter(log)
    infer(sample, degree="loose").automaton.save("log.json")
    lines = run_command("classify", "log.json", "log.csv").stdout.splitlines()
    assert [line.split("\t")[-1] for line in lines] == list(dict.fromkeys(row[0] for row in rows))


@pytest.mark.parametrize("name", ["log.xes", "log.xes.gz", "export.xml"])
def test_xes_events(tmp_path, name):
    (tmp_path / name).write_bytes(gzip.compress(XES.encode()) if ".gz" in name else XES.encode())
    assert read_sample(name).accepted == (("pay & go+start", "prüfen"), ())
    assert read_sample(name, time="at").accepted == (("prüfen", "pay & go+start"), ())


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('<!DOCTYPE log [<!ENTITY a "b">]><log>&a;</log>', "line 1: an XES log has no DOCTYPE"),
        ('<!DOCTYPE log SYSTEM "log.dtd"><log/>', "no DOCTYPE"),
        ("<log>\n<trace>", "line 2 is not valid XML"),
        ("<log><trace>\n<event/></trace></log>", "line 2: the attribute 'concept:name' is missing"),
        ("<html/>", "not an XES log"),
    ],
)
def test_invalid_xes_raises(tmp_path, text, message):
    (tmp_path / "log.xes").write_text(text)
    with pytest.raises(InputError, match=message):
        read_sample("log.xes")


@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        ("1700000000000000001", "1700000000000000002"),
        ("1700000000.00000001", "1700000000.00000002"),
        ("9.5", "1e3"),
        ("2026-01-01T10:00:00.000000100Z", "2026-01-01T10:00:00.0000002Z"),
        ("10:00:00.000000100", "10:00:00.000000200"),
        ("2026-01-01", "9999-12-31"),
        ("2026-01-01 10:00:00,100", "2026-01-01 10:00:00,200"),
        ("Wed, 31 Dec 2025 10:00:00 GMT", "Mon, 05 Jan 2026 10:00:00 GMT"),
        ("10/Oct/2026:13:55:36 +0000", "10/Oct/2026:09:00:00 -0700"),
        ("20260101T100000Z", "20260102T090000Z"),
    ],
)
def test_log_timestamps_order_events_exactly(tmp_path, earlier, later):
    path = tmp_path / "events.csv"
    path.write_text(f'case,activity,time\n1,close,"{later}"\n1,open,"{earlier}"\n')
    assert read_sample(path).accepted == (("open", "close"),)
