"""The 15 test languages of Dupont (1994), after Tomita, with samples and an exact comparison."""

import random
import re

import greenery

_EVEN_EVEN = "(aa|bb|(ab|ba)(aa|bb)*(ab|ba))*"

LANGUAGES = {
    "L1": ("ab", "a*"),
    "L2": ("ab", "(ba)*"),
    "L3": ("ab", "(a|bb)*(b(aa(aa|b)*)?)?"),  # no odd run of a after an odd run of b
    "L4": ("ab", "(a{0,2}b)*a{0,2}"),  # no aaa
    "L5": ("ab", _EVEN_EVEN),
    "L6": ("ab", "(ab|(b|aa)(ba)*(a|bb))*"),  # as many a as b, modulo 3
    "L7": ("ab", "a*b*a*b*"),
    "L8": ("ab", "a*b"),
    "L9": ("abc", "(a*|c*)b"),
    "L10": ("ab", "(aa)*(bbb)*"),
    "L11": ("ab", f"{_EVEN_EVEN}(b|(ab|ba)(aa|bb)*a){_EVEN_EVEN}"),  # even a, odd b
    "L12": ("ab", "a(aa)*b"),
    "L13": ("ab", "(b|ab*a)*"),  # even a
    "L14": ("ab", "(aa)*ba*"),
    "L15": ("abc", "bc*b|ac*a"),
}


def generate_language_sample(name, seed, draw_count=1000):
    """Random words of up to 12 symbols, and random words one edit from an accepted one."""
    alphabet, regex = LANGUAGES[name]
    rng, matches = random.Random(f"{name} {seed}"), re.compile(regex).fullmatch
    accepted, rejected = [], []
    for _ in range(draw_count):
        if accepted and rng.random() < 0.7:
            word = rng.choice(accepted)
            index = rng.randint(0, len(word))
            inserted = rng.choice(alphabet) * rng.randint(0, 3)
            word = (word[:index] + inserted + word[index + rng.randint(0, 1) :])[:12]
        else:
            word = "".join(rng.choices(alphabet, k=rng.randint(0, rng.randint(0, 12))))
        words = accepted if matches(word) else rejected
        if word not in words:
            words.append(word)
    return accepted, rejected


def find_counterexample(automaton, regex, alphabet):
    """A shortest word on which the automaton and the regex disagree, or None if there is none."""
    reference = greenery.parse(regex).to_fsm()
    char_classes = {
        symbol: next(c for c in reference.alphabet if c.accepts(symbol)) for symbol in alphabet
    }
    transitions = {(edge.source, edge.symbol): edge.target for edge in automaton.usable_edges}
    queue, seen = [("", 0, reference.initial)], set()
    for word, state, reference_state in queue:
        if (state in automaton.accepting) != (reference_state in reference.finals):
            return word
        for symbol in alphabet:
            pair = (
                transitions.get((state, symbol)),
                reference.map[reference_state][char_classes[symbol]],
            )
            if pair not in seen:
                seen.add(pair)
                queue.append((word + symbol, *pair))
    return None
