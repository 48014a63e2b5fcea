"""Default names, without a directory, for the files derived from a table."""

import re
from pathlib import Path

from regrain.storage.table import Table


def get_rules_file_name(table: Table, sheet: object = None) -> str:
    """Return orders.rules.toml for data/orders.csv. A workbook's `sheet` is added to the stem."""
    stem, _ = _split_name(table)
    return _sanitize_stem(stem if sheet is None else f"{stem}-{sheet}") + ".rules.toml"


def get_fixed_file_name(table: Table) -> str:
    """Return orders.fixed.csv for data/orders.csv. A `table` that is not one file gets .csv."""
    stem, extension = _split_name(table)
    return f"{_sanitize_stem(stem)}.fixed{extension}"


def _split_name(table: Table) -> tuple[str, str]:
    if "://" in table.name:  # such as "orders in sqlite:///shop.db"
        return table.name.partition(" in ")[0], ".csv"
    path = Path(table.name.removesuffix(".gz"))
    return path.stem, path.suffix if len(table.paths) == 1 else ".csv"


def _sanitize_stem(stem: str) -> str:
    return re.sub(r"[^\w.-]+", "-", stem).strip("-.") or "table"
