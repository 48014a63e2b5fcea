"""The alternative codes and names of states, provinces, countries, months and weekdays."""

import re
from functools import cache

lazy from babel.core import get_global

from regrain.valuetypes.calendar_names import ENGLISH_MONTHS, ENGLISH_WEEKDAYS
from regrain.valuetypes.cluster_keys import compute_spelling_keys
from regrain.valuetypes.regions import CODES_BY_NAME, load_country_names

# Entries are separated by `|` or a line break, and an entry's code and names by commas.
_STATE_ALIASES = "DC,Washington DC|VI,US Virgin Islands"
_AUSTRALIAN_STATES = """NSW,New South Wales|VIC,Victoria|QLD,Queensland|SA,South Australia
WA,Western Australia|TAS,Tasmania|NT,Northern Territory|ACT,Australian Capital Territory"""
_COUNTRY_ALIASES = """US,United States of America|GB,UK,Great Britain|AE,UAE|NL,The Netherlands
RU,Russian Federation|KR,Republic of Korea|CZ,Czech Republic|TR,Turkey|VN,Viet Nam|HK,Hong Kong
CI,Ivory Coast|MM,Myanmar,Burma|SZ,Swaziland|MO,Macao,Macau|CN,People's Republic of China"""
_CALENDAR_ALIASES = "sep,sept|tue,tues|thu,thur,thurs"


def _index_entries(*tables: str) -> dict[str, str]:
    """Return the code of each spelling key in `tables`."""
    entries = [entry.split(",") for entry in re.split("[|\n]", "|".join(tables))]
    pairs = [(name, entry[0]) for entry in entries for name in entry]
    keys = compute_spelling_keys([name.replace("&", "and") for name, _ in pairs])
    return {key: code for key, (_, code) in zip(keys, pairs, strict=True)}


@cache
def load_code_lists() -> dict[str, dict[str, str]]:
    """Return, by the noun for a list's members, the code of each spelling key in that list."""
    states = [f"{code},{name}" for name, code in CODES_BY_NAME.items()]
    calendar = [f"{name[:3]},{name}" for name in ENGLISH_MONTHS + ENGLISH_WEEKDAYS]
    names = load_country_names()
    countries = [f"{code},{name}" for code, name in names.items()] + [
        f"{codes[0]},{alias}"
        for alias, codes in get_global("territory_aliases").items()
        if len(alias) == 3 and alias.isalpha() and len(codes) == 1 and codes[0] in names
    ]
    return {
        "state or province": _index_entries(*states, _STATE_ALIASES),
        "Australian state": _index_entries(_AUSTRALIAN_STATES),
        "month or weekday": _index_entries(*calendar, _CALENDAR_ALIASES),
        "country": _index_entries(*countries, _COUNTRY_ALIASES),
    }
