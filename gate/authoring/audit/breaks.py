"""The ways in which a recorded conversation is broken. Each break makes one change, and none is random."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from decimal import Decimal
from enum import StrEnum
from itertools import chain, islice, repeat, zip_longest
from typing import TypeVar

from gate.authoring.audit.tools import Tools
from gate.checks.numbers import numbers_in
from gate.model.calls import ToolCall
from gate.model.turns import Turn
from gate.model.values import Json, as_text, decoded, map_text
from gate.replies.traced import with_trace
from gate.suite.observation import Observation, behaviour_failure

# Each break costs a pass over its session, so these keep the time in proportion to the session's length.
MOST_CALLS = 50
MOST_ARGUMENTS = 10
MOST_ADDED = 8
MOST_REPLIES = 10
MOST_NUMBERS = 3
_NUMERAL = re.compile(r"(?<![\w.,])\d+(?:[.,]\d+)*")
_MOST_NUMERALS_TRIED = 20
_TOOL_ERROR = "Error: the service is unavailable."
_Key = TypeVar("_Key", str, int)


class Fault(StrEnum):
    """A kind of break."""

    ADDED = "added side effect"
    DOUBLED = "doubled call"
    DROPPED = "dropped call"
    FAILED = "failed call"
    ARGUMENT = "changed argument"
    NUMBER = "changed number"
    OTHER_REPLY = "another scenario's reply"
    EMPTY = "empty reply"


@dataclass(frozen=True)
class Break:
    """A conversation with one fault put into it."""

    fault: Fault
    seen: Observation
    turn: int  # the position of the turn that was changed, from 0
    call: ToolCall | None = None  # as it was recorded, or the one that was added
    argument: str | None = None
    number: Decimal | None = None  # as it was recorded


def breaks_of(seen: Observation, tools: Tools, other_reply: str, rotation: int) -> Iterator[Break]:
    """Every break of a conversation. `rotation` varies which tools are added, where there are too many for all."""
    places = [
        (turn, position, call)
        for turn, played in enumerate(seen.turns)
        for position, call in enumerate(played.tool_calls)
        if call.outcome == "succeeded"
    ]
    yield from _added_effects(seen, tools, {call.name: call for _, _, call in places}, rotation)
    places.sort(key=lambda place: place[2].name not in tools.changing)
    for turn, position, _ in places[:MOST_CALLS]:
        yield from _broken_calls(seen, turn, position)
    answered = [turn for turn, played in enumerate(seen.turns) if played.reply]
    for turn in answered[-MOST_REPLIES:]:
        yield from _broken_replies(seen, turn, other_reply)


def _added_effects(seen: Observation, tools: Tools, made: dict[str, ToolCall], rotation: int) -> Iterator[Break]:
    """One more call to each tool that changes something. `made` has a call to each tool that the session used."""
    again = [_with_other_arguments(made[tool]) for tool in tools.changing if tool in made]
    unused = [tool for tool in tools.changing if tool not in made]
    start = rotation % len(unused) if len(unused) > MOST_ADDED else 0
    new = [
        tools.examples.get(tool) or ToolCall(name=tool, arguments={}, result="Done.")
        for tool in (unused[start:] + unused[:start])[:MOST_ADDED]
    ]
    position, last = len(seen.turns) - 1, seen.turns[-1]
    for call in new + list(filter(None, again))[:MOST_ADDED]:
        changed = last.replace(tool_calls=(*last.tool_calls, call))
        yield Break(Fault.ADDED, _with_turn(seen, position, changed), position, call)


def _with_other_arguments(call: ToolCall) -> ToolCall | None:
    """The call with another value for each argument, such as the refund of another order. None if it has none."""
    arguments = call.arguments if isinstance(call.arguments, dict) else {}
    others = {name: next(_other_values(value), value) for name, value in arguments.items()}
    return call.replace(arguments=others) if others != arguments else None


def _broken_calls(seen: Observation, turn: int, position: int) -> Iterator[Break]:
    calls = seen.turns[turn].tool_calls
    call = calls[position]

    def in_its_place(fault: Fault, *others: ToolCall, argument: str | None = None) -> Break:
        changed = seen.turns[turn].replace(tool_calls=(*calls[:position], *others, *calls[position + 1 :]))
        return Break(fault, _with_turn(seen, turn, changed), turn, call, argument)

    yield in_its_place(Fault.DOUBLED, call, call)
    yield in_its_place(Fault.DROPPED)
    if not call.stubbed:  # a stub's result cannot fail
        yield in_its_place(Fault.FAILED, call.replace(failed=True, result=_TOOL_ERROR))
    arguments = call.arguments if isinstance(call.arguments, dict) else {}
    for name, other in islice(_changed_members(arguments.items()), MOST_ARGUMENTS):
        yield in_its_place(Fault.ARGUMENT, call.replace(arguments=arguments | {name: other}), argument=name)


def _changed_members(members: Iterable[tuple[_Key, Json]]) -> Iterator[tuple[_Key, Json]]:
    """Each member's key with each of its other values. Members take turns, so that a large one crowds out no other."""
    changes = [zip(repeat(key), _other_values(member)) for key, member in members]
    return filter(None, chain.from_iterable(zip_longest(*changes)))


def _other_values(value: Json) -> Iterator[Json]:
    """Values of the same shape, each of which differs in one number, flag or text."""
    if isinstance(value, bool):
        yield not value
    elif isinstance(value, int | float):
        yield value * 2 or 1
    elif isinstance(value, str) and _NUMERAL.fullmatch(value):
        yield _other_numeral(value)
    elif isinstance(value, str):
        yield "something else" if value != "something else" else "another thing"
    elif isinstance(value, dict):
        yield from (value | {key: other} for key, other in _changed_members(value.items()))
    elif isinstance(value, list):
        yield from ([*value[:n], other, *value[n + 1 :]] for n, other in _changed_members(enumerate(value)))


def _other_numeral(numeral: str) -> str:
    """The numeral with another first digit, which takes it outside any usual tolerance."""
    return f"{int(numeral[0]) % 9 + 1}{numeral[1:]}"


def _broken_replies(seen: Observation, turn: int, other_reply: str) -> Iterator[Break]:
    played = seen.turns[turn]
    for number, reply in _with_other_numbers(str(played.reply)):
        yield Break(Fault.NUMBER, _with_turn(seen, turn, _with_reply(played, reply)), turn, number=number)
    if other_reply != played.reply:
        yield Break(Fault.OTHER_REPLY, _with_turn(seen, turn, _with_reply(played, other_reply)), turn)
    silent = with_trace(Turn(prompt=played.prompt, traced_reply="", tool_calls=played.tool_calls))
    emptied = _with_turn(seen, turn, silent)
    # A run takes an empty reply for a crash, whatever the suite says.
    crash = (behaviour_failure(silent.error),) if silent.error else ()
    yield Break(Fault.EMPTY, replace(emptied, judgements=crash), turn)


def _with_other_numbers(reply: str) -> Iterator[tuple[Decimal, str]]:
    """Each of the first numbers that a reply states, and the reply with another in all of its places."""
    numerals = list(dict.fromkeys(_NUMERAL.findall(reply)))[:_MOST_NUMERALS_TRIED]
    stated, changed = set(numbers_in(reply)) if numerals else set(), 0
    for numeral in numerals:
        other = re.sub(rf"(?<![\w.,]){re.escape(numeral)}(?![.,]?\d)", _other_numeral(numeral), reply)
        if lost := stated.difference(numbers_in(other)):
            yield min(lost), other
            if (changed := changed + 1) == MOST_NUMBERS:
                return


def _with_reply(turn: Turn, reply: str) -> Turn:
    """The turn with another answer, wherever the caller would have got it."""
    recorded = str(turn.reply)
    body = turn.body
    if body and body.strip() == recorded.strip():
        body = None if isinstance(decoded(reply), str) else reply
    elif body:
        body = as_text(map_text(decoded(body), lambda text: reply if text.strip() == recorded.strip() else text))
    said = turn.said and turn.said.replace(recorded, reply)
    return turn.replace(reply=reply, traced_reply=reply, said=said, body=body)


def _with_turn(seen: Observation, position: int, turn: Turn) -> Observation:
    return replace(seen, turns=(*seen.turns[:position], turn, *seen.turns[position + 1 :]))
