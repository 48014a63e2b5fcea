"""Creates lessons in the working directory, and reads their state."""

import json
from pathlib import Path

import polars as pl
from support.commands import write_lines
from support.invoices import generate_ledger

from regrain.extraction.teaching import Lesson


def create_lesson(*texts, **options):
    write_lines("d.jsonl", *(json.dumps({"text": text}) for text in texts))
    return Lesson(["d.jsonl"], "l.jsonl", **options)


def create_invoice_lesson(*extra_texts, with_items=False):
    """Return a lesson with a ledger of six invoices, over four others and `extra_texts`."""
    pl.DataFrame(generate_ledger(range(6), with_items)).write_csv("ledger.csv")
    texts = [row["text"] for row in generate_ledger(range(6, 10))]
    return create_lesson(*texts, *extra_texts, ledger="ledger.csv")


def read_records(name="l.jsonl"):
    return [json.loads(line) for line in Path(name).read_bytes().splitlines()]


def get_annotations(lesson):
    return [
        (lesson.sheet.text[start:end], slot) for start, end, slot, _ in lesson.sheet.annotations
    ]


def label_text(lesson, text, slot, **options):
    start = lesson.sheet.text.index(text)
    lesson.label(start, start + len(text), slot, **options)


def export_table(lesson):
    lesson.write_table("t.parquet")
    return pl.read_parquet("t.parquet")
