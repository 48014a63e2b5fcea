"""`clean_table` and its result, which replays the recipe whenever rows are requested."""

import html
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cached_property
from typing import Any, Unpack

import polars as pl

from regrain.display.cleaning_summary import CleanView, format_clean_summary
from regrain.progress import Progress, ignore_progress
from regrain.quality.cleaning.column_cleaner import trim_texts
from regrain.quality.cleaning.plan import CleaningPlan
from regrain.quality.cleaning.replay import CHANGE_FIELDS, CleanBatch, replay_plan
from regrain.quality.cleaning.summary import build_view, count_changes, sum_change_counts
from regrain.quality.rules.model import Rules, RulesSource
from regrain.quality.rules.recipe import UNPARSED_COLUMN, CorrectStep, Recipe, ReplaceStep, Step
from regrain.storage.batched_table import BatchedTable
from regrain.storage.file_formats import get_table_format
from regrain.storage.output_group import commit_together
from regrain.storage.sources import ReadOptions, open_table
from regrain.storage.table import Table
from regrain.storage.table_writer import FrameWriter, is_spreadsheet_format, open_table_writer
from regrain.storage.text_files import AnyPath
lazy from regrain.quality.cleaning.learning import RecipeLearner
lazy from regrain.quality.cleaning.output_frames import convert_batches, scan_batches
lazy from regrain.quality.cleaning.spark_replay import SparkReplay
lazy from regrain.quality.findings import select_public_fields
lazy from regrain.quality.profiling import Profile, profile
lazy from regrain.storage.sources.lazy_frame import LazyTable
lazy from regrain.storage.sources.spark_types import iter_frames

type Examples = Mapping[str, Mapping[str, str] | Iterable[tuple[str, str]]]

_MAX_CACHED_BYTES = 512 << 20  # learning makes several passes, so a smaller table is read once
_PUBLIC_FIELDS = {name: name for name in CHANGE_FIELDS}
_PROPOSAL_SCHEMA = pl.Schema(
    {
        "step": pl.Int64(),
        **dict.fromkeys(("column", "action", "description", "reason"), pl.String()),
    }
)


class CleanResult:
    """The result of `recipe` on the table `source`. Each attribute is computed on first use."""

    def __init__(
        self, source: Table, recipe: Recipe, rules: Rules | None, table_profile: Profile | None
    ) -> None:
        self.source, self.recipe = source, recipe
        self._rules, self._profile = rules, table_profile
        self._plan = CleaningPlan(source, Recipe((*_list_repair_steps(rules), *recipe.steps)))
        self._change_counts: pl.DataFrame | None = None

    @cached_property
    def table(self) -> Any:
        """The typed table, in the source's type; a polars DataFrame for a file or database."""
        if self._spark:
            return self._spark.table
        if type(self.source) is LazyTable:
            return scan_batches(self._replay)
        return convert_batches(self.source, list(self._replay()))

    @cached_property
    def changes(self) -> Any:
        """row, column, old, new and reason of each change by more than trimming and typing."""
        if self._spark:
            return select_public_fields(self._spark.changes, _PUBLIC_FIELDS)
        changes = pl.concat(batch.locate_changes() for batch in self._replay())
        return select_public_fields(changes, _PUBLIC_FIELDS)

    @cached_property
    def findings(self) -> Any:
        """The findings of the source that have no automatic repair, as in `FixResult.left`."""
        table_profile = self._get_profile()
        return table_profile.restrict_to_cells(table_profile.cells.filter_not_null("left")).findings

    @cached_property
    def proposals(self) -> pl.DataFrame:
        """step (an index of `recipe.steps`), column, action, description and reason."""
        rows = [
            (index, step.column, step.action, step.describe(), step.reason)
            for index, step in enumerate(self.recipe.steps)
            if not step.approved
        ]
        return pl.DataFrame(rows, _PROPOSAL_SCHEMA, orient="row")

    @cached_property
    def rules(self) -> Rules:
        """The rules that were given, or else those of a profile, with the recipe."""
        return (self._rules or self._get_profile().rules).with_recipe(self.recipe)

    def approve(self, *steps: int) -> CleanResult:
        """Return the result with the proposals applied whose `step` is in `steps`."""
        recipe = self.recipe
        for index in steps:
            recipe = recipe.set_approval(index)
        return CleanResult(self.source, recipe, self._rules, self._profile)

    def write(self, output: AnyPath | None, changes: AnyPath | None = None, **options: Any) -> None:
        """Stream the table to `output` and the change log to `changes`, all or nothing.

        Either may be None. `options` are `table` and `if_exists`, for a database URL as `output`.
        """
        inputs = [*self.source.paths, *(self._rules.paths if self._rules else ())]
        with commit_together(), ExitStack() as writers:
            write_rows = write_changes = None
            if output is not None:
                write_rows = writers.enter_context(open_table_writer(output, inputs, **options))
            if changes is not None:
                write_changes = writers.enter_context(open_table_writer(changes, inputs))
            if self._spark:
                for frame in iter_frames(self.table) if write_rows else ():
                    write_rows(frame)  # type: ignore[misc]
                for frame in iter_frames(self.changes) if write_changes else ():
                    write_changes(frame)  # type: ignore[misc]
                return
            row = pl.coalesce("line", "row") if is_spreadsheet_format(changes or "") else "row"
            if write_rows and get_table_format(output or "") == "parquet" and not options:
                write_rows = writers.enter_context(_write_in_background(write_rows))
            for batch in self._replay():
                if write_rows:
                    write_rows(batch.frame)
                if write_changes:
                    log = batch.locate_changes().with_columns(row=row)
                    write_changes(select_public_fields(log, _PUBLIC_FIELDS))

    def to_view(self) -> CleanView:
        """Return the view model of the summary."""
        if self._change_counts is None:
            counts = (count_changes(batch.changes) for batch in self._replay())
            self._change_counts = (
                self._spark.count_changes() if self._spark else sum_change_counts(counts)
            )
        return build_view(self.source, self.recipe, self._plan, self._change_counts)

    def __repr__(self) -> str:
        return format_clean_summary(self.to_view())

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(repr(self))}</pre>"

    @cached_property
    def _spark(self) -> SparkReplay | None:
        return (
            None if isinstance(self.source, BatchedTable) else SparkReplay(self.source, self._plan)
        )

    def _replay(self) -> Iterator[CleanBatch]:
        assert isinstance(self.source, BatchedTable)
        counts = None
        for batch in replay_plan(self.source, self._plan):
            batch_counts = count_changes(batch.changes)
            counts = batch_counts if counts is None else sum_change_counts([counts, batch_counts])
            yield batch
        self._change_counts = counts

    def _get_profile(self) -> Profile:
        if self._profile is None:
            names = _list_data_columns(self.source)
            self._profile = profile(self.source, rules=self._rules, columns=names)
        return self._profile


@contextmanager
def _write_in_background(write_frame: FrameWriter) -> Iterator[FrameWriter]:
    """Yield a writer that encodes one frame on another thread while the next one is cleaned."""
    pending: list[Future[object]] = []

    def submit_frame(frame: pl.DataFrame) -> None:
        if pending:
            pending.pop().result()
        pending.append(executor.submit(write_frame, frame))

    with ThreadPoolExecutor(1) as executor:
        yield submit_frame
        if pending:
            pending.pop().result()


def _list_data_columns(table: Table) -> list[str]:
    return [column.name for column in table.columns if column.name != UNPARSED_COLUMN]


def _list_repair_steps(rules: Rules | None) -> Iterator[Step]:
    """Yield a step for each entry of a column's `repairs`, which `fix` applies too."""
    for name, rule in rules.columns.items() if rules else ():
        old_values = trim_texts(pl.Series(list(rule.repairs), dtype=pl.String))
        for old, new in zip(old_values, rule.repairs.values(), strict=True):
            yield ReplaceStep(
                column=name, values=(old,), new=new, reason="has a repair in the rules"
            )


def clean_table(
    source: object,
    rules: RulesSource | None = None,
    *,
    examples: Examples = frozendict(),
    progress: Progress = ignore_progress,
    **options: Unpack[ReadOptions],
) -> CleanResult:
    """Give each column of `source` its type, one format, nulls and merged spellings.

    Args:
        source: A path, glob, database URL, dict of lists or DataFrame. It is never changed.
        rules: Rules or their path. Their recipe is replayed. If they have none, or only
            corrections, one is learned that follows their types and decisions.
        examples: For each column to rewrite, a mapping from old to new values, or pairs of them.
        progress: Receives updates.
        **options: Passed to the table's reader.
    """
    table = open_table(source, progress=progress, **options)
    rules = None if rules is None else Rules.from_source(rules)
    recipe, table_profile = rules.recipe if rules else Recipe(), None
    must_learn = all(isinstance(step, CorrectStep) for step in recipe.steps)
    if must_learn or examples:
        for column in examples:
            table.get_column_index(column)
        if isinstance(table, BatchedTable):
            table.cache_rows(_MAX_CACHED_BYTES)
        learner = RecipeLearner(table, progress)
        if must_learn:
            names = learner.list_repairable_columns()
            table_profile = profile(table, rules=rules, columns=names, progress=progress)
            learned = learner.learn_recipe(table_profile, dict(rules.columns) if rules else {})
            recipe = Recipe((*learned.steps, *recipe.steps))
            if names != _list_data_columns(table):
                table_profile = None
        for column, pairs in examples.items():
            recipe = learner.add_rewrite(
                recipe, column, pairs.items() if isinstance(pairs, Mapping) else pairs
            )
    return CleanResult(table, recipe, rules, table_profile)
