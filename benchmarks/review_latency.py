"""Latency of the review page on a million rows: its tabs, its actions and its regex preview.

Run with `python benchmarks/review_latency.py`. It times whole requests to the application, prints
wall-clock and CPU time, and fails if one takes over 300 ms.
"""

import json
import random
import sys
import tempfile
import time
from pathlib import Path

import polars as pl

from regrain.quality.review import Review
from regrain.web.review import create_review_app

ROW_COUNT = 1_000_000
ERROR_COUNT = 1000
MAX_SECONDS = 0.3
DRAFTS = ["INV-[0-9]{9}", ".*[0-4].{8}", "(INV|CRN)-[0-9]{6,9}", "([A-Z]*)*([0-9]*)*x"]
VIEWS = [
    {"tab": "rows"},
    {"tab": "rows", "page": 15_000},
    {"tab": "rows", "has_finding": True},
    {"tab": "rows", "search": "4242"},
    {"tab": "rows", "row": 777_777},
    {"tab": "findings", "column": "amount"},
    {"tab": "values", "column": "id", "search": "4242"},
    {"tab": "clusters", "column": "status"},
    {"tab": "rewrite", "column": "id"},
    {"tab": "recipe"},
]
ACTIONS = [
    {"action": "right", "column": "status", "value": "lost"},
    {"action": "wrong", "column": "status", "value": "pending"},
    {"action": "repair", "column": "status", "value": "pending", "text": "open"},
    {"action": "correct", "column": "status", "row": 777_777, "text": "returned"},
    {"action": "refuse", "column": "amount", "scope": "all"},
    {"action": "undo"},
    {"action": "accept", "column": "amount", "scope": "all"},
    {"action": "approve-clusters", "column": "status"},
    {"action": "rewrite", "column": "status", "examples": {"shipped": "SHIPPED"}},
    {"action": "rewrite", "column": "id", "examples": {"INV-000000001": "000000001"}},
    {"action": "type", "column": "amount", "text": "text"},
    {"action": "formats", "column": "id", "formats": DRAFTS[:1]},
]


def write_table(path: Path) -> None:
    generator = random.Random(1)
    amounts = [f"${generator.randrange(1000, 99_999) / 100:.2f}" for _ in range(ROW_COUNT)]
    for row in generator.sample(range(ROW_COUNT), ERROR_COUNT):
        amounts[row] = amounts[row].replace("0", "O").replace("1", "l")
    statuses = ["pending", "shipped", "lost", "Shipped"]
    columns = {
        "id": [f"INV-{number:09}" for number in generator.sample(range(10**9), ROW_COUNT)],
        "amount": amounts,
        "status": generator.choices(statuses, [300, 600, 99, 1], k=ROW_COUNT),
        "quantity": generator.choices(range(1, 50), k=ROW_COUNT),
    }
    pl.DataFrame(columns).write_csv(path)


def main() -> None:
    with tempfile.TemporaryDirectory() as directory:
        write_table(path := Path(directory, "orders.csv"))
        review = Review(path, Path(directory, "rules.toml"))
        app = create_review_app(review)
        client, latencies = app.test_client(), []

        def time_request(method: str, route: str, body: dict[str, object]) -> None:
            view = {"column": body.get("column", "id")} | (body if method == "GET" else {})
            query = {"token": app.config["TOKEN"], "view": json.dumps(view)}
            headers = {"X-Revision": review.get_revision()}
            start_time, start_cpu_time = time.perf_counter(), time.process_time()
            response = client.open(
                route, method=method, query_string=query, json=body | query, headers=headers
            )
            latencies.append(time.perf_counter() - start_time)
            if response.status_code != 200:
                sys.exit(response.text)
            cpu_time = time.process_time() - start_cpu_time
            print(f"{latencies[-1] * 1000:6.0f} ms, CPU {cpu_time * 1000:6.0f} ms  {body}")

        client.get("/state", query_string={"token": app.config["TOKEN"]})  # opens the page
        for view in VIEWS:
            time_request("GET", "/state", view)
        for draft in DRAFTS:
            time_request("POST", "/preview", {"column": "id", "formats": [draft]})
        for action in ACTIONS:
            time_request("PUT", "/decision", action)
    sys.exit(max(latencies) > MAX_SECONDS)


if __name__ == "__main__":
    main()
