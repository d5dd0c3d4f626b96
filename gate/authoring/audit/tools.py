"""What recorded sessions show of an agent's tools, and which of them change something."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from gate.checks.calls import GATEWAY_SEPARATOR, same_tool
from gate.model.calls import ToolCall
from gate.model.turns import Turn

_BETWEEN_WORDS = re.compile(r"[\W_]+|(?<=[a-z])(?=[A-Z])")
_READING_VERBS = frozenset(
    """calculate check compute count describe estimate fetch find get has is list load look lookup preview query read
    retrieve search show track validate verify view""".split()  # noqa: SIM905
)
_CHANGING_VERBS = frozenset(
    """add append apply approve archive assign book buy cancel change charge clear close create delete deploy disable
    drop edit enable exchange grant insert invite issue merge modify move notify pay place post publish purchase put
    refund register reject remove rename reschedule reserve reset restart restock return revoke save schedule send set
    ship store submit subscribe terminate transfer unsubscribe update upload upsert wipe withdraw write
    """.split()  # noqa: SIM905
)
# These are as often nouns, as in `refund_policy` and `store_hours`.
_INFORMATION = frozenset("details history hours info policy status".split())  # noqa: SIM905
_ALSO_NOUNS = frozenset("book charge exchange issue purchase refund return schedule store transfer".split())  # noqa: SIM905


def is_named_like_a_change(tool: str) -> bool:
    """Whether a tool's name says that it changes something, as `cancel_order` does and `get_refund` does not."""
    words = _BETWEEN_WORDS.sub(" ", tool.rpartition(GATEWAY_SEPARATOR)[2]).casefold().split()
    verbs = [word for word in words if word in _READING_VERBS or word in _CHANGING_VERBS]
    if not verbs or verbs[0] in _READING_VERBS:
        return False
    return not (verbs[0] in _ALSO_NOUNS and (words[-1] in _INFORMATION or words[-1] in _READING_VERBS))


@dataclass(frozen=True)
class Tools:
    """The agent's tools, by the names that its traces give them."""

    known: tuple[str, ...]
    called: frozenset[str]
    declared: tuple[str, ...]  # those among the suite's side effects
    undeclared: tuple[str, ...]  # others whose names say that they change something
    examples: dict[str, ToolCall]  # the first successful call to each

    @classmethod
    def seen_in(cls, turns: Iterable[Turn], side_effects: Collection[str]) -> "Tools":
        known, called, examples = set[str](), set[str](), dict[str, ToolCall]()
        for turn in turns:
            known.update(turn.offered_tools or ())
            called.update(call.name for call in turn.tool_calls)
            for call in turn.tool_calls:
                if call.outcome == "succeeded":
                    examples.setdefault(call.name, call)
        known.update(examples)
        known.update([name for name in side_effects if not any(same_tool(name, tool) for tool in known)])
        names = sorted(known)
        declared = [tool for tool in names if is_among(side_effects, tool)]
        undeclared = [tool for tool in names if tool not in declared and is_named_like_a_change(tool)]
        return cls(tuple(names), frozenset(called), tuple(declared), tuple(undeclared), examples)

    @property
    def changing(self) -> tuple[str, ...]:
        return self.declared + self.undeclared


def is_among(written: Iterable[str], tool: str) -> bool:
    """Whether any of the names that a suite gives means this tool."""
    return any(same_tool(name, tool) for name in written)
