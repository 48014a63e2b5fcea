"""`regrain evaluate`: cross-validates an extractor on labelled documents."""

import json
from dataclasses import asdict
from typing import Any

import click

from regrain.cli.options import json_option, label_options
lazy from regrain.display.console import print_note, show_progress
lazy from regrain.display.extraction_summary import print_views
lazy from regrain.display.view_models import Score
lazy from regrain.extraction import evaluate
lazy from regrain.storage.labels import read_labels


@click.command("evaluate")
@click.argument("labelled", nargs=-1, required=True)
@click.option(
    "--folds",
    type=click.IntRange(min=2),
    default=10,
    metavar="K",
    show_default=True,
    help="Each of K parts is scored by a model trained on the others.",
)
@json_option
@label_options
def command(
    labelled: tuple[str, ...], folds: int, as_json: bool, expert: str | None, **read_args: Any
) -> None:
    """Measure precision, recall and F for each slot, and see whether to label more.

    LABELLED is as for `regrain train`.
    """
    records = read_labels(labelled, warn=print_note, **read_args)
    with show_progress() as progress:
        result = evaluate(records, folds=folds, expert=expert, progress=progress)
    if not as_json:
        print_views([result])
        return
    metrics = {
        "slots": {slot: _build_score_record(score) for slot, score in result.slots.items()},
        "overall": _build_score_record(result.overall),
        "curve": [{"documents": size, "f": f} for size, f in result.curve],
    }
    click.echo(json.dumps(asdict(result) | metrics))


def _build_score_record(score: Score) -> dict[str, float]:
    return {"precision": score.precision, "recall": score.recall, "f": score.f, **score._asdict()}
