"""Generates valid columns of the rigid kinds that business tables have and open data mostly lacks.

Some hold rare values that are valid all the same: a new series of codes, a rare category, a
lettered number, or the long tail of an amount.
"""

import datetime
import random
import string
from collections.abc import Callable

from regrain.mining.detection.lexicon import load_lexicon

type Generator = Callable[[], str]

_ALPHABETS = (string.ascii_uppercase,) * 6 + (string.ascii_lowercase, "АБВГДЕЖЗИКЛМНОПРСТ")
_DATE_FORMATS = (
    *("%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d %b %Y", "%H:%M", "%H:%M:%S"),
    *("%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M:%SZ", "%I:%M %p", "%B %d, %Y"),
)


def _draw_word(rng: random.Random, max_rank: int = 12_000) -> str:
    return rng.choice(load_lexicon("en").corrections[100:max_rank])


def _build_code(rng: random.Random) -> Generator:
    letters = rng.choice(_ALPHABETS)
    fields = []
    for _ in range(rng.randint(1, 4)):
        alphabet = rng.choice([string.digits] * 3 + [letters] * 2 + ["0123456789abcdef"])
        length = rng.randint(2, 4) if alphabet == letters else rng.randint(2, 8)
        constant = (
            "".join(rng.choices(alphabet, k=length)) if fields == [] and rng.random() < 0.5 else ""
        )
        fields.append((alphabet, length, constant))
    fields += [(string.digits, rng.randint(3, 6), "")] * (len(fields) == 1)
    separator = rng.choice(["-", "-", "", " ", "/", "_"])
    return lambda: separator.join(
        constant or "".join(rng.choices(alphabet, k=length))
        for alphabet, length, constant in fields
    )


def _build_serial_number(rng: random.Random) -> Generator:
    width, prefix = rng.randint(4, 8), rng.choice(["", "", "", "ID", "PO-", "A"])
    first, count = (
        rng.choice([0, rng.randrange(10 ** (width - 1), 9 * 10 ** (width - 1))]),
        rng.choice([3000, 10**width // 10]),
    )
    series = rng.choice(string.ascii_uppercase) + str(rng.randrange(10, 99))
    new_series_rate = rng.choice([0, 0, 0.01, 0.03])

    def generate() -> str:
        if rng.random() < new_series_rate:
            return f"{prefix}{series}{rng.randrange(300):0{width - 3}}"
        return f"{prefix}{first + rng.randrange(count):0{width}}"

    return generate


def _build_number(rng: random.Random) -> Generator:
    template = rng.choice(["{}", "{}", "{}", "${}", "£{}", "{} €", "{}%", "{} kg", "{}°C"])
    specification = rng.choice([".2f", ".2f", ",.2f", ".1f", ".0f", ".0f", ".3f"])
    scale, deviation = 10 ** rng.uniform(0.5, 3.5), rng.uniform(0.3, 1.6)
    draw = rng.choice(
        [
            lambda: scale * rng.lognormvariate(0, deviation),
            lambda: rng.uniform(scale / 3, scale),
            lambda: rng.uniform(0, scale),
            lambda: rng.gauss(scale * deviation, scale / 3),
        ]
    )
    separators = rng.choice([{}, {}, {}, str.maketrans(",.", ".,")])
    suffix_rate = rng.choice([0, 0, 0.03]) * (template == "{}" and specification == ".0f")
    return lambda: (
        template.format(format(draw(), specification).translate(separators))
        + rng.choice("ABCab") * (rng.random() < suffix_rate)
    )


def _build_date(rng: random.Random) -> Generator:
    date_format, span = rng.choice(_DATE_FORMATS), rng.choice([30, 365, 2000]) * 86_400
    start = datetime.datetime(rng.randint(1995, 2025), rng.randint(1, 12), 1)
    return lambda: (start + datetime.timedelta(seconds=rng.randrange(span))).strftime(date_format)


def _build_category(rng: random.Random) -> Generator:
    recase = rng.choice([str.lower, str.upper, str.title, str.title, str.capitalize])
    word_counts = rng.choice([[1], [1], [1, 1, 2], [1, 2, 2, 3]])

    def draw_label() -> str:
        return recase(" ".join(_draw_word(rng, 25_000) for _ in range(rng.choice(word_counts))))

    labels = [draw_label() for _ in range(rng.choice([2, 3, 5, 8, 12, 20, 40]))]
    weights = [
        rng.uniform(0.3, 1) / (rank + 1) ** rng.choice([0, 1]) for rank in range(len(labels))
    ]
    rare = [draw_label() for _ in range(rng.choice([0, 0, 1, 3]))]
    if rng.random() < 0.3:
        rare += [f"{labels[0]} {rng.choice(['II', 'III', '2'])}", f"{draw_label()} {labels[1]}"]
        labels[0] += rng.choice(["", " I"])
    return lambda: (
        rng.choice(rare) if rng.random() < 0.002 * len(rare) else rng.choices(labels, weights)[0]
    )


def _build_address(rng: random.Random) -> Generator:
    names = [_draw_word(rng, 25_000) for _ in range(rng.choice([30, 300]))]
    domains = [
        f"{_draw_word(rng)}.{rng.choice(['com', 'org', 'net'])}" for _ in range(rng.randint(1, 9))
    ]

    def generate_email() -> str:
        first, last = rng.sample(names, 2)
        user = rng.choice([f"{first}.{last}", first[0] + last, f"{first}{rng.randrange(100)}"])
        return f"{user}@{rng.choice(domains)}"

    def generate_street() -> str:
        kind = rng.choice(["Street", "Street", "Road", "Avenue", "Lane"])
        return f"{rng.randrange(1, 10 ** rng.randint(2, 4))} {rng.choice(names).title()} {kind}"

    return rng.choice([generate_email, generate_street])


_BUILDERS = {
    _build_code: 3,
    _build_serial_number: 2,
    _build_number: 4,
    _build_date: 2,
    _build_category: 4,
    _build_address: 1.5,
}


def generate_column(rng: random.Random, row_count: int) -> list[str]:
    """Return `row_count` valid cells of a random kind."""
    [build] = rng.choices(list(_BUILDERS), list(_BUILDERS.values()))
    generate = build(rng)
    return [generate() for _ in range(row_count)]
