"""The model file: a zip of NumPy arrays and one JSON header. Loading it executes no code.

Compiled kernels do not check bounds, so loading validates every shape that they rely on.
"""

import io
import json
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from tokenize import TokenError
from typing import Any

import numpy as np

from regrain.display.view_models import SlotSummary, TrainingView
from regrain.errors import InputError
from regrain.extraction.confidence import CONFIDENCE_FEATURES, SlotStatistics, StatisticRows
from regrain.extraction.crf.linear_chain import LinearChainCrf
from regrain.extraction.expert_rules import read_expert_rules
from regrain.extraction.features.hash_index import KeyIndex
from regrain.extraction.features.lexicon import MODEL_VERSION, Lexicon
from regrain.extraction.features.token_features import count_templates
from regrain.extraction.features.tokenizer import Array
from regrain.extraction.grammars import SlotGrammars
from regrain.extraction.model import Model
from regrain.extraction.span_attributes import ATTRIBUTE_NAMES
from regrain.extraction.tables.columns import MAX_DIGITS, PYTHON_TYPES, Column
from regrain.extraction.tables.line_items import LineItemLayout
from regrain.extraction.tables.mention_ranker import MentionRanker
from regrain.extraction.tables.table_model import CELL_PRIOR_WEIGHTS, TableModel
from regrain.inference import Automaton
from regrain.storage.atomic_write import write_atomically
from regrain.storage.text_files import AnyPath, get_display_name, open_bytes
from regrain.storage.versioning import check_format_version

FORMAT = "regrain extractor"
_VERSION_2_FEATURES = ("order", "multiple_tokens", "excess_length", *ATTRIBUTE_NAMES)
_HEADER = "model.json"
_MAX_BYTES = 4 << 30
_MAX_WEIGHT = 100  # in log-odds; far more would overflow
_ZIP_ERRORS = zipfile.BadZipFile, zlib.error, OSError, EOFError, RuntimeError, MemoryError
_ARRAY_ERRORS = SyntaxError, TokenError  # NumPy reads an array's header as a Python literal
_CONTENT_ERRORS = LookupError, TypeError, ValueError, OverflowError


def save_model(
    model: Model, summary: TrainingView, path: AnyPath, inputs: Iterable[AnyPath]
) -> None:
    """Write `model` and `summary` to `path`, without the summary's quotations of documents."""
    slot_summaries = tuple(replace(slot, examples=(), cues=()) for slot in summary.slots)
    header = {
        "format": FORMAT,
        "version": model.lexicon.version,
        "slots": model.slots,
        "layers": [crf.slots.tolist() for crf in model.crfs],
        "signs": dict(zip(CONFIDENCE_FEATURES, model.confidence_weights.tolist(), strict=True)),
        "expert": asdict(model.expert),
        "grammars": [automaton.to_data() for automaton in model.statistics.grammars.automata],
        "structure": model.structure.to_data(),
        "summary": asdict(replace(summary, slots=slot_summaries)),
    }
    arrays = {"habits": model.statistics.matrix, "spellings": model.statistics.value_hashes.keys}
    if model.lexicon.version > 1:
        table_model = model.table
        header["table"] = {
            "columns": list(map(asdict, table_model.columns.values())),
            "line_items": asdict(table_model.layout),
            "ranked_slots": list(table_model.rankers),
            "held_out_counts": list(table_model.held_out_counts.values()),
        }
        arrays["slot_bigrams"] = model.statistics.slot_bigrams
        arrays["novelties"] = model.statistics.novelties
        arrays["cell_weights"] = table_model.confidence_weights
        for i, ranker in enumerate(table_model.rankers.values()):
            arrays |= {f"ranker_keys{i}": ranker.keys.keys, f"ranker_weights{i}": ranker.weights}
    for template, index in enumerate(model.crfs[0].keys):  # all CRFs share the keys
        arrays[f"keys{template}"] = index.keys
    for i, crf in enumerate(model.crfs):
        arrays[f"order{i}"] = crf.transitions
        arrays |= {f"table{i}.{template}": table for template, table in enumerate(crf.tables)}
    with write_atomically(path, inputs) as temporary, zipfile.ZipFile(temporary, "w") as archive:
        # A bare ZipInfo has a fixed date, so the same model gives the same bytes.
        archive.writestr(zipfile.ZipInfo(_HEADER), json.dumps(header), zipfile.ZIP_DEFLATED)
        for name, array in arrays.items():
            np.save(content := io.BytesIO(), array, allow_pickle=False)
            member = zipfile.ZipInfo(f"{name}.npy")
            archive.writestr(member, content.getvalue(), zipfile.ZIP_DEFLATED, compresslevel=3)


def is_model_file(path: AnyPath) -> bool:
    """Return whether the file at `path` is empty or a model, and so is safe to overwrite."""
    with open_bytes(path) as file:
        start = file.read(30 + len(_HEADER))  # a zip's first name follows 30 bytes of header
    return not start or start[30:] == _HEADER.encode()


def load_model(path: AnyPath) -> tuple[Model, TrainingView]:
    name = get_display_name(path)
    with open_bytes(path) as file:
        with _translate_errors(name):
            archive = zipfile.ZipFile(file)
            _require(sum(member.file_size for member in archive.infolist()) < _MAX_BYTES)
            header = json.loads(archive.read(_HEADER))
            _require(header["format"] == FORMAT)
        check_format_version(header.get("version"), MODEL_VERSION, name)
        with _translate_errors(name):
            return _parse_model(header, archive), _parse_summary(header["summary"])


@contextmanager
def _translate_errors(name: str) -> Iterator[None]:
    try:
        yield
    except (*_ZIP_ERRORS, *_ARRAY_ERRORS, *_CONTENT_ERRORS):
        raise InputError(
            f"{name} is not a model file, or is damaged. Create one with "
            "`regrain train LABELLED --output MODEL`, and pass it as the first argument."
        ) from None


def _require(condition: object) -> None:
    if not condition:
        raise ValueError


def _parse_model(header: dict[str, Any], archive: zipfile.ZipFile) -> Model:
    def read_array(name: str, dtype: type, *shape: int) -> Array:
        content = io.BytesIO(archive.read(f"{name}.npy"))
        values = np.lib.format.read_array(content, allow_pickle=False)
        _require(values.shape == (shape or (values.size,)) and np.isfinite(values).all())
        return values.astype(dtype, order="C", casting="equiv", copy=False)

    slots = _parse_strings(header["slots"])
    _require(len(set(slots)) == len(slots))
    expert = read_expert_rules(header["expert"], slots)
    lexicon = Lexicon(expert.classes, header["version"])
    templates = range(count_templates(lexicon))
    keys = tuple(KeyIndex(read_array(f"keys{template}", np.int64)) for template in templates)
    _require(slots and sorted(np.concatenate(header["layers"])) == list(range(len(slots))))
    crfs = []
    for i, crf_slots in enumerate(header["layers"]):
        size = len(crf_slots) + 1
        tables = tuple(
            read_array(f"table{i}.{template}", np.float32, len(keys[template].keys) + 1, 4 * size)
            for template in templates
        )
        transitions = read_array(f"order{i}", float, size, size)
        _require(np.abs(transitions).max() < _MAX_WEIGHT)
        crfs.append(LinearChainCrf(np.array(crf_slots, np.int64), keys, tables, transitions))
    automata = [Automaton.from_data(data) for data in header["grammars"]]
    _require(len(automata) == len(slots))
    matrix = read_array("habits", float, len(StatisticRows._fields), len(slots))
    _require((matrix >= 0).all() and StatisticRows(*matrix).log_length_deviation.all())
    value_hashes = KeyIndex(read_array("spellings", np.int64))
    named_weights, bigram_shape = header["signs"], (len(slots) + 1,) * 2
    novelties = np.zeros((len(ATTRIBUTE_NAMES), len(slots)))
    if lexicon.version == 1:
        named_weights = dict.fromkeys(_VERSION_2_FEATURES, 0) | named_weights
        bigrams, table = np.ones(bigram_shape, bool), TableModel(dict.fromkeys(slots, Column()))
    else:
        bigrams = read_array("slot_bigrams", bool, *bigram_shape)
        novelties = read_array("novelties", float, *novelties.shape)
        table = _parse_table_model(header["table"], slots, read_array)
    statistics = SlotStatistics(
        matrix, value_hashes, SlotGrammars(automata, lexicon), bigrams, novelties
    )
    weights = np.array([float(named_weights[name]) for name in CONFIDENCE_FEATURES])
    _require(np.abs(weights).max() < _MAX_WEIGHT)
    structure = Automaton.from_data(header["structure"])
    return Model(slots, expert, lexicon, tuple(crfs), statistics, weights, structure, table)


def _parse_table_model(
    data: dict[str, Any], slots: tuple[str, ...], read_array: Callable[..., Array]
) -> TableModel:
    columns = {slot: Column(**fields) for slot, fields in zip(slots, data["columns"], strict=True)}
    for column in columns.values():
        _require(column.kind in PYTHON_TYPES and column.decimal_separator in (None, ".", ","))
        _require(type(column.scale) is int and 0 <= column.scale <= MAX_DIGITS)
        _require(column.field_order in (None, "day_first", "month_first"))
    item_slots = _parse_strings(data["line_items"]["slots"])
    layout = LineItemLayout(**data["line_items"] | {"slots": item_slots})
    _require({*item_slots} <= {*slots} and layout.description in (None, *item_slots))
    rankers = {}
    for i, slot in enumerate(_parse_strings(data["ranked_slots"])):
        _require(columns[slot].is_single and columns[slot].kind in ("date", "number"))
        keys = read_array(f"ranker_keys{i}", np.int64)
        weights = read_array(f"ranker_weights{i}", float, len(keys) + 1)
        _require(np.abs(weights).max() < _MAX_WEIGHT)
        rankers[slot] = MentionRanker(KeyIndex(keys), weights)
    counts = [(int(correct), int(count)) for correct, count in data["held_out_counts"]]
    _require(all(0 <= correct <= count for correct, count in counts))
    weights = read_array("cell_weights", float, len(CELL_PRIOR_WEIGHTS))
    _require(np.abs(weights).max() < _MAX_WEIGHT)
    return TableModel(columns, layout, rankers, weights, dict(zip(slots, counts, strict=True)))


def _parse_summary(data: dict[str, Any]) -> TrainingView:
    return TrainingView(
        documents=int(data["documents"]),
        unlabelled=int(data["unlabelled"]),
        slots=tuple(map(_parse_slot_summary, data["slots"])),
        commonest_order=_parse_strings(data["commonest_order"]),
        commonest_count=int(data["commonest_count"]),
    )


def _parse_slot_summary(data: dict[str, Any]) -> SlotSummary:
    held_out_f = data["held_out_f"]
    _require(isinstance(data["name"], str) and (held_out_f is None or 0 <= held_out_f <= 1))
    return SlotSummary(
        name=data["name"],
        fillers=int(data["fillers"]),
        documents=int(data["documents"]),
        examples=_parse_strings(data["examples"]),
        cues=_parse_strings(data["cues"]),
        held_out_f=held_out_f,
        needs_more=bool(data["needs_more"]),
    )


def _parse_strings(values: Any) -> tuple[str, ...]:
    _require(isinstance(values, list) and all(isinstance(value, str) for value in values))
    return tuple(values)
