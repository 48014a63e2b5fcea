"""`regrain infer`: learns an automaton from a file of words or an event log."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from regrain.cli.options import json_option, read_options
from regrain.display.console import print_note, show_progress
from regrain.errors import InputError
from regrain.inference import InferenceResult, infer, read_classes, read_sample
from regrain.inference.formats import FORMATS
from regrain.inference.learner import DEFAULT_TIME_LIMIT, DEGREES, METHODS
from regrain.regular import DIALECTS
from regrain.storage.atomic_write import validate_output_path, write_text
from regrain.storage.text_files import AnyPath

_OUTPUT_FORMATS = ("regex", "grammar", "dot", "svg", "json")
_EXTENSIONS = frozendict({name: name for name in _OUTPUT_FORMATS}, rules="grammar", gv="dot")

_SOURCE_OPTIONS = (
    click.option(
        "--format",
        type=click.Choice(FORMATS),
        help="How the words are written.  [default: detected]",
    ),
    click.option("--case", metavar="COLUMN", help="The case ID of an event log."),
    click.option("--activity", metavar="COLUMN", help="The activity of an event log."),
    click.option("--time", metavar="COLUMN", help="What orders the events of a case."),
    click.option(
        "--time-format", metavar="FORMAT", help="Such as '%d/%m/%Y %H:%M'.  [default: detected]"
    ),
    read_options,
)


def source_options(function: Callable[..., Any]) -> Any:
    """Add the options of `read_sample` that `infer` and `classify` share to `function`."""
    for option in reversed(_SOURCE_OPTIONS):
        function = option(function)
    return function


@click.command("infer")
@click.argument("sample")
@click.option("--reject", metavar="FILE", help="Words that the automaton must reject.")
@click.option("--classes", metavar="FILE", help="Symbols to treat as one: City <- Lyon, Paris")
@click.option(
    "--degree",
    type=click.Choice(DEGREES),
    help="How far to generalise: typed gives each state one entering symbol, and strict also "
    "never returns to the start.  [default: loose]",
)
@click.option("--no-enrich", is_flag=True, help="Use only the edges that accepted words use.")
@click.option(
    "--time-limit",
    type=click.FloatRange(min=0),
    default=DEFAULT_TIME_LIMIT,
    show_default=True,
    metavar="S",
    help="Seconds until the best answer so far is given. Ctrl-C gives it at once.",
)
@click.option(
    "--method",
    type=click.Choice(METHODS),
    default="auto",
    show_default=True,
    help="tolerant allows outliers, and greedy stops at the first exact answer. auto is exact, "
    "or tolerant if no word is rejected and --degree is not given.",
)
@click.option(
    "--fewest-states", is_flag=True, help="With no proof, prefer few states to a good fit."
)
@click.option(
    "--to", type=click.Choice(_OUTPUT_FORMATS), help="Give only this.  [default: a summary]"
)
@click.option(
    "--output", "-o", metavar="FILE", help="Write a .json, .rules, .regex, .dot or .svg file."
)
@click.option("--dialect", type=click.Choice(DIALECTS), default="python", help="Of --to regex.")
@source_options
@click.option(
    "--separator",
    metavar="TEXT",
    help="What stands between symbols; '' makes each character one.  [default: detected]",
)
@click.option("--head", metavar="NAME", help="Which rules to learn, where they have several names.")
@json_option
def command(
    sample: str,
    reject: str | None,
    classes: str | None,
    degree: Any,
    no_enrich: bool,
    time_limit: float,
    method: Any,
    fewest_states: bool,
    to: str | None,
    output: str | None,
    dialect: str,
    as_json: bool,
    **read_args: Any,
) -> None:
    """Learn an automaton from valid and invalid words, or from an event log.

    SAMPLE has one accepted word a line, or labelled words as Abbadingo, JSON Lines or production
    rules (`report <- abstract, outline, chapter`). It may also be a PAutomaC file, an XES log, or
    a table with a row for each event. Give - for standard input.
    """
    inputs: list[AnyPath] = [path for path in (sample, reject, classes) if path]
    if output == "-":
        output = None
    if output:
        validate_output_path(output, inputs)
        to = to or _detect_output_format(output)
    elif to and as_json:
        raise InputError("--to and --json both write to stdout. Choose one, or add --output FILE.")
    symbol_classes = read_classes(classes, read_args["encoding"]) if classes else None
    words = read_sample(
        sample, reject, classes=symbol_classes, allow_conflicts=method == "tolerant", **read_args
    )
    inputs += words.paths
    with show_progress() as progress:
        result = infer(
            words,
            method=method,
            degree=degree,
            enrich=not no_enrich,
            time_limit=time_limit,
            fewest_states=fewest_states,
            progress=progress,
        )
    if to and not output:
        for line in result.verdict, *result.notes:
            print_note(line)
        click.echo(_serialize(result, to, dialect), nl=False)
        return
    if to and output:
        write_text(output, _serialize(result, to, dialect), inputs)
    click.echo(json.dumps(_build_record(result)) if as_json else str(result))


def _detect_output_format(path: str) -> str:
    if to := _EXTENSIONS.get(Path(path).suffix.lower()[1:]):
        return to
    raise InputError(
        f"{path}: unknown extension. Use .json, .rules, .regex, .dot or .svg, or pass --to."
    )


def _serialize(result: InferenceResult, to: str, dialect: str) -> str:
    automaton = result.automaton
    if to == "regex":
        return automaton.to_regex(dialect) + "\n"
    if to == "grammar":
        return automaton.to_grammar(result.name)
    return {"dot": automaton.to_dot, "svg": automaton.to_svg, "json": automaton.to_json}[to]()


def _build_record(result: InferenceResult) -> dict[str, object]:
    attributes = "is_minimal", "lower_bound", "upper_bound", "stopped", "notes"
    return {
        "states": result.automaton.state_count,
        **{name: getattr(result, name) for name in attributes},
        "outliers": [
            {"word": word, "count": count} for word, count in result.outlier_counts.items()
        ],
        "automaton": result.automaton.to_data(),
    }
