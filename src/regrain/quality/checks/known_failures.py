"""A baseline: the findings of an earlier check, which no longer fail the table."""

import os
from typing import Any

import polars as pl

from regrain.errors import InputError
from regrain.quality.rules.model import Rules
from regrain.storage.batched_table import KEY_SEPARATOR
from regrain.storage.formulas import escape_formulas
from regrain.storage.sources import open_table
from regrain.storage.table import CONTEXT_SEPARATOR, NATIVE, GroupQuery, Table, format_names
from regrain.storage.typed_text import format_typed_text

_REQUIRED_COLUMNS = ("column", "value", "kind")


class KnownFailures:
    """The findings in `baseline`, a file or table of them, for a check of `table` by `rules`."""

    def __init__(self, baseline: Any, table: Table, rules: Rules) -> None:
        source = open_table(baseline)
        self._name = source.name if isinstance(baseline, str | os.PathLike) else "The baseline"
        self.paths, self._table = source.paths, table
        names = [column.name for column in source.columns]
        if absent := [name for name in _REQUIRED_COLUMNS if name not in names]:
            raise InputError(
                f"{self._name} is not a findings file: it lacks {format_names(absent)}. "
                "Give --baseline a file that `regrain check --findings` wrote."
            )
        self.key = table.key if "key" in names else ()
        """The columns by which findings are matched, besides their column and value."""
        fields = ("column", "value", "key") if self.key else ("column", "value")
        groups = pl.concat(frame for _, frame in source.iter_groups([GroupQuery(fields)]))
        self._findings = groups.select(pl.col(pl.String).str.strip_prefix(NATIVE)).unique()
        known_names = {column.name for column in table.columns} | rules.columns.keys()
        if foreign_names := sorted(set(self._findings["c0"]) - known_names):
            raise InputError(
                f"{self._name} is from another table: it has findings in "
                f"{format_names(foreign_names)}, which {table.name} and its rules lack. "
                "Give --baseline the findings of an earlier check of this table."
            )
        if self.key:
            self._findings = self._findings.with_columns(c2=self._normalize_keys())

    def _normalize_keys(self) -> pl.Series:
        """Return the keys of the baseline with their typed parts in canonical text."""
        keys = self._findings["c2"]
        natives = [self._table.columns[self._table.get_column_index(n)].native for n in self.key]
        if not any(natives):
            return keys
        parts = keys.str.splitn(KEY_SEPARATOR, len(natives)).struct.unnest()
        texts = (
            (format_typed_text(part, native) if native else part).alias(part.name)
            for part, native in zip(parts, natives, strict=True)
        )
        return pl.DataFrame(texts).select(pl.concat_str(pl.all(), separator=KEY_SEPARATOR))[:, 0]

    def mark_known(self, failures: pl.DataFrame) -> pl.DataFrame:
        """Make the known ones of `failures` suspect. Their context must start with `key`."""
        parts = pl.col("determinant").str.split(CONTEXT_SEPARATOR).list.slice(1, len(self.key))
        texts = [pl.col("column"), pl.col("value"), parts.list.join(KEY_SEPARATOR)]
        fields = failures.select(
            text.str.replace_all(NATIVE, "", literal=True).alias(name)
            for text, name in zip(texts, self._findings.columns, strict=False)
        )
        known = self._findings.to_struct().implode()
        # A CSV findings file has escaped formulas.
        escaped = pl.DataFrame({field.name: escape_formulas(field) for field in fields})
        is_known = pl.lit(fields.to_struct().is_in(known) | escaped.to_struct().is_in(known))
        return failures.with_columns(
            kind=pl.when(is_known).then(pl.lit("suspect")).otherwise("kind"),
            reason=pl.when(is_known)
            .then(pl.col("reason") + "; in the baseline")
            .otherwise("reason"),
            check=pl.when(is_known).then(pl.lit("baseline")).otherwise("check"),
        )
