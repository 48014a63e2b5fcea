"""Regexes that find a number, an email address or a phone number inside a longer text.

They have no capturing groups, and match only from the start of a run, so a search is linear.
"""

from regrain.valuetypes.number_notation import CURRENCY_SIGNS

_DIGITS = r"(?:[0-9]+(?:[.,][0-9]+)*|(?<![\w.])\.[0-9]+)"

NUMBER_REGEX = (
    rf"\([{CURRENCY_SIGNS}]{_DIGITS}\)|^\({_DIGITS}\)$|^{_DIGITS}-$"  # accounting negatives
    rf"|(?:(?<![\w.-])[-−][{CURRENCY_SIGNS}]?)?{_DIGITS}"
)
EMAIL_REGEX = r"(?<![\w.+'-])[\w.+'-]++@[\w-]++(?:\.[\w-]++)+"
NANP_PHONE_REGEX = (
    # The last ten digits of a number with another country code are not a match.
    r"(?<![\w+-])(?<!\+[2-9][ .])(?<!\+[2-9][0-9][ .])(?<!\+[2-9][0-9]{2}[ .])"
    r"(?:\+?1[ .-]?)?(?:\([0-9]{3}\)|[0-9]{3})[ ./-]?[0-9]{3}[ .-]?[0-9]{4}"
    r"(?![0-9]|,? ?(?i:x|ext\.?|extension|#):? ?[0-9])"  # nor is a number with an extension
)
