"""Parses and formats productions such as `report <- abstract, outline, chapter`.

A symbol that is not a plain name is quoted as a JSON string, so every symbol round-trips.
"""

import json
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from regrain.errors import InputError
from regrain.inference.gap_patterns import GapPattern

_NAME = r"\w+(?:[-./]\w+)*"
_QUOTED = r'"(?:[^"\\]|\\.)+"'
_HEAD = re.compile(rf"\s*(?:\w+\s*:\s*)?(?:((?i:not))\s+)?({_NAME}|{_QUOTED})\s*(?:<-|←)\s*")
_TOKEN = re.compile(rf"(\.\.\.|…|\(\)|{_NAME}|{_QUOTED}|'[^']+'|“[^”]+”)\s*")
_END = re.compile(r"\.?\s*(?:#.*)?")
_COMMA = re.compile(r",\s*(?:#.*)?")
_EMPTY = "()"
_EXAMPLE = 'Write a rule as `report <- abstract, ":", chapter`.'


class Production(NamedTuple):
    line: int
    head: str
    body: GapPattern
    accepted: bool


def is_production(line: str) -> bool:
    return _HEAD.match(line) is not None


def is_blank_or_comment(line: str) -> bool:
    return line.lstrip()[:1] in ("", "#")


def parse_productions(
    lines: Iterable[str], source: str, example: str = _EXAMPLE
) -> Iterator[Production]:
    """Parse `lines`, where a trailing comma continues a line. Errors cite `source`, `example`."""

    def build_error(number: int, rest: str, expected: str) -> InputError:
        actual = repr(rest[:20]) if rest else "the end of the line"
        return InputError(f"{source}, line {number}: expected {expected}, got {actual}. {example}")

    remaining = (pair for pair in enumerate(lines, 1) if not is_blank_or_comment(pair[1]))
    for start_line, line in remaining:
        number = start_line
        head = _HEAD.match(line)
        if not head:
            raise InputError(f"{source}, line {number}: expected `name <-`. {example}")
        tokens: list[str] = []
        offset = head.end()
        while tokens or not _END.fullmatch(line, offset):
            token = _TOKEN.match(line, offset)
            if not token:
                raise build_error(number, line[offset:], "a name, quoted text or `...`")
            tokens.append(token[1])
            if _END.fullmatch(line, token.end()):
                break
            comma = _COMMA.match(line, token.end())
            if not comma:
                raise build_error(number, line[token.end() :], "a comma")
            offset = comma.end()
            if offset == len(line) and (next_line := next(remaining, None)):
                if is_production(next_line[1]):
                    raise build_error(number, line[offset:], "a symbol after the comma")
                number, line, offset = next_line[0], next_line[1].lstrip(), 0
        location = f"{source}, line {start_line}"
        tokens = [token for token in tokens if token != _EMPTY]
        body = tuple(... if t in ("...", "…") else _unquote(t, location) for t in tokens)
        yield Production(start_line, _unquote(head[2], location), body, accepted=not head[1])


def format_productions(
    name: str, edges: Iterable[tuple[int, str, int, str]], accepting: Collection[int]
) -> str:
    """Return a right-linear grammar with start symbol `name` and a nonterminal per source state."""
    outgoing = defaultdict(list)
    for source, symbol, target, _ in edges:
        outgoing[source].append((symbol, target))
    symbols = {symbol for group in outgoing.values() for symbol, _ in group}
    while any(re.fullmatch(rf"{re.escape(name)}(_[0-9]+)?", symbol) for symbol in symbols):
        name += "_"  # a nonterminal must differ from every terminal
    states = sorted({0, *outgoing})
    names = {state: _quote(f"{name}_{state}" if state else name) for state in states}
    rules = []
    for state, head in names.items():
        for symbol, target in outgoing.get(state, ()):
            rest = f", {names[target]}" if target in outgoing else ""
            rules.append(f"{head} <- {_quote(symbol)}{rest}\n")
        if state in accepting:
            rules.append(f"{head} <- {_EMPTY}\n")
    return "".join(rules) or f"not {names[0]} <- ...\n"


def _quote(symbol: str) -> str:
    if re.fullmatch(_NAME, symbol):
        return symbol
    return json.dumps(symbol, ensure_ascii=not symbol.isprintable())


def _unquote(token: str, location: str) -> str:
    if token[0] != '"':
        return token[1:-1] if token[0] in "'“" else token
    try:
        return str(json.loads(token, strict=False))
    except ValueError:
        raise InputError(f"{location}: {token!r} has an invalid escape sequence.") from None
