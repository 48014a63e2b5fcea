"""Word samples: the two in Saidi's paper, and samples labelled by random DFAs."""

import random
from itertools import product

# Section 4.1, and the headings of section 5.5, with the fewest states at each degree.
PAIRS = (["ab", "aabb", "aaabbb", "aaaabbbb"], ["a", "b", "aab", "abb", "baa", "bab"])
HEADINGS = (
    ["SDON", "S:T", "S", "ST", "SDT", "SàV:T", "SN:T"],
    ["Sa", "SS", "S::T", "S::L", "S::N", "SDD", "SOO", "Sàà", "Sa:", "SD:", "SàVV"],
)
PAPER_CASES = [
    ("4.1", PAIRS, {"loose": 2, "typed": 4, "strict": 5}),
    ("5.5", HEADINGS, {"loose": 3, "typed": 14, "strict": 15}),
]


def enumerate_words(symbols, max_length):
    return [word for length in range(max_length + 1) for word in product(symbols, repeat=length)]


def is_consistent(automaton, accepted, rejected):
    return all(map(automaton.accepts, accepted)) and not any(map(automaton.accepts, rejected))


def generate_dfa_sample(state_count, alphabet_size, word_count, max_length, seed=0):
    """Return `word_count` random words, labelled by a random complete DFA."""
    rng = random.Random(seed)
    transitions = [
        [rng.randrange(state_count) for _ in range(alphabet_size)] for _ in range(state_count)
    ]
    by_label = {}, {}
    for _ in range(word_count):
        word, state = (
            rng.choices(range(alphabet_size), k=rng.randint(max_length // 2, max_length)),
            0,
        )
        for symbol in word:
            state = transitions[state][symbol]
        by_label[state % 2][tuple(map(str, word))] = None
    return list(by_label[0]), list(by_label[1])


def generate_noise_sample(alphabet_size, word_count, max_length, seed=0):
    """Random words with random labels, for which no small automaton exists."""
    accepted, rejected = generate_dfa_sample(1, alphabet_size, word_count, max_length, seed)
    return accepted[::2], accepted[1::2] + rejected


def generate_walk_sample(state_count, alphabet_size, word_count, seed=0):
    """Return random walks through a sparse random DFA, and edited walks that it rejects."""
    rng = random.Random(seed)
    symbols = [str(symbol) for symbol in range(alphabet_size)]
    transitions = [{} for _ in range(state_count)]
    for state, edges in enumerate(transitions):
        first, *others = rng.sample(symbols, min(rng.choice([1, 2, 2, 3, 4]), alphabet_size))
        edges[first] = (state + 1) % state_count
        edges.update((symbol, rng.randrange(state_count)) for symbol in others)
    accepting = {state_count - 1, *rng.sample(range(state_count), state_count // 2)}

    def generate_walk():
        word, state = [], 0
        while state not in accepting or rng.random() > 1 / (1 + 2 * len(transitions[state])):
            word.append(rng.choice(list(transitions[state])))
            state = transitions[state][word[-1]]
        return word

    def is_accepted(word):
        state = 0
        for symbol in word:
            if (state := transitions[state].get(symbol)) is None:
                return False
        return state in accepting

    accepted, rejected = {}, {}
    while len(accepted) + len(rejected) < word_count:
        word = generate_walk()
        for _ in range(rng.choice([0, 0, 0, 1, 2, 3])):
            index = rng.randint(0, len(word))
            word[index : index + rng.randint(0, 1)] = rng.choices(symbols, k=rng.randint(0, 1))
        (accepted if is_accepted(word) else rejected)[tuple(word)] = None
    return list(accepted), list(rejected)
