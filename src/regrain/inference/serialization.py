"""The automaton file format: versioned JSON, fully validated on reading."""

import json
from collections.abc import Mapping
from typing import Any

from regrain.errors import InputError
from regrain.storage.json_records import parse_json
from regrain.storage.text_files import AnyPath, get_display_name, read_text
from regrain.storage.versioning import check_format_version

FORMAT = "regrain automaton"
VERSION = 1
_HINT = "Create one with `regrain infer --output FILE.json`."


def serialize_fields(fields: Mapping[str, Any]) -> dict[str, Any]:
    return {
        "format": FORMAT,
        "version": VERSION,
        "states": fields["state_count"],
        "accepting": sorted(fields["accepting"]),
        "enrich": fields["enrich"],
        "separator": fields["separator"],
        "classes": dict(fields["classes"]),
        "edge_counts": list(fields["edge_counts"]),
        "edges": list(map(list, fields["edges"])),
    }


def format_json(data: Mapping[str, Any]) -> str:
    """Format `data` with one edge per line, so that files can be compared with `diff`."""
    encode = json.JSONEncoder(ensure_ascii=False).encode
    edges = ",".join(f"\n    {encode(edge)}" for edge in data["edges"])
    fields = "".join(f"  {encode(key)}: {encode(data[key])},\n" for key in data if key != "edges")
    text = f'{{\n{fields}  "edges": [{edges}\n  ]\n}}\n'
    return text.encode(errors="backslashreplace").decode()  # escapes lone surrogates


def read_json(path: AnyPath) -> object:
    hint = f"It is truncated, or not a saved automaton. {_HINT}"
    return parse_json(read_text(path), get_display_name(path), hint)


def deserialize_fields(data: object, source: str) -> dict[str, Any]:
    """Validate `data` and return the fields of `Automaton`, with each edge still a list."""
    if not isinstance(data, dict) or data.get("format") != FORMAT:
        raise InputError(f"{source} is not a saved automaton. {_HINT}")

    def require(condition: bool, problem: str) -> None:
        if not condition:
            raise InputError(f"{source} is damaged: {problem}. Infer the automaton again.")

    def is_state(value: object) -> bool:
        return type(value) is int and 0 <= value < data["states"]

    types = {"states": int, "accepting": list, "enrich": bool, "separator": str, "classes": dict}
    check_format_version(data.get("version"), VERSION, source)
    for key, expected_type in (types | {"edges": list}).items():
        require(type(data.get(key)) is expected_type, f"`{key}` is missing or of the wrong type")
    require(1 <= data["states"] <= len(data["edges"]) + 1, "`states` is inconsistent with `edges`")
    require(all(map(is_state, data["accepting"])), "`accepting` names an unknown state")
    require(all(isinstance(name, str) for name in data["classes"].values()), "a class is not a str")
    seen = set()
    for number, edge in enumerate(data["edges"], 1):
        require(
            isinstance(edge, list)
            and len(edge) == 4
            and is_state(edge[0])
            and isinstance(edge[1], str)
            and is_state(edge[2])
            and edge[3] in ("s", "f", "sf"),
            f"edge {number} is not [state, symbol, state, tag]",
        )
        require((edge[0], edge[1]) not in seen, f"edge {number} repeats a state and a symbol")
        seen.add((edge[0], edge[1]))
    edge_counts = data.get("edge_counts", [])
    require(
        isinstance(edge_counts, list)
        and len(edge_counts) in (0, len(seen))
        and all(type(count) is int and count >= 0 for count in edge_counts),
        "`edge_counts` is not one non-negative integer per edge",
    )
    return {
        "edge_counts": tuple(edge_counts),
        "state_count": data["states"],
        "accepting": frozenset(data["accepting"]),
        "classes": dict(data["classes"]),
        **{key: data[key] for key in ("edges", "enrich", "separator")},
    }
