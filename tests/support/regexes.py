"""Random regexes over a tiny alphabet, and every short text to try them on."""

import re
from itertools import product

from hypothesis import settings
from hypothesis import strategies as st

seeded = settings(derandomize=True, deadline=None, max_examples=150, database=None)

TEXTS = ["".join(letters) for length in range(6) for letters in product("ab-", repeat=length)]
_COUNTS = ["?", "*", "+", "{2}", "{0,2}", "{2,}", "{2,3}"]

regexes = st.recursive(
    st.sampled_from(["a", "b", "-", "ab", "aba", "[ab]", "[^a]", "a+", "b?", "[ab]*", "()"]),
    lambda inner: st.one_of(
        st.lists(inner, min_size=2, max_size=4).map("".join),
        st.lists(inner, min_size=2, max_size=3).map(lambda options: f"({'|'.join(options)})"),
        st.builds("({}){}".format, inner, st.sampled_from(_COUNTS)),
        # The shapes that the simplifier looks for are too rare to come by chance.
        st.builds(
            str.format,
            st.sampled_from(
                [
                    *("({0}{1}|{0})", "({0}{1}|{1})", "{0}{1}({0}{1})*", "{0}({1}{0})*{1}"),
                    *("({0}{1}){{0,2}}{0}", "{0}(({1})?{0})*", "{0}{1}{0}{1}{0}{1}"),
                ]
            ),
            inner,
            inner,
        ),
    ),
    max_leaves=5,
)


def enumerate_language(regex):
    """The texts that match, by RE2, which no ambiguity slows down."""
    import re2

    re.compile(regex)
    return set(filter(re2.compile(regex).fullmatch, TEXTS))
