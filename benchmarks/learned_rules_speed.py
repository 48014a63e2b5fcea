"""Times learned rules on two million rows against their regexes alone, and against pandera.

Run:  python benchmarks/learned_rules_speed.py
"""

import time
from collections.abc import Callable
from contextlib import suppress

import numpy as np
import pandera.polars as pandera
import polars as pl
from pandera.errors import SchemaErrors

import regrain
from regrain.regular import to_regex

ROW_COUNT = 2_000_000
MAX_REGEX_RATIO = 2


def generate_table(seed: int) -> pl.DataFrame:
    numbers = pl.Series(np.random.default_rng(seed).integers(0, 10**9, ROW_COUNT))
    serials = pl.int_range(ROW_COUNT, eager=True) + seed * ROW_COUNT
    return pl.DataFrame(
        {
            "order_id": "ORD-" + serials.cast(pl.String).str.zfill(8),
            "ordered": (numbers % 700 + 19_000).cast(pl.Date).cast(pl.String),
            "amount": (numbers % 90_000 / 100).cast(pl.Decimal(9, 2)).cast(pl.String),
            "email": "user" + (numbers % 500_000).cast(pl.String) + "@example.com",
            "status": pl.Series(["open", "shipped", "returned"]).gather(numbers % 3),
        }
    )


def measure_seconds(function: Callable[[], object]) -> float:
    durations = []
    for _ in range(5):
        start = time.perf_counter()
        function()
        durations.append(time.perf_counter() - start)
    return min(durations)


def main() -> int:
    rules, table = regrain.profile(generate_table(0)).rules, generate_table(1)
    table[list(range(0, ROW_COUNT, 1000)), "amount"] = "12,5O"
    regexes = {}
    for name, rule in rules.columns.items():
        expression = rule.expression or rule.ordered_type.build_expression()
        categories = rule.statistics.categories if rule.statistics else {}
        regexes[name] = "|".join(categories) or to_regex(expression)
    schema = pandera.DataFrameSchema(
        {
            name: pandera.Column(
                str, pandera.Check.str_matches(f"^(?:{regex})$"), unique=name == "order_id"
            )
            for name, regex in regexes.items()
        }
    )

    def validate_with_pandera() -> None:
        with suppress(SchemaErrors):
            schema.validate(table, lazy=True)

    learned = measure_seconds(lambda: regrain.check(table, rules).findings)
    regex_only = measure_seconds(lambda: regrain.check(table, regexes).findings)
    peer = measure_seconds(validate_with_pandera)
    print(f"Learned rules: {learned:.2f} s")
    print(f"Their regexes: {regex_only:.2f} s (ratio {learned / regex_only:.2f}, at most 2)")
    print(f"pandera:       {peer:.2f} s (ratio {learned / peer:.2f}, at most 1)")
    return int(learned > MAX_REGEX_RATIO * regex_only or learned > peer)


if __name__ == "__main__":
    raise SystemExit(main())
