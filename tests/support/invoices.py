"""Generates invoices of one layout, with their ledger rows."""

import random
from datetime import date, timedelta

MATERIALS = ["Oak", "Brass", "Linen", "Slate", "Walnut", "Copper", "Rubber", "Glass"]
PRODUCTS = ["shelf", "hook", "basket", "tray", "stool", "lamp", "hinge", "bracket"]
CUSTOMERS = ["Harbour Foods", "Northgate Dental", "Pine Ridge Hotel", "Orbit Cycles", "Vale Books"]


def generate_invoice(seed, quantities=None, max_price=90):
    """Return the table rows of an invoice, its ledger values, and its line items."""
    rng = random.Random(seed)
    quantities = quantities or rng.sample(range(1, 13), rng.randint(2, 4))
    products = zip(rng.sample(MATERIALS, 8), rng.sample(PRODUCTS, 8), quantities, strict=False)
    items = [
        {
            "item": f"{material} {product}",
            "quantity": n,
            "price": round(rng.uniform(1, max_price), 2),
        }
        for material, product, n in products
    ]
    net = round(sum(item["quantity"] * item["price"] for item in items), 2)
    tax = round(net / 5, 2)
    fields = {
        "number": f"INV-{rng.randint(1000, 9999)}",
        "issued": date(2024, 1, 1) + timedelta(rng.randrange(365)),
        "customer": rng.choice(CUSTOMERS),
        "total": round(net + tax, 2),
    }
    rows = [
        ["Fenwick Supplies Ltd"],
        [f"Invoice {fields['number']}"],
        [f"Date: {fields['issued']:%d/%m/%Y}"],
        [f"Due: {fields['issued'] + timedelta(30):%d/%m/%Y}"],
        [f"Bill to: {fields['customer']}"],
        ["Item", "Qty", "Price"],
        *([item["item"], str(item["quantity"]), f"{item['price']:,.2f}"] for item in items),
        ["Net", "", f"{net:,.2f}"],
        ["Tax", "", f"{tax:,.2f}"],
        ["Total", "", f"{fields['total']:,.2f}"],
        ["Thank you for your order"],
    ]
    return rows, fields, items


def format_text(rows):
    return "\n".join(" ".join(filter(None, row)) for row in rows)


def generate_ledger(seeds, with_items=False):
    """Return ledger rows: one per invoice, or one per line item."""
    invoices = map(generate_invoice, seeds)
    return [
        {"text": format_text(rows), **fields, **item}
        for rows, fields, items in invoices
        for item in (items if with_items else [{}])
    ]
