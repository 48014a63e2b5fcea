import random
import re
from decimal import Decimal

import polars as pl
import pytest
from support.documents import parse_tagged, train_talk_extractor
from support.invoices import MATERIALS, PRODUCTS, format_text, generate_invoice, generate_ledger

import regrain

NOTES = ["for outdoor use", "in a gift box", "with spare screws"]


@pytest.mark.parametrize("seeds", [[0], [1], range(8)])
def test_repeated_quantities_give_separate_rows(seeds):
    extractor = regrain.train(pl.DataFrame(generate_ledger(seeds, with_items=True)))
    rows, _, items = generate_invoice(100, quantities=[2, 3, 5, 2, 20])
    table = extractor.extract_line_items(["", format_text(rows)])
    expected = [{"document": 1, **item, "price": Decimal(str(item["price"]))} for item in items]
    assert table.drop("confidence").to_dicts() == expected
    assert extractor.extract_table([format_text(rows)])["quantity"][0] == "2 | 3 | 5 | 2 | 20"


def test_quantity_that_never_varied_belongs_to_the_line_items():
    invoices = [generate_invoice(seed, quantities=[1] * (2 + seed % 3)) for seed in range(6)]
    ledger = [{"text": format_text(rows), **item} for rows, _, items in invoices for item in items]
    rows, _, _ = generate_invoice(100, quantities=[1, 4])
    table = regrain.train(pl.DataFrame(ledger)).extract_line_items([format_text(rows)])
    assert table["quantity"].to_list() == [1, 4]


def generate_wrapped_invoice(seed, template, note_template):
    rng, lines, expected = random.Random(seed), [], []
    for index, material in enumerate(rng.sample(MATERIALS, 3)):
        name, note = f"{material} {rng.choice(PRODUCTS)}", rng.choice(NOTES)
        count, price = rng.randint(1, 30), rng.randint(100, 9000) / 100
        lines.append(template.format(name, f"<qty>{count}</qty> <price>{price:.2f}</price>"))
        has_note = (seed + index) % 2
        lines += [note_template.format(note)] * has_note
        expected.append((f"{name} {note}" if has_note else name, count, price))
    return "\n".join(["Item Qty Price", *lines, "Thank you"]), expected


@pytest.mark.parametrize("template", ["<item>{}</item> {}", "<item>{}</item>\n{}"])
@pytest.mark.parametrize("is_ledger", [False, True])
def test_wrapped_description_is_one_value(template, is_ledger):
    invoices = [generate_wrapped_invoice(seed, template, "<item>{}</item>") for seed in range(12)]
    texts = [re.sub("<.*?>", "", tagged) for tagged, _ in invoices]
    documents = parse_tagged(*(tagged for tagged, _ in invoices[:10]))
    if is_ledger:
        rows = [(texts[i], *item) for i in range(10) for item in invoices[i][1]]
        documents = pl.DataFrame(rows, ["text", "item", "qty", "price"], orient="row")
    table = regrain.train(documents).extract_line_items(texts[10:])
    items = invoices[10][1] + invoices[11][1]
    expected = [(item, quantity, Decimal(str(price))) for item, quantity, price in items]
    assert table.select("item", "qty", "price").rows() == expected


def test_model_without_a_loop_of_slots_has_no_line_items():
    with pytest.raises(regrain.InputError, match="no line items"):
        train_talk_extractor().extract_line_items(["text"])
