"""Training from a ledger, and `extract_table`."""

from datetime import date
from decimal import Decimal
from functools import cache

import polars as pl
import pytest
from support.documents import generate_talks, parse_tagged
from support.invoices import format_text, generate_invoice, generate_ledger

import regrain


@cache
def train_invoice_extractor(row_count=10):
    return regrain.train(pl.DataFrame(generate_ledger(range(row_count))))


def extract_values(extractor, *texts):
    return extractor.extract_table(texts).drop("confidence").to_dicts()


@pytest.mark.parametrize("seeds", [[0], [1], [2], [3], [4, 5], range(10)])
def test_ledger_of_one_layout_gives_typed_rows(seeds):
    extractor = regrain.train(pl.DataFrame(generate_ledger(seeds)))
    expected = pl.DataFrame(generate_ledger(range(100, 130)))
    table = extractor.extract_table(expected["text"])
    assert table.schema["confidence"] == pl.Float64
    expected = expected.drop("text").with_columns(pl.col("total").cast(str).cast(pl.Decimal(38, 2)))
    assert table.drop("confidence").to_dicts() == expected.to_dicts()


def test_empty_input_has_the_schema():
    table = train_invoice_extractor().extract_table([])
    assert table.is_empty()
    assert (table.schema["issued"], table.schema["total"]) == (pl.Date, pl.Decimal(38, 2))


def test_unrelated_document_has_low_confidence():
    text = generate_ledger([100])[0]["text"]
    table = train_invoice_extractor().extract_table([text, "Lunch is at noon.", "", None])
    assert table["confidence"][0] > 0.8 and table["confidence"][1:].max() < 0.1
    assert table.drop("confidence").rows()[1:] == [(None,) * 4] * 3


@pytest.mark.parametrize(
    ("separator", "spelling", "expected"),
    [(".", "1,007.50", "1007.50"), (",", "2.321,00", "2321"), (".", "-45.10", "-45.10")],
)
def test_amount_is_read_whole_after_smaller_ones(separator, spelling, expected):
    template = "Order of {} boxes\nTotal: {} EUR\nThank you"
    texts = [template.format(n, f"<total>{n * 37}{separator}{n}5</total>") for n in range(1, 9)]
    extractor, text = regrain.train(parse_tagged(*texts)), template.format(3, spelling)
    assert extract_values(extractor, text) == [{"total": Decimal(expected)}]
    assert [span.text for span in extractor.extract(text)] == [spelling]


@pytest.mark.parametrize(
    ("fraction", "spelling", "expected"),
    [
        ("25", "9876543210987.10", "9876543210987.10"),
        ("25", "0.1255", "None"),  # rounding would give a wrong value
        ("5", "0.125", "0.125"),
        ("1250", "3.5", "3.5000"),
    ],
)
def test_amount_is_an_exact_decimal(fraction, spelling, expected):
    texts = [f"Rate: <rate>{n * 7}.{fraction}</rate> per unit" for n in range(1, 6)]
    table = regrain.train(parse_tagged(*texts)).extract_table([f"Rate: {spelling} per unit"])
    [(rate, confidence)] = table.rows()
    assert str(rate) == expected
    assert (confidence == 0) == (rate is None)


@pytest.mark.parametrize(("layout", "expected"), [("%d/%m/%Y", (4, 3)), ("%m/%d/%Y", (3, 4))])
def test_ledger_dates_decide_the_order_of_day_and_month(layout, expected):
    days = [date(2024, month, 12 - month) for month in range(1, 5)]
    ledger = pl.DataFrame({"text": [f"Paid on {day:{layout}}" for day in days], "paid": days})
    actual = extract_values(regrain.train(ledger), "Paid on 03/04/2025")
    assert actual == [{"paid": date(2025, *expected)}]


def test_ambiguous_date_is_not_guessed():
    extractor = regrain.train(parse_tagged(*(f"On <day>0{n}/05/2024</day>" for n in range(1, 5))))
    assert extractor.extract_table(["On 03/04/2025"]).rows() == [(None, 0.0)]


def test_codes_and_mixed_currencies_stay_text():
    template = "Zip <zip>{}</zip>, fee <fee>{}</fee>, seats <seats>{}</seats>"
    rows = [(94110, "$5", 2), (10001, "€7", 14), (60614, "$9", 3), (73301, "€12", 8)]
    extractor = regrain.train(parse_tagged(*(template.format(*row) for row in rows)))
    assert extract_values(extractor, "Zip 02134, fee €8, seats 6") == [
        {"zip": "02134", "fee": "€8", "seats": 6}
    ]


def test_grammar_fills_a_required_slot_without_its_context():
    text = "Bill to: Vale Books\nwe refer to your letter about INV-4821 and thank you for it"
    assert extract_values(train_invoice_extractor(), text)[0]["number"] == "INV-4821"


def test_hard_constraints_apply_to_cells():
    ledger = pl.DataFrame(generate_ledger(range(10)))
    expert = {"slots": {"customer": {"never_contains": ["Orbit"]}}}
    text = format_text(generate_invoice(100)[0][:4]) + "\nBill to: Orbit Cycles"
    [row] = extract_values(regrain.train(ledger, expert=expert), text)
    assert "Orbit" not in (row["customer"] or "")


def test_confidence_column_is_not_a_slot():
    ledger = pl.DataFrame(generate_ledger(range(4))).with_columns(confidence=pl.col("total"))
    assert "confidence" not in regrain.train(ledger).slots


def test_chinese_addresses():
    cities, roads = ["北京", "上海", "杭州", "成都", "武汉"], ["中山", "人民", "解放", "建设东"]
    ledger = [
        {"text": f"{city}市{road}路{index * 7}号", "city": f"{city}市", "road": f"{road}路"}
        for index, (city, road) in enumerate(zip(cities * 2, roads * 3, strict=False), 1)
    ]
    actual = extract_values(regrain.train(pl.DataFrame(ledger)), "南宁市长江路5号")
    assert actual == [{"city": "南宁市", "road": "长江路"}]


def test_accuracy_estimate_brackets_the_true_score():
    extractor = regrain.train(generate_talks(10))
    talks = generate_talks(60, seed=1)
    texts = [talk["text"] for talk in talks]
    expected = [extractor.build_labelled_row(talk["text"], talk["label"]) for talk in talks]
    pairs = zip(extract_values(extractor, *texts), expected, strict=True)
    matches = [row[slot] == labelled.values[slot] for row, labelled in pairs for slot in row]
    value, lower, upper = extractor.estimate_accuracy(texts).overall
    assert abs(value - sum(matches) / len(matches)) < 0.1
    assert lower < value <= upper
    assert regrain.train(generate_talks(1)).estimate_accuracy() is None
