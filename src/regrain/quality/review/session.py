"""An interactive review of a table: deciding on values, cells, types and the recipe's steps.

Each decision is saved before its method returns, and a failed one changes nothing. The rules file
is the only persistent state, so a new `Review` resumes from it.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import polars as pl

from regrain.display.view_models import TableView
from regrain.errors import InputError
from regrain.progress import Progress, ignore_progress
from regrain.quality.cleaning.plan import CleaningPlan
from regrain.quality.cleaning.result import clean_table
from regrain.quality.fixing import fix
from regrain.quality.output_names import get_rules_file_name
from regrain.quality.review import column_edits, decisions, format_learning, steps
from regrain.quality.review.cases import Case, OpenFindings
from regrain.quality.review.column_values import ColumnValues, is_value_in
from regrain.quality.review.regex_preview import Preview, RegexPreviewer
from regrain.quality.review.rows import RowStore
from regrain.quality.review.rules_store import RulesStore
from regrain.quality.review.state import ReviewState
from regrain.quality.rules.model import Rule, Rules
from regrain.regular import to_regex
from regrain.storage.atomic_write import validate_output_path
from regrain.storage.sources import open_table
from regrain.storage.table import Table
from regrain.storage.text_files import AnyPath
from regrain.storage.versioning import get_file_revision

_MAX_UNDO_STEPS = 200


class Review:
    """A review of `source`, saved in the file `rules` (default: NAME.rules.toml for NAME.csv)."""

    table: Table
    state: ReviewState

    def __init__(
        self,
        source: Any,
        rules: AnyPath | None = None,
        *,
        progress: Progress = ignore_progress,
        **read_options: Any,
    ) -> None:
        self._open_table = partial(open_table, source, **read_options)
        self._get_previewer = lru_cache(1)(RegexPreviewer)
        table = self._open_table(progress=progress)
        path = rules or get_rules_file_name(table, read_options.get("sheet"))
        self.file = RulesStore(path, table.paths)
        self._load_table(table, progress)

    @property
    def rules(self) -> Rules:
        """The rules of the table's columns, in its order, with the recipe."""
        return self.state.rules

    @property
    def is_source_modified(self) -> bool:
        """Whether a file of the table has changed since it was read."""
        return _get_source_revision(self.table) != self._source_revision

    def get_revision(self) -> str:
        """Return a token that changes with the rules file, and when the table is read again."""
        return f"{self.file.get_revision()}/{hash(self._source_revision)}"

    def reload_source(self) -> None:
        """Read the table again. The saved decisions apply to its new rows."""
        self._load_table(self._open_table(), ignore_progress)

    def refresh(self) -> None:
        """Reload the rules file if it was modified externally."""
        if self.file.is_modified:
            self._load_rules(self.state.rows, ignore_progress)

    def restore_rules(self) -> Path:
        """Write the last rules that were valid, and return the new name of the replaced file."""
        backup = self.file.move_to_backup()
        self.save()
        return backup

    def build_view(self) -> TableView:
        """Return the columns in their initial order of severity, counting undecided findings."""
        return self.state.build_view()

    def get_findings(self, column: str) -> OpenFindings:
        self.table.get_column_index(column)  # raises for an unknown column
        return self.state.findings[column]

    def get_values(self, column: str) -> ColumnValues:
        self.table.get_column_index(column)
        return self.state.detections[column].values

    def cases(self, column: str) -> list[Case]:
        """Return the undecided values of `column`, the most probable error first."""
        findings = self.get_findings(column)
        return findings.build_cases(findings.group_cases())

    def preview(self, column: str, formats: Sequence[str], limit: int = 8) -> Preview:
        """Compare `formats` with the current ones of `column`, listing up to `limit` values."""
        self._require_text_column(column)
        rule = self._get_rule(column)
        draft = replace(rule, formats=tuple(formats))
        if not rule.formats and rule.value_type and (syntax := rule.value_type.build_expression()):
            rule = replace(rule, formats=(to_regex(syntax),))
        return self._get_previewer(self.get_values(column)).preview(rule, draft, limit)

    def accepts_value(self, column: str, value: str) -> bool:
        """Return whether `value` passes the rule of `column`."""
        return format_learning.matches_rule(self._get_rule(column), value)

    def label_value(self, column: str, value: str, is_valid: bool) -> None:
        """Make `value`, and no other value of `column`, pass if `is_valid` and fail otherwise."""
        self.table.get_column_index(column)
        self._commit(decisions.label_value(self.rules, column, value, is_valid))

    def clear_decision(self, column: str, value: str) -> None:
        """Remove all decisions on `value` in `column`."""
        self.table.get_column_index(column)
        self._commit(decisions.clear_decisions(self.rules, column, [value]))

    def set_formats(self, column: str, formats: Sequence[str]) -> None:
        """Replace the regexes of `column` with `formats`. If it is empty, any text passes."""
        draft, values = self.preview(column, formats).draft, self.get_values(column)
        if draft.expression is not None:
            self._get_previewer(values).validate_matching_cost(draft.expression)
        rule = format_learning.replace_formats(self._get_rule(column), tuple(formats))
        rule = format_learning.remove_contradicted_type(rule, values)
        self._commit(decisions.replace_rule(self.rules, column, rule))

    def learn_formats(self, column: str) -> None:
        """Replace the formats of `column` with those learned from its values and labels."""
        self._require_text_column(column)
        rule = format_learning.learn_formats(self.get_values(column), self._get_rule(column))
        self._commit(decisions.replace_rule(self.rules, column, rule))

    def accept_repairs(self, column: str, values: Iterable[str]) -> None:
        """Accept the suggestions and proposals for `values` in `column`."""
        selected = set(values)
        groups = self.get_findings(column).group_cases().filter(is_value_in(selected))
        if unrepaired := selected.difference(groups.drop_nulls("replacement")["value"]):
            raise InputError(f"Column {column!r} has no repair for {min(unrepaired)!r:.60}.")
        self.accept_cases({column: groups})

    def accept_cases(self, groups: Mapping[str, pl.DataFrame]) -> None:
        """Accept the replacements in `groups`: rows of `OpenFindings.group_cases`, by column."""
        rules = self.rules
        for column, cases in groups.items():
            repairs, texts = {}, dict[int, str]()
            fields = "value", "replacement", "rows", "applies_to_all_rows"
            for value, new, rows, applies_to_all_rows in cases.drop_nulls(fields[1])[fields].rows():
                if applies_to_all_rows:
                    repairs[value] = new
                else:
                    texts |= dict.fromkeys(rows, new)
            rules = decisions.add_repairs(rules, column, repairs) if repairs else rules
            rules = self.state.add_corrections(rules, column, texts)
        self._commit(rules)

    def accept_suggestions(self) -> None:
        """Accept the suggestions of every column, but no proposal."""
        self.accept_cases(
            {
                column: findings.group_cases().drop_nulls("suggestion")
                for column, findings in self.state.findings.items()
                if findings.suggestion_count
            }
        )

    def set_repair(self, column: str, value: str, repair: str) -> None:
        """Replace `value`, and the values that are repaired to it, with `repair` in `column`."""
        if repair == value or not value:
            raise InputError("`value` must be non-empty and differ from `repair`.")
        self._validate_storable(column, repair)
        earlier = self._get_rule(column).repairs
        cells = self.state.detections[column].cells.filter(suggestion=value)
        decided = {decision.value for decision in decisions.list_decisions(self._get_rule(column))}
        others = set(cells["value"]) - decided | {old for old in earlier if earlier[old] == value}
        repairs = dict.fromkeys([value, *sorted(others - {repair})], repair)
        rules = self.rules
        if earlier.get(repair) == value:  # both repairs together would swap the two values
            rules = decisions.keep_values(rules, column, [repair])
        self._commit(decisions.add_repairs(rules, column, repairs))

    def reject_repairs(self, column: str, values: Collection[str]) -> None:
        """Make `fix` and `clean` leave `values` in `column` unchanged."""
        self.table.get_column_index(column)
        self._commit(decisions.keep_values(self.rules, column, values))

    def correct_cell(self, row: int, column: str, text: str) -> None:
        """Set the cell of `column` in `row` (from 0) to `text`. Its own text drops a correction.

        The row is stored as its key or a hash of its cells, so it is found in a later load.
        """
        self.state.rows.get_cell(row, column)
        self._validate_storable(column, text)
        self._commit(self.state.add_corrections(self.rules, column, {row: text}))

    def set_type(self, column: str, type_name: str) -> None:
        """Give `column` the type `type_name`, such as "date", with settings that fit its values."""
        values, learner = self.get_values(column), self.state.learner
        self._commit_recipe(column_edits.set_type(self.rules, learner, column, values, type_name))

    def preview_rewrite(
        self, column: str, examples: Mapping[str, str]
    ) -> column_edits.RewritePreview:
        """Return the effect of `add_rewrite`, and save nothing."""
        rules = self._learn_rewrite(column, examples) if examples else self.rules
        return column_edits.preview_rewrite(rules, column, self.get_values(column))

    def add_rewrite(self, column: str, examples: Mapping[str, str]) -> None:
        """Rewrite `column` as `examples`, from old to new value, and its earlier examples imply."""
        self._commit_recipe(self._learn_rewrite(column, examples))

    def set_approval(self, indices: Collection[int], is_approved: bool = True) -> None:
        """Apply the steps at `indices` of `rules.recipe.steps`, or refuse them."""
        self._commit_recipe(steps.set_approval(self.rules, indices, is_approved))

    @property
    def can_undo(self) -> bool:
        return bool(self._history)

    def undo(self) -> str | None:
        """Revert the last decision of this session, and return the first column that it changed."""
        if not self._history:
            raise InputError("There is nothing to undo.")
        self.file.write(self._history[-1].rules)
        findings, self.state = self.state.findings, self._history.pop()
        return next(
            (n for n, found in findings.items() if found is not self.state.findings[n]), None
        )

    def save(self) -> None:
        """Write the current rules. Every decision also does this."""
        self.file.write(self.rules)

    def write_fixed(self, output: AnyPath) -> None:
        """Write the result of `fix` to `output`, with every repair that was not rejected."""
        self._prepare_output(output)
        fix(self.table, self.rules, output=output)

    def write_clean(self, output: AnyPath) -> None:
        """Write the typed table to `output`, as `clean` does with the rules file."""
        self._prepare_output(output)
        clean_table(self.table, self.rules).write(output)

    def _prepare_output(self, output: AnyPath) -> None:
        validate_output_path(output, [self.file.path])
        if self.is_source_modified:
            raise InputError(f"{self.table.name} changed after it was read. Reload it first.")

    def _load_table(self, table: Table, progress: Progress) -> None:
        revision = _get_source_revision(table)
        self._load_rules(RowStore(table), progress)
        self.table, self._source_revision = table, revision

    def _load_rules(self, rows: RowStore, progress: Progress) -> None:
        with self.file.load() as saved:
            self.state = ReviewState.build(rows, saved, progress)
        self._history: list[ReviewState] = []

    def _get_rule(self, column: str) -> Rule:
        self.table.get_column_index(column)
        return self.rules.columns[column]

    def _learn_rewrite(self, column: str, examples: Mapping[str, str]) -> Rules:
        recipe = self.state.learner.add_rewrite(self.rules.recipe, column, examples.items())
        repairs = {
            old: new for old, new in self._get_rule(column).repairs.items() if old not in examples
        }
        rule = replace(self._get_rule(column), repairs=repairs)
        return decisions.replace_rule(self.rules, column, rule).with_recipe(recipe)

    def _require_text_column(self, column: str) -> None:
        if native := self.table.columns[self.table.get_column_index(column)].native:
            raise InputError(f"The column {column!r} holds {native} values, which have no format.")

    def _validate_storable(self, column: str, text: str) -> None:
        if text and not self.table.columns[self.table.get_column_index(column)].can_store(text):
            raise InputError(f"The type of column {column!r} cannot store {text!r:.60}.")

    def _commit_recipe(self, rules: Rules) -> None:
        CleaningPlan(self.table, rules.recipe)  # raises for contradictory steps
        self._commit(rules)

    def _commit(self, rules: Rules) -> None:
        state = self.state.with_rules(rules)
        self.file.write(rules)
        if rules != self.rules:
            self._history = [*self._history[1 - _MAX_UNDO_STEPS :], self.state]
            self.state = state


def _get_source_revision(table: Table) -> tuple[str, ...]:
    return tuple(map(get_file_revision, table.paths))
