"""Generators of valid and invalid values for the formats in Savchenko's paper."""

import re
import string

FIGURE_6 = """$298.51 $76.95 $719.31 $147.51 $59.10 $453.51 $921.51 $45.54 $15.10 $12.45 $31.89
$9.45 $32.10 $56.31 $90.22""".split()  # noqa: SIM905

_SYLLABLES = [a + b for a in "bcdfghjklmnprstvwz" for b in ("a", "e", "i", "o", "u", "ar", "en")]
_OCR_ERRORS = {
    "0": "O",
    "1": "l",
    "2": "Z",
    "5": "S",
    "6": "G",
    "8": "B",
    "9": "g",
    ".": ",",
    "$": "S",
}


def _generate_word(rng):
    return "".join(rng.choices(_SYLLABLES, k=rng.randint(2, 4)))


def generate_amount(rng):
    return f"${10 ** rng.uniform(0.5, 3.3):.2f}"


def generate_zip_code(rng):
    extension = f"-{rng.randrange(10_000):04}" if rng.random() < 0.35 else ""
    return f"{rng.randrange(100_000):05}{extension}"


def generate_canadian_code(rng):
    return "{0}{3}{1} {4}{2}{5}".format(
        *rng.choices(string.ascii_uppercase, k=3), *rng.choices(string.digits, k=3)
    )


def generate_domain(rng):
    labels = [_generate_word(rng) for _ in range(rng.choice([1, 1, 1, 2, 2, 3]))]
    return ".".join([*labels, rng.choice(["com", "com", "org", "net", "ca", "io", "info"])])


def generate_email(rng):
    name = ".".join(_generate_word(rng) for _ in range(rng.randint(1, 2)))
    return f"{name}@{generate_domain(rng)}"


REGEXES = {
    generate_amount: r"\$[0-9]+\.[0-9]{2}",
    generate_zip_code: "[0-9]{5}(-[0-9]{4})?",
    generate_canadian_code: "[A-Z][0-9][A-Z] [0-9][A-Z][0-9]",
    generate_domain: r"[a-z]+(\.[a-z]+)+",
    generate_email: r"[a-z]+(\.[a-z]+)*@[a-z]+(\.[a-z]+)+",
}


def generate_invalid_value(generator, rng):
    """Return a value made invalid by one substitution, deletion, duplication or insertion."""
    while True:
        value = generator(rng)
        index = rng.randrange(len(value))
        old = value[index]
        confusion = _OCR_ERRORS.get(old, rng.choice("01"))
        new = rng.choice([confusion, confusion, confusion, "", old * 2, old + rng.choice(" ',;")])
        value = value[:index] + new + value[index + 1 :]
        if not re.fullmatch(REGEXES[generator], value):
            return value


def generate_dirty_values(generator, size, error_count, rng):
    values = [generator(rng) for _ in range(size - error_count)]
    return values + [generate_invalid_value(generator, rng) for _ in range(error_count)]
