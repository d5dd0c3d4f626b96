"""The words from which agent frameworks build the keys and labels of their messages and spans."""

import re
from functools import lru_cache

_WORDS = frozenset(
    """
    additional agent agents ai annotations answer args arguments artifacts assistant author base body cache call calls
    chain chat choice choices chunk code completed completion constructor content cycle data delta description details
    developer document end error event exception execute failed finish format function gen generate generation
    generations graph handoff human id image index info input inputs interrupt interrupted interrupts invalid
    invocations invoke is item items json kind kw kwargs lc length llm loop max message messages metadata mime model
    name ok operation output outputs parameters part parts point post prompt properties query question raw reason
    reasoning reply request response result results role schema signature sources span state status stop str success
    swarm system task text thinking thought token tokens tool tools total turn turns type usage use user value workflow
    """.split()  # noqa: SIM905 (as a list, this would take a line for each word)
)
_BETWEEN_WORDS = re.compile(r"[_.-]+|(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")


@lru_cache(4096)
def is_structural(name: str) -> bool:
    """Whether a key or label is made only of such words, as `toolUseId` and `end_turn` are."""
    return all(word.lower() in _WORDS for word in _BETWEEN_WORDS.split(name))
