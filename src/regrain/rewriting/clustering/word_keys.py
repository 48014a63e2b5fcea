"""Links values that have the same words, up to spelling, abbreviation, number and order."""

from collections.abc import Iterator

from regrain.rewriting.clustering.links import Link, Spellings, find_duplicates
from regrain.rewriting.clustering.misspellings import MISSPELLING, find_word_corrections

# Each line lists the forms of one word in addresses, organisations, job titles and units.
_WORD_FORMS = """
street st str saint|avenue ave av|road rd|boulevard blvd|drive dr doctor|lane ln|court ct|place pl
highway hwy|parkway pkwy|square sq|terrace ter|circle cir|suite ste|apartment apt|building bldg
floor flr|mount mt|mountain mtn|fort ft feet foot|heights hts|point pt|junction jct|township twp
center centre ctr|north n|south s|east e|west w|northeast ne|northwest nw|southeast se|southwest sw
company co|corporation corp|incorporated inc|limited ltd|brothers bros|association assn|group grp
department dept|university univ|institute inst|international intl|national natl|government govt
management mgmt|manufacturing mfg|service svc svcs|hospital hosp|division div|school sch
senior sr snr|junior jr jnr|manager mgr|assistant asst|associate assoc|director dir|attorney atty
executive exec|engineer engr|president pres|professor prof|administrator admin|secretary secy
representative rep|supervisor supv|coordinator coord|esquire esq|miscellaneous misc|number num
hour hr hrs|minute min mins|second sec secs|week wk wks|month mth mo mos|year yr yrs|versus vs
ounce oz|pound lb lbs|kilogram kg kgs|kilometer kilometre km|liter litre ltr|gallon gal
color colour|gray grey|theater theatre|license licence|organization organisation|labor labour
"""
_FULL_WORDS = frozendict(
    (form, forms.split()[0])
    for forms in _WORD_FORMS.strip().replace("\n", "|").split("|")
    for form in forms.split()[1:]
)
_FILLER_WORDS = frozenset(("and", "&", "the", "of"))
_LEGAL_FORMS = frozenset(
    ("incorporated", "corporation", "company", "limited", "llc", "llp", "lp", "plc", "pc", "pllc")
) | {"gmbh", "pty", "pvt"}
_ORDERED_WORDS = frozenset(
    (
        "to",
        "from",
        "versus",
        "v",
        "at",
        "in",
        "on",
        "not",
        "non",
        "no",
        "over",
        "for",
        "by",
        "with",
        "then",
    )
)
_MIN_PLURAL_LENGTH = 4
_MIN_TYPO_COUNT_RATIO = 3  # of the two values, unless other words confirm the match
_MIN_CONTEXT_LENGTH = 6  # characters in the words that two values share


def link_by_words(spellings: Spellings) -> Iterator[Link]:
    """Yield a link for each value whose normalised words equal those of a more frequent value."""
    vocabulary = {word for words in spellings.words for word in words}
    corrections = find_word_corrections(spellings)
    stems = {word: _normalize_word(corrections.get(word, word)) for word in vocabulary}
    normalized = [_normalize_words(words, stems) for words in spellings.words]
    for keys in (map("".join, normalized), map(_sort_words, normalized)):
        for variant, target in find_duplicates(keys):
            if link := _verify_link(spellings, variant, target, corrections, normalized):
                yield link


def _normalize_word(word: str) -> str:
    if len(word) >= _MIN_PLURAL_LENGTH and word[-1] == "s" and word[-2] not in "sui":
        word = word[:-3] + "y" if word.endswith("ies") else word[:-1]
    return _FULL_WORDS.get(word, word)


def _normalize_words(words: tuple[str, ...], stems: dict[str, str]) -> tuple[str, ...]:
    if len(words) == 1 and len(words[0]) <= 2:  # alone, `CO` or `N` is a code
        return words
    normalized = [stems[word] for word in words if word not in _FILLER_WORDS]
    while len(normalized) > 1 and normalized[-1] in _LEGAL_FORMS:
        normalized.pop()
    # The marks keep adjacent numbers apart when the words are joined.
    return tuple([word if word.isalpha() else f" {word} " for word in normalized])


def _sort_words(words: tuple[str, ...]) -> str:
    """Return the sorted `words` as a key, or no key if their order carries meaning."""
    if not _ORDERED_WORDS.isdisjoint(words) or not all(map(str.isalpha, words)):
        return ""
    if min(map(len, words), default=0) < 2:
        return ""
    half = words[: len(words) // 2]
    return " ".join(sorted(half if half * 2 == words else words))


def _verify_link(
    spellings: Spellings,
    variant: int,
    target: int,
    corrections: dict[str, str],
    normalized: list[tuple[str, ...]],
) -> Link | None:
    """Return the link between two values with equal keys, unless the evidence is too weak."""
    variant_words, target_words = set(spellings.words[variant]), set(spellings.words[target])
    differing_words = variant_words ^ target_words
    if not corrections.keys().isdisjoint(differing_words):
        context_length = sum(len(word) for word in variant_words & target_words if word.isalpha())
        is_rare = spellings.counts[target] >= _MIN_TYPO_COUNT_RATIO * spellings.counts[variant]
        if not is_rare and context_length < _MIN_CONTEXT_LENGTH:
            return None
        if not is_rare and corrections.keys().isdisjoint(variant_words - target_words):
            variant, target = target, variant
        return Link(variant, target, MISSPELLING)
    if "".join(normalized[variant]) != "".join(normalized[target]):
        return Link(variant, target, "the same words, reordered or repeated")
    if differing_words <= _FILLER_WORDS:
        return Link(variant, target, "differ only in punctuation, 'and', 'of' or 'the'")
    legal_forms = [
        _LEGAL_FORMS.intersection(map(_normalize_word, words))
        for words in (variant_words, target_words)
    ]
    if legal_forms[0] != legal_forms[1]:
        is_name = not (spellings.values[variant] + spellings.values[target]).islower()
        is_compatible = is_name and not all(legal_forms)  # `X Inc` and `X Ltd` are two companies
        return Link(variant, target, "a company's legal form is omitted") if is_compatible else None
    if _FULL_WORDS.keys().isdisjoint(differing_words):
        return Link(variant, target, "singular and plural")
    return Link(variant, target, "a word is abbreviated or has two standard spellings")
