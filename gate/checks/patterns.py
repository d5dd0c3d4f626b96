"""Searching with a user's regular expression, within a time limit."""

from collections.abc import Iterator
from contextlib import contextmanager

from gate.checks.outcomes import Unmeasured
from gate.model import forbidden


@contextmanager
def time_limit() -> Iterator[None]:
    """Turn a search that ran for too long into the check's error."""
    try:
        yield
    except TimeoutError:
        limit = forbidden.PATTERN_TIMEOUT
        raise Unmeasured(f"A regular expression ran for more than {limit:g} s. Simplify it.") from None


def found(pattern: str, text: str) -> bool:
    """Whether the pattern matches anywhere in the text."""
    import regex

    with time_limit():
        return bool(regex.search(pattern, text, timeout=forbidden.PATTERN_TIMEOUT))


def matches(pattern: str, text: str) -> list[str]:
    """Each part of the text that the pattern matches."""
    import regex

    with time_limit():
        return [hit[0] for hit in regex.finditer(pattern, text, timeout=forbidden.PATTERN_TIMEOUT)]
