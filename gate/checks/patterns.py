"""Searching with a user's regular expression, within a time limit."""

from gate.checks.outcomes import Undetermined
from gate.model.redaction import PATTERN_TIMEOUT


def found(pattern: str, text: str) -> bool:
    import regex

    try:
        return bool(regex.search(pattern, text, timeout=PATTERN_TIMEOUT))
    except TimeoutError:
        raise Undetermined(f"A regular expression ran for more than {PATTERN_TIMEOUT:g} s. Simplify it.") from None
