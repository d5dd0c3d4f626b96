"""Checks that would catch a break. Each is proved, in the very text that is shown, before it is suggested."""

import re
from collections.abc import Iterator, Sequence
from decimal import Decimal
from functools import cached_property
from itertools import islice

import yaml

from gate.authoring.audit.breaks import Break, Fault
from gate.authoring.audit.privacy import Privacy
from gate.authoring.audit.tools import Tools
from gate.checks.base import Check
from gate.checks.calls import has_arguments
from gate.checks.numbers import numbers_in
from gate.checks.run import run_check
from gate.checks.subject import TrialSubject
from gate.checks.syntax import parse_check
from gate.model.calls import ToolCall
from gate.model.errors import BadInput
from gate.model.pointer import child
from gate.model.results import Status
from gate.model.text import folded
from gate.model.turns import Turn
from gate.model.values import Document, Json, as_text, decoded
from gate.parsing.formats import parse_yaml

_WORD = re.compile(r"[^\W\d_][\w-]{3,39}")
_COMMON_WORDS = frozenset(
    """about also anything been before could does from have hello help here into just know like more much need only
    please should some sure than thank thanks that them then there these they this very want were what when where which
    will with would your""".split()  # noqa: SIM905
)
_MOST_CANDIDATES = 12
_MOST_RESULT_VALUES = 200
_ONE_LINE = 2**30

Conversation = tuple[Turn, ...]


class Suggester:
    """The checks to suggest for one scenario. Each must hold on all of the scenario's passing conversations."""

    def __init__(self, conversations: Sequence[Conversation], tools: Tools, privacy: Privacy, *, as_json: bool) -> None:
        self._subjects = [TrialSubject(turns) for turns in conversations]
        self._tools, self._privacy, self._as_json = tools, privacy, as_json
        self._holding: dict[str, tuple[str, Check] | None] = {}  # by the candidate's JSON

    def for_break(self, broken: Break, recorded: Conversation, *, may_list_effects: bool) -> str | None:
        """The text of a check that holds on the recordings and fails on the break, if there is one."""
        subject = TrialSubject(broken.seen.turns)
        for candidate in islice(self._candidates(broken, recorded, may_list_effects), _MOST_CANDIDATES):
            key = as_text(candidate)
            if key not in self._holding:
                self._holding[key] = self._if_it_holds(candidate)
            if (holding := self._holding[key]) and run_check(holding[1], subject).status is Status.FAIL:
                return holding[0]
        return None

    def _if_it_holds(self, candidate: Document) -> tuple[str, Check] | None:
        text = as_text(candidate) if self._as_json else _as_yaml(candidate)
        if not self._privacy.allows(text):
            return None
        try:
            check = parse_check(parse_yaml(text))
        except (ValueError, BadInput, yaml.YAMLError):
            return None
        holds = all(run_check(check, subject).status is Status.PASS for subject in self._subjects)
        return (text, check) if holds else None

    def _candidates(self, broken: Break, recorded: Conversation, may_list_effects: bool) -> Iterator[Document]:
        """Checks that may catch the break, from the one that catches most besides."""
        if not broken.call:
            place = {} if broken.turn == len(recorded) - 1 else {"at": f"/turns/{broken.turn}/reply"}
            yield from (check | place for check in self._about_the_reply(broken, recorded[: broken.turn + 1]))
            return
        if broken.call.name in self._tools.changing and may_list_effects:
            yield self._all_effects
        if broken.fault is Fault.ADDED:
            yield {"tool_not_called": broken.call.name}
            yield {"tool_not_called": broken.call.name, "outcome": "succeeded", "exact_name": True}
            if times := sum(call.name == broken.call.name for call in _successful_calls(recorded)):
                yield {"tool_called": broken.call.name, "times": times}
        else:
            yield from self._about_the_call(broken.call, broken.argument, _successful_calls(recorded))

    @cached_property
    def _all_effects(self) -> Document:
        effects = effects_of(self._subjects[0].turns, self._tools, self._privacy)
        return {"expected_effects": effects, "side_effects": list(self._tools.changing)}

    def _about_the_call(self, call: ToolCall, argument: str | None, calls: list[ToolCall]) -> Iterator[Document]:
        shown = self._privacy.arguments(call)
        only_the_changed = {name: value for name, value in shown.items() if name == argument}
        for arguments in (shown, only_the_changed, {}):
            check = {"tool_called": call.name} | ({"arguments": arguments} if arguments else {})
            times = sum(other.name == call.name and has_arguments(other, arguments) for other in calls)
            yield check | {"times": times}
            yield check

    def _about_the_reply(self, broken: Break, turns: Conversation) -> Iterator[Document]:
        reply = self._privacy.public_part(str(turns[-1].reply))
        numbers = list(dict.fromkeys(numbers_in(reply)))
        if broken.number is not None:
            numbers = [broken.number] if broken.number in numbers else []
        yield from islice(_quoted_results(turns, numbers, "" if broken.number is not None else reply), 3)
        yield from ({"number": _as_written(number)} for number in numbers[:3])
        if broken.number is None:
            yield from ({"contains": word} for word in _telling_words(reply, turns))


def effects_of(turns: Conversation, tools: Tools, privacy: Privacy) -> list[Document]:
    """A conversation's side effects, as `expected_effects` lists them."""
    changes = [(call.name, privacy.arguments(call)) for call in _successful_calls(turns) if call.name in tools.changing]
    return [{"tool": tool} | ({"arguments": arguments} if arguments else {}) for tool, arguments in changes]


def _successful_calls(turns: Conversation) -> list[ToolCall]:
    return [call for turn in turns for call in turn.tool_calls if call.outcome == "succeeded"]


def _quoted_results(turns: Conversation, numbers: list[Decimal], reply: str) -> Iterator[Document]:
    """A `reply_quotes` for each value from a tool that is one of these numbers, or is text that the reply holds."""
    latest = {call.name: call for call in _successful_calls(turns)}
    reply = folded(reply)
    for tool, call in reversed(latest.items()):
        for field, value in islice(_leaves(decoded(call.result)), _MOST_RESULT_VALUES):
            text = as_text(value).strip()
            if re.fullmatch(r"-?\d+(\.\d+)?", text):
                # One digit among a result's many values is in the reply by chance as often as not.
                is_quoted = Decimal(text) in numbers and (len(text) > 1 or not field)
            else:
                is_quoted = len(text) > 3 and folded(text) in reply
            if is_quoted:
                yield {"reply_quotes": tool} | ({"field": field} if field else {})


def _leaves(value: Json, pointer: str = "") -> Iterator[tuple[str, Json]]:
    if not isinstance(value, dict | list):
        yield pointer, value
        return
    for key, member in value.items() if isinstance(value, dict) else enumerate(value):
        yield from _leaves(member, child(pointer, key))


def _telling_words(reply: str, turns: Conversation) -> list[str]:
    """Words of the reply that a reworded one would keep, since a prompt or a tool call has them too."""
    calls = (f"{as_text(call.arguments)} {call.result}" for call in turns[-1].tool_calls)
    given = " ".join([*(turn.prompt for turn in turns), *calls])
    shared = set(_WORD.findall(given.casefold())) - _COMMON_WORDS
    words = [word for word in dict.fromkeys(_WORD.findall(reply)) if word.casefold() in shared]
    whole = [reply.strip(" .!")] if len(reply.split()) == 1 and len(reply) < 20 else []  # such as "Paris."
    return sorted(words, key=len, reverse=True) + whole


def _as_written(number: Decimal) -> int | float:
    return int(number) if number == number.to_integral_value() else float(number)


def _as_yaml(check: Document) -> str:
    return yaml.dump(
        check, Dumper=yaml.CSafeDumper, default_flow_style=True, sort_keys=False, allow_unicode=True, width=_ONE_LINE
    ).strip()
