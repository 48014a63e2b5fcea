"""A measure of work that does not depend on the machine."""

import sys


def count_trace_events(function, *arguments, **options):
    """How many lines, calls and returns Python runs for the function."""
    steps, before = 0, sys.gettrace()

    def count(*_):
        nonlocal steps
        steps += 1
        return count

    sys.settrace(count)
    try:
        function(*arguments, **options)
    finally:
        sys.settrace(before)
    return steps
