"""What can go wrong, named for what the caller should do about it."""

from collections.abc import Iterable
from difflib import get_close_matches


class GateError(Exception):
    """A problem whose message names the cause and, where there is one, the remedy."""

    def __init__(self, cause: str = "", *, detail: str = "", code: str | None = None) -> None:
        super().__init__(f"{cause} {detail}".strip())
        self.cause = cause  # holds no conversation text, so it can be shown anywhere
        self.detail = detail  # someone else's words, which may repeat the conversation
        self.code = code  # the service's own name for the error, such as NoSuchKey


class BadInput(GateError):
    """An input, a file or a credential is wrong. Exit status 2."""


class Unmeasurable(GateError):
    """The whole run cannot go on, through no fault of its inputs. Exit status 3."""


class Cancelled(Unmeasurable):
    """The run was told to stop."""


class CallFailed(GateError):
    """One request failed. Whoever made it decides what that means for the run."""


class Throttled(CallFailed):
    """The service asks for a slower pace."""


class Transient(CallFailed):
    """The same request may work in a moment."""


class NotFound(CallFailed):
    """What the request names does not exist."""


def nearest(word: str, choices: Iterable[str], cutoff: float = 0.6) -> str | None:
    folded = {choice.casefold(): choice for choice in choices}
    close = get_close_matches(word.casefold(), folded, n=1, cutoff=cutoff)
    return folded[close[0]] if close else None


def suggest(word: str, choices: Iterable[str]) -> str:
    """The sentence that follows 'there is no such thing'."""
    known = sorted(choices)
    match = nearest(word, known) or next((choice for choice in known if word and choice.startswith(word)), None)
    listed = f"The choices are: {listing(known, 40) or 'none'}."
    return f"Did you mean {match}? {listed}" if match else listed


def listing(names: Iterable[str], most: int = 5) -> str:
    names = list(names)
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")
