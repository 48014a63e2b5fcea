"""The one exception that bad input raises."""


class InputError(ValueError):
    """A bad call or bad input. The message names file, location, cause and remedy."""
