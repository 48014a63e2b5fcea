"""Latency of the teach page's "finish" request, with 50 documents labelled.

    python benchmarks/teach_next.py DIRECTORY [--documents 100000]

DIRECTORY has corpora as doccano JSON Lines, whose labels simulate the user. Each request to the
real server saves, trains, selects and pre-annotates. Fails if one takes over a second. With
--documents, numbered copies extend each corpus to that size.
"""

import argparse
import json
import statistics
import sys
import tempfile
import threading
import time
from http.client import HTTPConnection
from itertools import cycle, islice
from pathlib import Path
from urllib.parse import urlsplit

from regrain.extraction.teaching import Lesson
from regrain.storage.labels import read_labels
from regrain.web.server import LocalServer, open_listener
from regrain.web.teach import create_teach_app

LABELLED_COUNT, REQUEST_COUNT = 50, 5
MAX_SECONDS = 1.0


def time_finish_request(url: str, revision: str) -> float:
    address = urlsplit(url)
    start_time = time.perf_counter()
    connection = HTTPConnection(address.netloc)
    headers = {"Content-Type": "application/json", "X-Revision": revision}
    connection.request("PUT", f"/decision?{address.query}", '{"action": "finish"}', headers)
    response = connection.getresponse()
    body = response.read()
    if response.status != 200:
        sys.exit(body.decode())
    return time.perf_counter() - start_time


def measure_latencies(corpus: Path, document_count: int, directory: Path) -> list[float]:
    gold = {record["text"]: record["label"] for record in read_labels([corpus])}
    copies = enumerate(islice(cycle(list(gold.items())), max(document_count - len(gold), 0)))
    gold |= {f"{text}\n{number}": spans for number, (text, spans) in copies}
    documents, labels = directory / "documents.jsonl", directory / "labels.jsonl"
    documents.write_text("".join(json.dumps({"text": text}) + "\n" for text in gold))
    records = ({"text": text, "label": gold[text]} for text in islice(gold, LABELLED_COUNT - 1))
    labels.write_text("".join(json.dumps(record) + "\n" for record in records))

    lesson, latencies = Lesson([documents], labels), []
    with open_listener() as listener:
        server = LocalServer(create_teach_app(lesson), listener)
        threading.Thread(target=server.run, daemon=True).start()
        for _ in range(REQUEST_COUNT):
            while lesson.sheet.annotations:
                lesson.remove(0, len(lesson.sheet.text))
            for span in gold[lesson.sheet.text]:
                lesson.label(*span, also=True)
            latencies.append(time_finish_request(server.url, lesson.store.get_revision()))
        server.stop()
    return latencies


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    parser.add_argument("--documents", type=int, default=0)
    arguments = parser.parse_args()
    if not (paths := sorted(arguments.directory.glob("*.jsonl"))):
        parser.error(f"{arguments.directory} has no .jsonl files")
    max_latency = 0.0
    for path in paths:
        with tempfile.TemporaryDirectory() as directory:
            latencies = measure_latencies(path, arguments.documents, Path(directory))
        median, max_latency = statistics.median(latencies), max(max_latency, *latencies)
        print(f"{path.stem}: median {median * 1000:.0f} ms, slowest {max(latencies) * 1000:.0f} ms")
    sys.exit(max_latency > MAX_SECONDS)


if __name__ == "__main__":
    main()
