"""What recorded sessions show of an agent's tools, and which of them change something."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

from gate.checks.calls import same_tool
from gate.checks.tool_names import is_named_like_a_change
from gate.model.calls import ToolCall
from gate.model.turns import Turn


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
