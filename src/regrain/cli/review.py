"""`regrain review`: serves the page for approving repairs and cleaning a table."""

from typing import Any

import click

from regrain.cli.options import page_options, read_options
lazy from regrain.cli.browser import serve_app
lazy from regrain.display.console import show_progress
lazy from regrain.quality.review import Review
lazy from regrain.web.review import create_review_app
lazy from regrain.web.server import open_listener


@click.command("review")
@click.argument("source")
@click.option(
    "--rules",
    metavar="FILE",
    help="The rules to resume from and save to.  [default: NAME.rules.toml for NAME.csv]",
)
@page_options
@read_options
def command(source: str, rules: str | None, port: int, browser: bool, **read_args: Any) -> None:
    """Review findings and clean a table on a local page.

    Each decision is saved to the rules file at once, and `check`, `fix` and `clean` honour it.
    SOURCE is as for `regrain profile`, and is never changed.
    """
    with open_listener(port) as listener:
        with show_progress() as progress:
            review = Review(source, rules, progress=progress, **read_args)
        message = f"Reviewing {review.table.name}. Decisions are saved in {review.file.path}."
        serve_app(create_review_app(review), listener, message, browser)
