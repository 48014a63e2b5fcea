"""Steps that select and edit parts of a text."""

import re
import unicodedata
from dataclasses import dataclass
from functools import cached_property

from regrain.rewriting.programs.step import Step, format_ordinal, require, require_choice
from regrain.valuetypes.search_regexes import EMAIL_REGEX, NANP_PHONE_REGEX, NUMBER_REGEX

_LETTER = r"[^\W\d_][\u0300-\u036f]*+"
_UPPER, _LOWER = "[A-ZÀ-ÖØ-ÞΑ-ΩЀ-Я]", "[a-zß-öø-ÿά-ωа-џ]"
# Every regex starts only at the start of a run, so a search takes linear time.
TOKEN_REGEXES = frozendict(
    {
        "word": r"\S+",
        "digits": "[0-9]+",
        "letters": f"(?:{_LETTER})+",
        "name": f"(?:{_LETTER})+(?:['’-](?:{_LETTER})+)*",
        "alphanumeric": r"(?:[^\W_][\u0300-\u036f]*+)+",
        "number": NUMBER_REGEX,
        "capitals": f"{_UPPER}+",
        "capitalized": f"{_UPPER}{_LOWER}+",
        "lowercase": f"{_LOWER}+",
        "uppercase word": rf"\b{_UPPER}{{2,}}+\b",
        "space": r"\s+",
        "gap": r"\s{2,}|\t",
        "punctuation": r"[^\w\s]|_",
        "code": r"(?<![^\W_])[^\W_]++(?:[-_/.][^\W_]++)+",
        "email": EMAIL_REGEX,
        "phone": NANP_PHONE_REGEX,
    }
    | {f"{length} digits": f"(?<![0-9])[0-9]{{{length}}}(?![0-9])" for length in range(2, 11)}
)
_TOKEN_NOUNS = frozendict(
    digits="run of digits",
    letters="run of letters",
    alphanumeric="run of letters and digits",
    capitals="run of capitals",
    capitalized="capitalized word",
    lowercase="run of lowercase letters",
    gap="gap of several spaces",
    punctuation="punctuation mark",
    email="email address",
    phone="North American phone number",
)
_ACCENTS = re.compile("[\u0300-\u036f]+")
_MAX_GROWTH = 10_000  # characters that one replacement step may add to a value
_NAME_PART = re.compile(rf"(?:{_LETTER}|[0-9])+(?:(?<=\w\w)['’](?:{_LETTER})+)?")
_CASES = frozendict(
    upper=str.upper,
    lower=str.lower,
    title=lambda text: _NAME_PART.sub(lambda match: match[0].capitalize(), text),
    sentence=str.capitalize,
)


@dataclass(frozen=True)
class Locator(Step):
    """Finds occurrence `index` of a `token` class or of a literal `text`."""

    token: str = ""
    text: str = ""
    index: int = 1

    @cached_property
    def regex(self) -> re.Pattern[str]:
        return re.compile(TOKEN_REGEXES[self.token] if self.token else re.escape(self.text))

    def find_match(self, text: str) -> re.Match[str] | None:
        if self.index == 1:
            return self.regex.search(text)
        matches = list(self.regex.finditer(text))
        return matches[self.index - (self.index > 0)] if abs(self.index) <= len(matches) else None

    def describe_target(self) -> str:
        if self.token[:1].isdigit():
            return f"run of {self.token}"
        return _TOKEN_NOUNS.get(self.token, self.token) or repr(self.text)

    def describe_match(self) -> str:
        return f"the {format_ordinal(self.index)} {self.describe_target()}"

    def validate(self) -> None:
        require(bool(self.token) != bool(self.text), "Give exactly one of `token` and `text`.")
        require(self.index, "`index` counts from 1, or from -1 at the end, got 0.")
        if self.token:
            require_choice("token", self.token, TOKEN_REGEXES)


def _qualify(phrase: str, subject: str) -> str:
    return phrase if subject == "the value" else f"{phrase} in {subject}"


class Find(Locator):
    name = "find"

    def __call__(self, text: str) -> str | None:
        return match[0] if (match := self.find_match(text)) else None

    def describe(self, subject: str) -> str:
        return _qualify(self.describe_match(), subject)


class _Cut(Locator):
    def describe(self, subject: str) -> str:
        phrase = f"{self.name} {self.describe_match()}"
        if subject == "the value":
            return f"the text {phrase}"
        return (
            f"{subject} and then {phrase}"
            if subject.startswith("the text")
            else f"{subject}, {phrase}"
        )


class After(_Cut):
    name = "after"

    def __call__(self, text: str) -> str | None:
        return text[match.end() :].strip() if (match := self.find_match(text)) else None


class From(_Cut):
    name = "from"

    def __call__(self, text: str) -> str | None:
        return text[match.start() :].strip() if (match := self.find_match(text)) else None


class Before(_Cut):
    name = "before"

    def __call__(self, text: str) -> str | None:
        return text[: match.start()].strip() if (match := self.find_match(text)) else None


class Through(_Cut):
    name = "through"

    def __call__(self, text: str) -> str | None:
        return text[: match.end()].strip() if (match := self.find_match(text)) else None


class Split(Locator):
    """Selects field `index` between delimiters. A text without the delimiter is one field."""

    name = "split"

    def __call__(self, text: str) -> str | None:
        fields = self.regex.split(text)
        if abs(self.index) > len(fields):
            return None
        return fields[self.index - (self.index > 0)].strip()

    def describe(self, subject: str) -> str:
        field = f"the {format_ordinal(self.index)} field"
        return _qualify(f"{field} (split at each {self.describe_target()})", subject)


@dataclass(frozen=True)
class Slice(Step):
    """Selects the characters `start` to `end`, inclusive. Negative indices count from the end."""

    name = "slice"
    start: int = 1
    end: int = -1

    def __call__(self, text: str) -> str | None:
        if self.start != 1 and max(abs(self.start), abs(self.end)) > len(text):
            return None
        return text[self.start - (self.start > 0) : self.end + (self.end < 0) or None]

    def describe(self, subject: str) -> str:
        start, end = format_ordinal(self.start), format_ordinal(self.end)
        if self.start == self.end:
            return f"the {start} character of {subject}"
        if self.start == 1 and self.end > 0:
            return f"the first {self.end} characters of {subject}"
        if self.end == -1 and self.start < 0:
            return f"the last {-self.start} characters of {subject}"
        if self.start > 0 and self.end > 0:
            return f"characters {self.start} to {self.end} of {subject}"
        if self.start < 0 and self.end < 0:
            return f"characters {-self.start} to {-self.end} from the end of {subject}"
        return f"the {start} to {end} characters of {subject}"

    def validate(self) -> None:
        require(self.start and self.end, "`start` and `end` count from 1, or from -1, got 0.")


@dataclass(frozen=True)
class Keep(Step):
    """Joins all occurrences of `token` with `separator`, cut to their initials if `initials`."""

    name = "keep"
    token: str
    separator: str = ""
    initials: bool = False

    def __call__(self, text: str) -> str:
        tokens = re.findall(TOKEN_REGEXES[self.token], text)
        return self.separator.join([token[0] for token in tokens] if self.initials else tokens)

    def describe(self, subject: str) -> str:
        if self in (Keep("digits"), Keep("letters"), Keep("capitals")):
            return _qualify(f"the {self.token}", subject)
        phrase = f"each {_TOKEN_NOUNS.get(self.token, self.token)}"
        phrase = _qualify(f"the initial of {phrase}" if self.initials else phrase, subject)
        return f"{phrase}, joined by {self.separator!r}" if self.separator else phrase

    def validate(self) -> None:
        require_choice("token", self.token, TOKEN_REGEXES)
        require(len(self.separator) <= 10, "`separator` must have at most 10 characters.")


@dataclass(frozen=True)
class Replace(Step):
    """Replaces each `old` by `new`. A word is not replaced inside a longer word."""

    name = "replace"
    old: str
    new: str = ""

    @cached_property
    def _regex(self) -> re.Pattern[str]:
        prefix = r"(?<![^\W\d_])" if self.old[0].isalpha() else ""
        suffix = r"(?![^\W\d_])" if self.old[-1].isalpha() else ""
        return re.compile(prefix + re.escape(self.old) + suffix)

    def __call__(self, text: str) -> str | None:
        fields = self._regex.split(text)
        is_too_long = len(fields) * (len(self.new) - len(self.old)) > _MAX_GROWTH
        return None if is_too_long else self.new.join(fields)

    def describe(self, subject: str) -> str:
        edit = (
            f"with {self.old!r} replaced by {self.new!r}" if self.new else f"without {self.old!r}"
        )
        return f"{subject}, {edit}"

    def validate(self) -> None:
        require(self.old, "`old` must not be empty.")


@dataclass(frozen=True)
class ChangeCase(Step):
    name = "case"
    to: str

    def __call__(self, text: str) -> str:
        return _CASES[self.to](text)

    def describe(self, subject: str) -> str:
        return f"{subject}, in {self.to} case"

    def validate(self) -> None:
        require_choice("to", self.to, _CASES)


class StripAccents(Step):
    name = "strip_accents"

    def __call__(self, text: str) -> str:
        return unicodedata.normalize("NFC", _ACCENTS.sub("", unicodedata.normalize("NFD", text)))

    def describe(self, subject: str) -> str:
        return f"{subject}, without accents"


@dataclass(frozen=True)
class Pad(Step):
    name = "pad"
    width: int
    fill: str = "0"
    side: str = "left"

    def __call__(self, text: str) -> str:
        return (text.rjust if self.side == "left" else text.ljust)(self.width, self.fill)

    def describe(self, subject: str) -> str:
        return f"{subject}, {self.side}-padded with {self.fill!r} to {self.width} characters"

    def validate(self) -> None:
        require(len(self.fill) == 1, f"`fill` must be one character, got {self.fill!r}.")
        require_choice("side", self.side, ("left", "right"))
