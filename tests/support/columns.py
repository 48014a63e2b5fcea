"""Seeded columns of common value kinds."""

import datetime
import random
import string

CITIES = {
    "Lyon": "69001", "Porto": "40001", "Gdansk": "80120", "Leeds": "51734", "Malmo": "21119",
    "Turin": "10121", "Ghent": "90005", "Basel": "34051", "Bergen": "65003", "Toledo": "45002",
}  # fmt: skip
_PROSE = (
    "the parcel came late and was wet please call me before noon about a refund for this order "
    "thanks we never got any invoice so nobody could pay it yet driver left box outside"
)
_WORDS = _PROSE.split()


def _generate_date(rng):
    return datetime.date(2019, 1, 1) + datetime.timedelta(rng.randrange(2000))


def _generate_word(rng, letters=string.ascii_lowercase):
    return "".join(rng.choices(letters, k=rng.randint(3, 9)))


GENERATORS = {
    "amount": lambda rng: f"${rng.randrange(10, 1000)}.{rng.randrange(100):02}",
    "date": lambda rng: _generate_date(rng).isoformat(),
    "day_first": lambda rng: _generate_date(rng).strftime("%d/%m/%Y"),
    "zip": lambda rng: f"{rng.randrange(100_000):05}",
    "code": lambda rng: f"{''.join(rng.choices('ABCDEFGHJKLMNPRT', k=2))} {rng.randrange(10, 100)}",
    "hex": lambda rng: f"{rng.getrandbits(64):016x}",
    "city": lambda rng: rng.choice(list(CITIES)),
    "name": lambda rng: " ".join(_generate_word(rng).title() for _ in range(rng.choice([1, 1, 2]))),
    "comment": lambda rng: " ".join(rng.choices(_WORDS, k=rng.randint(3, 14))),
    "cyrillic": lambda rng: f"{''.join(rng.choices('БГДЖЗИЛПФЦ', k=2))}-{rng.randrange(1000):03}",
    "japanese": lambda rng: f"{rng.randrange(1990, 2025)}年{rng.randrange(1, 13)}月",
    "domain": lambda rng: ".".join(
        [*(_generate_word(rng) for _ in range(rng.randint(1, 4))), "org"]
    ),
}


def generate_column(kind, size=300, seed=0):
    rng = random.Random(f"{kind}:{seed}")
    return [GENERATORS[kind](rng) for _ in range(size)]
