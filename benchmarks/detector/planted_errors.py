"""Plants the errors of typing, scanning and exporting in the cells of a table."""

import random
import re
import string
import unicodedata
from collections.abc import Callable

from regrain.mining.detection.error_types import SUBSTITUTION_PROBABILITIES

type Corruption = Callable[[str], str]

_WORD = re.compile(r"[^\W\d_]{5,}")
_NUMBER = re.compile(r"[1-9][0-9]*")
_CONFUSIONS: dict[str, dict[str, float]] = {}
for (_intended, _written), _probability in SUBSTITUTION_PROBABILITIES.items():
    _CONFUSIONS.setdefault(_intended, {})[_written] = _probability
_ADJACENT = {c: [k for k, p in keys.items() if p == 0.06] for c, keys in _CONFUSIONS.items()}
_COPIED_ERROR_RATE = 0.06
_HOMOGLYPHS = str.maketrans("ABEKMOPCaeopc-", "АВЕКМОРСаеорс–")
_NOTES = ("ask Maria", "tbc", "not recorded", "refer to file", "various", "test", "xxx", "same")
_REMARKS = (" (new)", "?", " - closed", ",", ".", " approx", "*", " / 2", ", USA", " x")


class ErrorProcess:
    """One table's mixture of errors. `foreign_values` come from the table's other columns."""

    def __init__(self, rng: random.Random, foreign_values: list[str]) -> None:
        self._rng, self._foreign_values = rng, foreign_values or list(_NOTES)
        self._stuck_key = rng.choice("xzq#*_X")
        typing = {
            self._substitute_adjacent: 2, self._omit: 2.5, self._insert: 2.5, self._transpose: 2,
            self._substitute_any: 0.4,
        }  # fmt: skip
        scanning = {self._misread: 6, self._misread_several: 0.4}
        spelling = {self._misspell_word: 5, self._change_case: 1.5, self._change_punctuation: 1.5}
        exporting = {
            self._change_case: 2, self._truncate: 2.5, self._append_remark: 2.5, self._damage: 2.5,
            self._replace: 2.5, self._scale_number: 1.5,
        }  # fmt: skip
        families = rng.choices(
            [[typing, scanning], [typing], [spelling], [exporting], [{self._press_stuck_key: 1}],
             [typing, scanning, spelling, exporting]],
            [9, 1, 2, 2.5, 1, 3],
        )[0]  # fmt: skip
        self._weights: dict[Corruption, float] = {
            corrupt: weight * rng.uniform(0.5, 1.5)
            for f in families
            for corrupt, weight in f.items()
        }

    def plant_errors(self, cells: list[str], rate: float) -> tuple[list[str], dict[str, str]]:
        """Return `cells` with about `rate` of them corrupted, and each error's original."""
        rng, corrupted, originals, existing = self._rng, list(cells), {}, set(cells)
        rows = [row for row, cell in enumerate(cells) if cell.strip()]
        for row in rng.sample(rows, min(len(rows), int(rate * len(rows) + rng.random()))):
            for _ in range(8):
                [corrupt] = rng.choices(list(self._weights), list(self._weights.values()))
                error = corrupt(cells[row])
                if error.strip() and error not in existing:
                    corrupted[row], originals[error] = error, cells[row]
                    if rng.random() < _COPIED_ERROR_RATE:
                        for other_row in rng.sample(rows, min(len(rows) // 100, rng.randint(1, 3))):
                            corrupted[other_row] = error
                    break
        return corrupted, originals

    def _split(self, value: str) -> tuple[str, str, str]:
        index = self._rng.randrange(len(value))
        return value[:index], value[index], value[index + 1 :]

    def _substitute_adjacent(self, value: str) -> str:
        head, character, tail = self._split(value)
        return head + self._rng.choice(_ADJACENT.get(character) or [character]) + tail

    def _substitute_any(self, value: str) -> str:
        head, character, tail = self._split(value)
        letters = string.ascii_uppercase if character.isupper() else string.ascii_lowercase
        return head + self._rng.choice(letters) + tail

    def _omit(self, value: str) -> str:
        head, _, tail = self._split(value)
        return head + tail

    def _insert(self, value: str) -> str:
        head, character, tail = self._split(value)
        extra = self._rng.choice([character, *_ADJACENT.get(character, ())])
        return head + "".join(self._rng.sample([character, extra], 2)) + tail

    def _transpose(self, value: str) -> str:
        head, character, tail = self._split(value)
        return head + tail[:1] + character + tail[1:]

    def _misread(self, value: str) -> str:
        options = [
            (index, written, probability)
            for index, character in enumerate(value[:100])
            for written, probability in _CONFUSIONS.get(character, {}).items()
            if written not in _ADJACENT[character]
        ]
        if not options:
            return value
        [(index, written, _)] = self._rng.choices(options, [option[2] for option in options])
        return value[:index] + written + value[index + 1 :]

    def _misread_several(self, value: str) -> str:
        pairs = [
            pair for pair in (("0", "O"), ("1", "l"), ("m", "rn"), ("d", "cl")) if pair[0] in value
        ]
        return value.replace(*self._rng.choice(pairs), 2) if pairs else value

    def _press_stuck_key(self, value: str) -> str:
        head, character, tail = self._split(value)
        if self._rng.random() < 0.5:
            return value.replace(character, self._stuck_key)
        return head + self._stuck_key + tail

    def _misspell_word(self, value: str) -> str:
        if not (words := list(_WORD.finditer(value))):
            return value
        match = self._rng.choice(words)
        first, rest = match[0][0], match[0][1:]
        vowels = "AEIOU" if rest.isupper() else "aeiou"
        head, character, tail = self._split(rest)
        rest = self._rng.choice(
            [
                self._omit(rest), self._omit(rest), self._transpose(rest), self._insert(rest),
                head + self._rng.choice(vowels) + character * (character not in vowels) + tail,
            ]
        )  # fmt: skip
        return value[: match.start()] + first + rest + value[match.end() :]

    def _change_case(self, value: str) -> str:
        return self._rng.choice([value.upper(), value.lower(), value.title()])

    def _change_punctuation(self, value: str) -> str:
        options = [value.replace(mark, "", 1) for mark in ".,-' "]
        options += [value.replace("-", " ", 1), value + ".", value.replace("e", "é", 1)]
        return self._rng.choice([option for option in options if option != value])

    def _truncate(self, value: str) -> str:
        cut = self._rng.randint(1, max(1, len(value) * 2 // 3))
        return value[:-cut] if self._rng.random() < 0.7 else value[min(cut, 3) :]

    def _append_remark(self, value: str) -> str:
        other = self._rng.choice(self._foreign_values)
        return self._rng.choice(
            [value + self._rng.choice(_REMARKS)] * 3
            + [f"{value} {other}", f"{value}, {other}", f"{other} {value}"]
        )

    def _damage(self, value: str) -> str:
        head, character, tail = self._split(value)
        invisible = self._rng.choice("\u00a0\u200b ")
        mojibake = self._rng.choice("éüñ").encode().decode("latin-1")
        return self._rng.choice(
            [value + " ", " " + value, f'"{value}"', f"'{value}",
             head + invisible + character + tail,
             head + mojibake + tail, value.replace(" ", "  ", 1), value.lstrip("0"),
             value.lstrip("0"), value.translate(_HOMOGLYPHS), unicodedata.normalize("NFD", value)]
        )  # fmt: skip

    def _replace(self, _value: str) -> str:
        rng = self._rng
        spreadsheet = [
            f"{rng.uniform(1, 9):.2f}E+{rng.randint(10, 17)}",
            f"{rng.randint(1, 28)}-Sep",
        ]
        return rng.choice(rng.choice([self._foreign_values, _NOTES, spreadsheet]))

    def _scale_number(self, value: str) -> str:
        factor = 10 ** self._rng.uniform(0.8, 4)
        return _NUMBER.sub(lambda match: str(int(int(match[0][:15]) * factor)), value, count=1)
