"""The texts that `ValueType.validate_value` accepts, as an expression for other validators."""

from typing import NamedTuple

lazy from babel.numbers import list_currencies

from regrain.regular import EMPTY, Expression, characters, choice, literal, parse, repeat, sequence
from regrain.valuetypes.base import ValueType, escape_text, join_alternatives
from regrain.valuetypes.booleans import TRUTH_VALUES, BooleanType
from regrain.valuetypes.calendar_expressions import build_calendar_expression, build_word_expression
from regrain.valuetypes.delimited_lists import DelimitedListType
from regrain.valuetypes.identifiers import CheckDigitType
from regrain.valuetypes.number_notation import CURRENCY_SIGNS
from regrain.valuetypes.numbers import NumberType
from regrain.valuetypes.postcodes import POSTCODE_REGEXES, PostcodeType
from regrain.valuetypes.regions import CODES_BY_NAME, StateCodeType, load_country_codes
from regrain.valuetypes.temporal import DateType

WHITESPACE = "".join(filter(str.isspace, map(chr, range(0x3001))))  # what `str.strip` removes
_PADDING = repeat(characters(WHITESPACE), 0, None)
# A superset of the non-ASCII letters and digits, whose exact set has over 700 ranges.
_LETTER = r"A-Za-z\xAA-\u167F\u1681-\u1FFF\u2070-\u2FFF\u3001-\uFFFC\U00010000-\U0010FFFF"
_HOST = rf"([-0-9_{_LETTER}]+\.)+([{_LETTER}]{{2,}}|xn--[-a-z0-9]+)"
_ATOM = rf"[-0-9_{_LETTER}!#$%&'*+/=?^`{{|}}~]+"
_OCTET = "(25[0-5]|2[0-4][0-9]|1[0-9]{2}|[1-9]?[0-9])"
_SYMBOLS = "non-ASCII symbols in place of letters"
_SUPERSETS = frozendict(
    email=(rf"{_ATOM}(\.{_ATOM})*@{_HOST}", _SYMBOLS),
    domain=(_HOST, _SYMBOLS),
    url=(
        rf"([A-Za-z][-+.A-Za-z0-9]*://([^/@ ]+@)?"
        rf"({_HOST}\.?|[-0-9_{_LETTER}]+|[0-9.]+|\[[0-9A-Fa-f:]+\])|{_HOST})"
        r"(:[0-9]{1,5})?([/?#].*)?",
        _SYMBOLS,
    ),
    ip_address=(
        rf"({_OCTET}\.){{3}}{_OCTET}|[0-9A-Fa-f]{{0,4}}(:[0-9A-Fa-f]{{0,4}}){{2,8}}"
        r"(\.[0-9.]{5,11})?(%[^%/]+)?",
        "the number of groups in an IPv6 address",
    ),
    phone=(
        r"[-+() ./]*([0-9][-+() ./]*){7,18}(,? ?([Xx#]|[Ee][Xx][Tt][.A-Za-z]*):? ?[0-9]{1,6})?"
        r"|(1-)?\(?[0-9]{3}[-) ]{1,2}[0-9A-Z]{3}-?[A-Z]{4}",
        "the numbering plan of each country",
    ),
)
_CURRENCY = rf"[A-Z]{{3}}|[A-Z]{{0,2}}[{CURRENCY_SIGNS}]|kr\.?|zł|Kč|RM|Rs\.?|円|元"
_UNITS = frozendict(
    percentage=("%", ""),
    amount=(_CURRENCY, "whether a currency code exists"),
    quantity=(r"[^-+−0-9().,\s][^-0-9()]{0,15}[23]?", "whether a unit exists"),
)


class AcceptedTexts(NamedTuple):
    """A superset of the valid texts of a type, and what it does not verify ("" if it is exact)."""

    expression: Expression
    unverified: str = ""


def build_accepted_texts(value_type: ValueType) -> AcceptedTexts:
    """Return the texts that the closed `value_type` accepts, with labels and outer whitespace."""
    expression, unverified = _build_trimmed_texts(value_type)
    labels = build_word_expression(value_type.labels)
    return AcceptedTexts(allow_whitespace(choice(expression, labels)), unverified)


def allow_whitespace(expression: Expression, is_optional: bool = False) -> Expression:
    """Return `expression` with whitespace around it or, if `is_optional`, whitespace alone."""
    return sequence(_PADDING, repeat(sequence(expression, _PADDING), 1 - is_optional, 1))


def build_number_expression(number_type: NumberType, other_units: str = "") -> Expression:
    """Return the numbers of `number_type` with no unit, a declared one, or `other_units`."""
    point = "[.,]" if number_type.is_ambiguous else escape_text(number_type.decimal_separator)
    group = escape_text(get_group_separator(number_type))
    lakhs = f"({group}[0-9]{{2}})*{group}[0-9]{{3}}|" * number_type.has_lakhs
    integer = f"([0-9]+|[0-9]{{1,3}}({lakhs}({group}[0-9]{{3}})+))"
    digits = f"({integer}({point}[0-9]+)?|{point}[0-9]+)([Ee][-+]?[0-9]{{1,3}})?"
    units = "|".join(filter(None, [join_alternatives(list_affixes(number_type)), other_units]))
    space = r"[\s\xA0\u2009\u202F]*"
    options = []
    for signs in number_type.sign_factors:
        start, _, end = map(escape_text, signs.partition("|"))
        if number_type.name == NumberType.name or not units:
            options.append((start, end))
        else:
            unit, end = f"({units}){space}", space + end
            options.append((f"{start}{space}{unit}|{unit}{start}", end))
            options.append((start + space, f"({space}({units}))?{end}"))
    ends = dict.fromkeys(end for _, end in options)
    starts = {end: "|".join(start for start, other in options if other == end) for end in ends}
    return parse("|".join(f"({start}){digits}{end}" for end, start in starts.items()))


def get_group_separator(number_type: NumberType) -> str:
    """Return the group separator that `number_type` accepts, even if it declares none."""
    default = {".": ",", ",": "."}.get(number_type.decimal_separator, " ")
    return number_type.group_separator or default


def list_affixes(number_type: NumberType) -> list[str]:
    """Return the declared prefixes and suffixes of `number_type`, trimmed, the longest first."""
    affixes = {affix.strip() for affix in number_type.prefixes + number_type.suffixes}
    affixes |= {"%"} if number_type.name == "percentage" else set()
    return sorted(affixes - {""}, key=lambda affix: (-len(affix), affix))


def _build_trimmed_texts(value_type: ValueType) -> AcceptedTexts:
    if value_type.name in _SUPERSETS:
        regex, unverified = _SUPERSETS[value_type.name]
        return AcceptedTexts(parse(regex), unverified)
    match value_type:
        case NumberType():
            units, unverified = _UNITS.get(value_type.name, ("", ""))
            return AcceptedTexts(build_number_expression(value_type, units), unverified)
        case DateType():
            return AcceptedTexts(choice(*map(build_calendar_expression, value_type.layouts)))
        case BooleanType():
            declared = map(literal, value_type.true_values + value_type.false_values)
            words = build_word_expression([*TRUTH_VALUES, "0", "1"])
            return AcceptedTexts(choice(words, *declared))
        case PostcodeType():
            regexes = dict(POSTCODE_REGEXES)
            if not value_type.country:
                regexes["US"] = f"[0-9]{{{value_type.digit_count}}}"
            return AcceptedTexts(parse("(?i)" + "|".join(regexes.values())))
        case CheckDigitType():
            return AcceptedTexts(parse(f"(?i){value_type.regex}"), "check digits")
        case StateCodeType():
            codes = StateCodeType(has_provinces=True)._build_regex()
            return AcceptedTexts(
                choice(parse(f"(?i){codes}"), build_word_expression(CODES_BY_NAME))
            )
        case DelimitedListType():
            return _build_list_texts(value_type)
        case ValueType(name="country_code"):
            return AcceptedTexts(build_word_expression(load_country_codes()))
        case ValueType(name="currency_code"):
            return AcceptedTexts(build_word_expression(list_currencies()))
    return AcceptedTexts(parse(value_type._build_regex()))


def _build_list_texts(list_type: DelimitedListType) -> AcceptedTexts:
    item, unverified = _build_trimmed_texts(list_type.item_type)
    item = choice(item, build_word_expression(list_type.item_type.labels))
    delimiter = literal(list_type.delimiter)
    leading = repeat(sequence(delimiter, _PADDING), 0, None)
    following = sequence(_PADDING, delimiter, choice(sequence(_PADDING, item), EMPTY))
    return AcceptedTexts(sequence(leading, item, repeat(following, 0, None)), unverified)
