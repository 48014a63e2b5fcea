"""Parses and validates the expert file: word lists, patterns and constraints in TOML."""

import os
import tomllib
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, fields
from difflib import get_close_matches
from typing import Any

from regrain.errors import InputError
from regrain.extraction.features.lexicon import CLASS_REFERENCE, RESERVED_CLASSES
from regrain.extraction.features.tokenizer import tokenize
from regrain.extraction.grammars import Description
from regrain.storage.text_files import AnyPath, get_display_name, read_text

type Patterns = tuple[str, ...]
type ExpertSource = AnyPath | Mapping[str, Any] | None


@dataclass(frozen=True)
class SlotRules:
    once: bool = False
    keywords: Patterns = ()
    after: Patterns = ()
    certain_keywords: Patterns = ()
    certain_after: Patterns = ()
    never: Patterns = ()
    never_contains: Patterns = ()


@dataclass(frozen=True)
class ExpertRules:
    classes: Mapping[str, Patterns] = field(default_factory=dict)
    slots: Mapping[str, SlotRules] = field(default_factory=dict)
    unusual_orders: Patterns = ()

    @property
    def descriptions(self) -> list[Description]:
        """`unusual_orders` as negative descriptions for `infer`."""
        orders = (order.split(",") for order in self.unusual_orders)
        return [[... if s.strip() == "..." else s.strip() for s in order] for order in orders]

    def has_patterns(self, slot: str) -> bool:
        """Return whether `slot` has a setting other than `once`."""
        return self.slots.get(slot, SlotRules()) not in (SlotRules(), SlotRules(once=True))

    def resolve_slot(self, pattern: str, slots: Collection[str]) -> str | None:
        """Return the slot that a `pattern` such as `<hour>` names. Word lists take precedence."""
        match = CLASS_REFERENCE.fullmatch(pattern.strip())
        return match[1] if match and match[1] in slots and match[1] not in self.classes else None


def read_expert_rules(source: ExpertSource, slots: Collection[str]) -> ExpertRules:
    """Parse `source` (a TOML path, a mapping or None) and validate it against `slots`."""
    if source is None:
        return ExpertRules()
    if isinstance(source, Mapping):
        return _RulesParser("expert", slots).parse_rules(source)
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"`expert` must be a TOML path or a mapping, got {type(source).__name__}.")
    text = read_text(source)
    try:
        data = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{get_display_name(source)} is not valid TOML: {error}. Put words in quotes, "
            'and lists in brackets: keywords = ["room", "hall"].'
        ) from None
    return _RulesParser(get_display_name(source), slots).parse_rules(data)


@dataclass(frozen=True)
class _RulesParser:
    source: str
    slots: Collection[str]

    def parse_rules(self, data: Mapping[str, Any]) -> ExpertRules:
        self._check_table("top level", data, "setting", [f.name for f in fields(ExpertRules)])
        classes = {}
        for name, words in self._check_table("[classes]", data.get("classes", {})).items():
            if name in RESERVED_CLASSES or not CLASS_REFERENCE.fullmatch(f"<{name}>"):
                raise self._build_error("[classes]", f"{name!r} cannot name a list. Rename it")
            classes[name] = self._parse_list(f"[classes] {name}", words)
        orders = self._parse_list("unusual_orders", data.get("unusual_orders", ()))
        expert = ExpertRules(classes, {}, orders)
        for description in expert.descriptions:
            names = dict.fromkeys(part for part in description if part is not ...)
            self._check_table("unusual_orders", names, "labelled slot", self.slots)
        slots = self._check_table("[slots]", data.get("slots", {}), "labelled slot", self.slots)
        rules = {slot: self._parse_slot(f"[slots.{slot}]", slots[slot], expert) for slot in slots}
        return ExpertRules(classes, rules, orders)

    def _parse_slot(self, location: str, data: object, expert: ExpertRules) -> SlotRules:
        valid_keys = [setting.name for setting in fields(SlotRules)]
        settings = dict(self._check_table(location, data, "setting", valid_keys))
        once = settings.pop("once", False)
        if not isinstance(once, bool):
            raise self._build_error(f"{location} once", f"expected true or false, got {once!r}")
        lists = {key: self._parse_list(f"{location} {key}", settings[key]) for key in settings}
        class_names = [*RESERVED_CLASSES[1:], *expert.classes]
        for key, patterns in lists.items():
            for pattern in patterns:
                if not (key == "never_contains" and expert.resolve_slot(pattern, self.slots)):
                    names = dict.fromkeys(CLASS_REFERENCE.findall(pattern))
                    self._check_table(f"{location} {key}", names, "class", class_names)
        return SlotRules(once, **lists)

    def _check_table(
        self, location: str, data: object, key_kind: str = "", keys: Collection[str] = ()
    ) -> Mapping[str, Any]:
        if not isinstance(data, Mapping):
            raise self._build_error(location, f"must be a table, got {type(data).__name__}")
        for name in data:
            if key_kind and name not in keys:
                similar = get_close_matches(str(name), keys, n=1)
                hint = f"Write {similar[0]!r}" if similar else f"Choose from {', '.join(keys)}"
                raise self._build_error(location, f"there is no {key_kind} {name!r}. {hint}")
        return data

    def _parse_list(self, location: str, value: object) -> Patterns:
        texts = [value] if isinstance(value, str) else value
        if not isinstance(texts, list | tuple) or not all(isinstance(t, str) for t in texts):
            raise self._build_error(location, f"must be a list of strings, got {value!r:.60}")
        boundaries = tokenize(texts).boundaries
        if (boundaries[1:] - boundaries[:-1] == 1).any():
            raise self._build_error(location, "a string is empty. Remove it")
        return tuple(texts)

    def _build_error(self, location: str, problem: str) -> InputError:
        return InputError(f"{self.source}, {location}: {problem}.")
