"""The ways in which a recorded conversation is broken. Each break makes one change, and none is random."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from decimal import Decimal
from enum import StrEnum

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
    yield from _added_effects(seen, tools, {call.name for _, _, call in places}, rotation)
    places.sort(key=lambda place: place[2].name not in tools.changing)
    for turn, position, _ in places[:MOST_CALLS]:
        yield from _broken_calls(seen, turn, position)
    answered = [turn for turn, played in enumerate(seen.turns) if played.reply]
    for turn in answered[-MOST_REPLIES:]:
        yield from _broken_replies(seen, turn, other_reply)


def _added_effects(seen: Observation, tools: Tools, called: set[str], rotation: int) -> Iterator[Break]:
    unused = [tool for tool in tools.changing if tool not in called]
    start = rotation % len(unused) if len(unused) > MOST_ADDED else 0
    position, last = len(seen.turns) - 1, seen.turns[-1]
    for tool in (unused[start:] + unused[:start])[:MOST_ADDED]:
        call = tools.examples.get(tool) or ToolCall(name=tool, arguments={}, result="Done.")
        changed = last.replace(tool_calls=(*last.tool_calls, call))
        yield Break(Fault.ADDED, _with_turn(seen, position, changed), position, call)


def _broken_calls(seen: Observation, turn: int, position: int) -> Iterator[Break]:
    calls = seen.turns[turn].tool_calls
    call = calls[position]

    def in_its_place(fault: Fault, *others: ToolCall, argument: str | None = None) -> Break:
        changed = seen.turns[turn].replace(tool_calls=(*calls[:position], *others, *calls[position + 1 :]))
        return Break(fault, _with_turn(seen, turn, changed), turn, call, argument)

    yield in_its_place(Fault.DOUBLED, call, call)
    yield in_its_place(Fault.DROPPED)
    yield in_its_place(Fault.FAILED, call.replace(failed=True, result=_TOOL_ERROR))
    arguments = call.arguments if isinstance(call.arguments, dict) else {}
    for name, value in list(arguments.items())[:MOST_ARGUMENTS]:
        if (other := _other_value(value)) != value:
            yield in_its_place(Fault.ARGUMENT, call.replace(arguments=arguments | {name: other}), argument=name)


def _other_value(value: Json) -> Json:
    """A different value of the same shape. In an object or a list, only the first value that can change does."""
    if isinstance(value, bool):
        return not value
    if isinstance(value, int | float):
        return value * 2 or 1
    if isinstance(value, str):
        if _NUMERAL.fullmatch(value):
            return _other_numeral(value)
        return "something else" if value != "something else" else "another thing"
    for key, member in value.items() if isinstance(value, dict) else enumerate(value or ()):
        if (other := _other_value(member)) != member:
            changed = value.copy()
            changed[key] = other
            return changed
    return value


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
