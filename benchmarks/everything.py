"""Times every command from a cold start and every public function warm, beside the fastest peer.

    python benchmarks/everything.py [WORD ...]    # only the cases whose name has one of the words

Each case runs at a tiny, a usual and ten times the usual size. Growth is the last time over the one
before it. The first run has an empty Numba cache and the tiny size. It needs the `benchmarks`
extra, and a machine that does nothing else.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import polars as pl
import shapes
lazy import skrub

import regrain

Workload = Callable[[], object]
COMMAND = str(Path(sys.executable).with_name("regrain"))


@dataclass
class Trial:
    warm: Workload | None = None
    command: list[str] = field(default_factory=list)
    peers: dict[str, Workload] = field(default_factory=dict)


def measure_min_seconds(job: Workload) -> float:
    """Return the minimum time of up to six runs, or of one that takes over three seconds."""
    times: list[float] = []
    while len(times) < 2 or (len(times) < 6 and sum(times) < 1):
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
        if times[0] > 3:
            break
    return min(times)


def measure_first_run_seconds(words: list[str]) -> float:
    """Return the time of the command `words` with an empty Numba cache."""
    with tempfile.TemporaryDirectory() as cache_directory:
        start = time.perf_counter()
        run_command(words, NUMBA_CACHE_DIR=cache_directory)
        return time.perf_counter() - start


def run_command(words: list[str], **variables: str) -> None:
    environment = os.environ | variables
    if words[0] not in ("review", "teach"):
        process = subprocess.run([COMMAND, *words], capture_output=True, text=True, env=environment)
        assert process.returncode < 2, process.stderr
        return
    arguments = [COMMAND, *words, "--no-browser"]
    with subprocess.Popen(
        arguments, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, env=environment
    ) as server:
        url = next(word for line in server.stdout for word in line.split() if b"://127." in word)
        direct = urllib.request.ProxyHandler({}), urllib.request.HTTPCookieProcessor()
        urllib.request.build_opener(*direct).open(url.decode()).read()
        server.kill()


def build_mining_trial(shape: str, count: int, method: str = "auto") -> Trial:
    from tdda import rexpy

    values = shapes.generate_values(shape, count)
    Path("values.txt").write_text("\n".join(values) + "\n")
    peers: dict[str, Workload] = {"rexpy": lambda: rexpy.extract(values, seed=0)}
    command = ["mine", "values.txt", "--method", method]
    return Trial(lambda: regrain.mine(values, method=method).regex, command, peers)


def build_table_trial(job: str, rows: int, width: int) -> Trial:
    columns, regexes = shapes.generate_table(rows, width)
    frame, rules = pl.DataFrame(columns), regrain.Rules(regexes)
    frame.write_csv("table.csv")
    rules.save("rules.toml")
    return {
        "profile": Trial(lambda: regrain.profile(frame).findings, ["profile", "table.csv"]),
        "fix": Trial(lambda: regrain.fix(frame).table, ["fix", "table.csv", "-o", "fixed.csv"]),
        "report": Trial(
            lambda: regrain.profile(frame).write_report("report.html"),
            ["profile", "table.csv", "--report", "report.html"],
            {"skrub": lambda: skrub.TableReport(frame, verbose=0).html()},
        ),
        "clean": Trial(
            lambda: regrain.clean_table(frame).table,
            ["clean", "table.csv", "-o", "clean.parquet"],
            {"skrub": lambda: skrub.Cleaner().fit_transform(frame)},
        ),
        "check": Trial(
            lambda: regrain.check(frame, rules).findings,
            ["check", "table.csv", "--rules", "rules.toml"],
            {"pandera": partial(validate_with_pandera, frame, regexes)},
        ),
        "export": Trial(
            lambda: regrain.export(regrain.Rules.load("rules.toml"), "pandera"),
            ["export", "rules.toml", "--to", "pandera"],
        ),
        "review": Trial(None, ["review", "table.csv"]),
    }[job]


def build_clustering_trial(count: int) -> Trial:
    values = shapes.generate_spellings(count)
    return Trial(partial(regrain.cluster_values, values))


def build_rewrite_trial(count: int) -> Trial:
    values = shapes.generate_values("distinct", count)
    examples = {value: f"{value[-2:]}-{value[:12].lower()}" for value in values[:3]}
    return Trial(partial(regrain.learn_rewrite, examples, values))


def validate_with_pandera(frame: pl.DataFrame, regexes: dict[str, str]) -> object:
    import pandera.errors
    import pandera.polars as api

    checks = {name: api.Check.str_matches(f"^(?:{regex})$") for name, regex in regexes.items()}
    schema = api.DataFrameSchema({name: api.Column(str, check) for name, check in checks.items()})
    try:
        return schema.validate(frame, lazy=True)
    except pandera.errors.SchemaErrors as errors:
        return errors.failure_cases


def build_word_trial(job: str, count: int) -> Trial:
    from aalpy.learning_algs import run_RPNI

    sample = shapes.generate_words(count)
    accept, reject = ([word for word, label in sample if label == side] for side in (True, False))
    for name, words in (("accept.txt", accept), ("reject.txt", reject)):
        Path(name).write_text("".join("".join(word) + "\n" for word in words))
    command = ["infer", "accept.txt", "--reject", "reject.txt", "--to", "json"]
    if job == "exact":
        return Trial(lambda: regrain.infer(accept, reject), command)
    if job == "tolerant":
        tolerant = partial(regrain.infer, accept, reject, method="tolerant")
        return Trial(tolerant, [*command, "--method", "tolerant"])
    if job == "greedy":
        peers = {"AALpy": lambda: run_RPNI(list(sample), "dfa", print_info=False)}
        greedy = partial(regrain.infer, accept, reject, method="greedy")
        return Trial(greedy, [*command, "--method", "greedy"], peers)
    automaton = regrain.infer(accept, reject, method="greedy").automaton
    automaton.save("automaton.json")
    command = ["classify", "automaton.json", "accept.txt"]
    return Trial(lambda: [automaton.accepts(word) for word in accept], command)


def build_document_trial(job: str, count: int, slots: int, prose: int) -> Trial:
    os.environ.setdefault("REGRAIN_DATA", ".")  # the scorer configures the peer
    sys.path.insert(0, str(Path(__file__).parent / "scorers"))
    from documents import train_crf

    documents = shapes.generate_documents(count, slots, prose)
    Path("labels.jsonl").write_text("".join(json.dumps(item) + "\n" for item in documents))
    if job == "train":
        command = ["train", "labels.jsonl", "--output", "model"]
        peers = {"CRFsuite": partial(train_crf, documents)}
        return Trial(partial(regrain.train, documents), command, peers)
    if job == "evaluate":
        return Trial(partial(regrain.evaluate, documents), ["evaluate", "labels.jsonl"])
    if job == "teach":
        return Trial(None, ["teach", "labels.jsonl", "--labels", "taught.jsonl"])
    examples = shapes.generate_documents(10, slots, min(prose, 20), seed=1)
    extractor, texts = regrain.train(examples), [item["text"] for item in documents]
    extractor.save("model")
    command = ["extract", "model", "labels.jsonl", "--output", "fields.csv"]
    peers = {"CRFsuite": partial(train_crf(examples), texts)}
    extract = extractor.extract_table if job == "table" else extractor.extract_all
    return Trial(partial(extract, texts), command, peers)


def iter_cases() -> Iterator[tuple[str, tuple[int, int], Callable[[int], Trial]]]:
    """Yield each case's name, its tiny and usual sizes, and its trial factory."""
    for shape in shapes.VALUE_KINDS:
        yield f"mine, {shape}", (50, 5000), partial(build_mining_trial, shape)
    yield "mine by merging", (50, 5000), partial(build_mining_trial, "times", method="merge")
    for job in ("profile", "report", "fix", "clean", "check"):
        yield f"{job}, rows of 10", (50, 100_000), partial(build_table_trial, job, width=10)
        yield f"{job}, columns of 300", (2, 200), partial(build_table_trial, job, 300)
    yield "export, columns", (2, 200), partial(build_table_trial, "export", 10)
    yield "review, rows of 10", (50, 10_000), partial(build_table_trial, "review", width=10)
    yield "cluster_values, values", (50, 10_000), build_clustering_trial
    yield "learn_rewrite, values", (50, 10_000), build_rewrite_trial
    yield "infer, words", (20, 2000), partial(build_word_trial, "exact")
    yield "infer greedily, words", (20, 2000), partial(build_word_trial, "greedy")
    yield "infer tolerantly, words", (20, 2000), partial(build_word_trial, "tolerant")
    yield "classify, words", (20, 5000), partial(build_word_trial, "classify")
    yield (
        "train, documents of 6 slots",
        (3, 20),
        partial(build_document_trial, "train", slots=6, prose=9),
    )
    yield (
        "train, documents of 50 slots",
        (3, 5),
        partial(build_document_trial, "train", slots=50, prose=1),
    )
    yield (
        "evaluate, documents",
        (10, 20),
        partial(build_document_trial, "evaluate", slots=6, prose=9),
    )
    yield "teach, documents", (10, 1000), partial(build_document_trial, "teach", slots=6, prose=9)
    yield "extract, documents", (1, 500), partial(build_document_trial, "extract", slots=6, prose=9)
    yield (
        "extract_table, documents",
        (1, 500),
        partial(build_document_trial, "table", slots=6, prose=9),
    )
    yield "extract, 50 slots", (1, 50), partial(build_document_trial, "extract", slots=50, prose=1)
    yield "extract, words of one text", (9, 5000), partial(build_document_trial, "extract", 1, 6)


def measure_case(name: str, sizes: tuple[int, ...], build_trial: Callable[[int], Trial]) -> str:
    first, cold, warm, ratios, peer_seconds = [], [], [], [], 0.0
    for size in sizes:
        trial = build_trial(size)
        if trial.command:
            first = first or [measure_first_run_seconds(trial.command)]
            cold.append(measure_min_seconds(partial(run_command, trial.command)))
        warm += [measure_min_seconds(trial.warm)] if trial.warm else []
        if peer_seconds > 3:  # it would take minutes
            ratios.append("not run")
        elif peers := sorted((measure_min_seconds(job), peer) for peer, job in trial.peers.items()):
            peer_seconds = peers[0][0]
            ratios.append(f"{peers[0][0] / warm[-1]:.1f}× {peers[0][1]}")
    growth = (warm or cold)[-1] / (warm or cold)[-2]
    times = (" / ".join(f"{seconds:.2g}" for seconds in item) for item in (first, cold, warm))
    counts = " / ".join(f"{size:,}" for size in sizes)
    return f"| {' | '.join([name, counts, *times, f'{growth:.1f}', ' / '.join(ratios)])} |"


def main() -> None:
    print("| Case | Sizes | First run, s | Command, s | Function, s | Growth | Speedup over peer |")
    print("| --- " * 7 + "|")
    with tempfile.TemporaryDirectory() as directory:
        os.chdir(directory)
        for name, (tiny, usual), build_trial in iter_cases():
            if any(word in name for word in sys.argv[1:] or [""]):
                print(measure_case(name, (tiny, usual, 10 * usual), build_trial), flush=True)


if __name__ == "__main__":
    main()
