"""The tables that the detector is fitted on: real ones as they are, resized, and with errors."""

import random
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field

import columns
import tables
from generated_columns import generate_column
from planted_errors import ErrorProcess

_ERROR_RATES = (0.001, 0.001, 0.003, 0.003, 0.01, 0.02, 0.02, 0.02, 0.04) * 3 + (0.15,)
_GENERATED_TABLE_COUNT = 700
_ROW_COUNTS = (25, 50, 50, 100, 200, 400, 1000, 1000, 1000, 1000)
_PLANTED_COPIES_PER_TABLE, _PLANTED_COPIES_PER_COLUMN = 2, 6


@dataclass(frozen=True)
class TrainingTable:
    source: str  # tables of one source share a fold
    cells: dict[str, list[str]]
    weight: float
    labelled: tables.Table | None = None
    originals: dict[str, dict[str, str]] = field(default_factory=dict)  # by column and error

    @property
    def is_original(self) -> bool:
        """Whether this is a labelled real table as it was published."""
        return self.labelled is not None and self.cells is self.labelled.columns

    def get_label(self, column: str, value: str) -> tables.Annotation:
        if original := self.originals.get(column, {}).get(value):
            return tables.Annotation("planted", original)
        return self.labelled.get_annotation(column, value) if self.labelled else tables.Annotation()


def assign_fold(source: str, fold_count: int) -> int:
    """Return the fold of the table or column `source`. Tables of one portal share a fold."""
    return zlib.crc32(source.split("/")[0].encode()) % fold_count


def _sample_rows(
    cells: dict[str, list[str]], row_count: int, rng: random.Random
) -> dict[str, list[str]]:
    population = range(len(next(iter(cells.values()))))
    if row_count > len(population):
        rows = rng.choices(population, k=row_count)
    else:
        rows = population[:row_count] if rng.random() < 0.4 else rng.sample(population, row_count)
    return {name: [values[row] for row in rows] for name, values in cells.items()}


def _plant_errors(
    table: TrainingTable, foreign_values: list[str], rng: random.Random
) -> TrainingTable:
    row_count = min(rng.choice(_ROW_COUNTS), len(next(iter(table.cells.values()))))
    if row_count == 1000 and rng.random() < 0.12:
        row_count = rng.choice((3000, 10_000))
    rate = rng.choice((0.02, 0.05) if row_count <= 100 else _ERROR_RATES)
    process = ErrorProcess(rng, foreign_values)
    cells, originals = {}, {}
    for name, values in _sample_rows(table.cells, row_count, rng).items():
        column_rate = (
            rate * (rng.random() < 0.8 or len(table.cells) == 1) * min(1, 2000 / row_count)
        )
        cells[name], originals[name] = process.plant_errors(values, column_rate)
    return TrainingTable(table.source, cells, 1.0, table.labelled, originals)


def iter_training_tables() -> Iterator[TrainingTable]:
    """Yield every training table, the same ones on every run."""
    for table in tables.load_tables(tables.DATA_DIRECTORY):
        rng = random.Random(f"training:{table.name}")
        original = TrainingTable(table.name, table.columns, 4.0, table)
        foreign_values = [cell for cells in table.columns.values() for cell in cells[:20] if cell]
        yield original
        yield TrainingTable(
            table.name, _sample_rows(table.columns, rng.choice((40, 150, 400)), rng), 1.5, table
        )
        for name, cells in table.columns.items():
            column = TrainingTable(table.name, {name: cells}, 1.0, table)
            yield TrainingTable(table.name, {name: list(dict.fromkeys(cells))}, 1.0, table)
            yield column if rng.random() < 0.4 else _plant_errors(column, foreign_values, rng)
        for _ in range(_PLANTED_COPIES_PER_TABLE):
            yield _plant_errors(original, foreign_values, rng)
    for dataset in columns.DETECTION_BOUNDS:
        path = columns.DATA_DIRECTORY / f"columns/{dataset}.jsonl.gz"
        named_columns = columns.load_columns(path)
        foreign_values = [values[0] for values in named_columns.values() if values]
        for name, values in named_columns.items():
            if values:
                rng = random.Random(f"training:{name}")
                column = TrainingTable(name.replace("/", " "), {"value": values[:5000]}, 1.0)
                for _ in range(_PLANTED_COPIES_PER_COLUMN):
                    yield _plant_errors(column, foreign_values, rng)
    for seed in range(_GENERATED_TABLE_COUNT):
        rng = random.Random(f"generated:{seed}")
        cells = {
            f"c{index}": generate_column(rng, 1000) for index in range(rng.choice([1, 1, 1, 4]))
        }
        table = TrainingTable(f"generated {seed}", cells, 1.0, tables.Table("", cells, {}))
        yield _plant_errors(table, generate_column(rng, 20), rng)
