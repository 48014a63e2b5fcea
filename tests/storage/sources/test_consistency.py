"""`profile`, `check` and `fix` give the same results from every source."""

import random
from functools import cache

import polars as pl
import pytest
from support.tables import SOURCES, as_polars, create_source

import regrain


@cache
def build_orders():
    rng = random.Random(0)
    cities = {"10001": "New York", "60601": "Chicago", "02134": "Boston", "94105": "San Francisco"}
    cities |= {"98101": "Seattle", "80202": "Denver", "30303": "Atlanta", "75201": "Dallas"}
    rows = [
        [
            1000 + n,
            f"INV-{rng.randrange(10**5):05}",
            f"${rng.randrange(999)}.{n % 90 + 10}",
            *address,
        ]
        for n, address in enumerate(rng.choices(list(cities.items()), k=240))
    ]
    rows[7][1], rows[20][1], rows[33][1] = "INV-1O482", "see note", None
    rows[41][2], rows[58][2] = "$7l9.31", "N/A"
    rows[70][3:], rows[99][3:] = ("60601", "Chicgo"), ("10001", "Boston")
    return pl.DataFrame(rows, ["id", "invoice", "amount", "zip", "city"], orient="row")


def compute_results(source, options):
    profile = regrain.profile(source, key="id", **options)
    checked = regrain.check(source, profile.rules, key="id", **options)
    fixed = regrain.fix(source, key="id", **options)
    frames = profile.findings, checked.findings, fixed.changes, fixed.table
    rows = (as_polars(f).drop("row", "file", strict=False).cast(pl.String).rows() for f in frames)
    return dict(profile.rules.columns), checked.passed, *rows


@cache
def compute_in_memory_results():
    return compute_results(build_orders(), {})


@pytest.mark.parametrize("kind", SOURCES)
def test_results_match_the_in_memory_table(kind, request):
    _, passed, findings, failures, changes, _ = compute_in_memory_results()
    assert {row[-1] for row in findings} >= {"1007", "1020", "1033", "1041", "1058", "1070", "1099"}
    assert not passed
    assert {row[1] for row in failures} >= {"INV-1O482", "see note", "$7l9.31"}
    assert ("$7l9.31", "$719.31") in [row[1:3] for row in changes]
    assert (
        compute_results(*create_source(kind, build_orders(), request))
        == compute_in_memory_results()
    )
