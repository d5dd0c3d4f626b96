"""The check that exactly the expected side effects happened."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated

from pydantic import BeforeValidator, Field

from gate.checks.calls import (
    differences,
    doubt_about_arguments,
    has_arguments,
    known_tools,
    require_right_name,
    same_tool,
)
from gate.checks.fields import Arguments
from gate.checks.outcomes import Failed, Undetermined, Unmeasured
from gate.checks.subject import CallInTurn, TrialSubject
from gate.checks.tool_names import changes_the_same_thing, may_be_the_same_change
from gate.checks.tools import ENDINGS, CallCheck, ExactName
from gate.model.calls import ToolCall
from gate.model.errors import listing
from gate.model.values import Json, as_text, decoded
from gate.parsing.keys import InputModel, Name, Names, listed, names_in

MOST_EFFECTS = 200
UNDECLARED = "expected_effects needs side_effects, the list of the tools that change something."
_MADE_BEFORE_THE_CRASH = (
    "A try that crashed had already made an expected change, so the next try began from another state. "
    "Reset the test data, and run the scenario again."
)


class Effect(InputModel):
    """One successful call to a tool that changes something."""

    tool: Name = Field(description="One of the suite's side_effects.")
    arguments: Arguments = Field(None, description="Arguments that the call must have. It may have others.")

    def is_met_by(self, call: ToolCall) -> bool:
        return same_tool(self.tool, call.name) and has_arguments(call, self.arguments)

    def doubt_about(self, call: ToolCall) -> str | None:
        """Why it is not known whether this call is the effect."""
        return doubt_about_arguments(call, self.arguments) if same_tool(self.tool, call.name) else None


def _effects(given: Json) -> Json:
    """The effects as mappings. A tool's name alone has any arguments, and a spreadsheet's cell may hold JSON."""
    effects = listed(names_in(decoded(given)))
    return [{"tool": effect} if isinstance(effect, str) else effect for effect in effects]


Effects = Annotated[
    tuple[Effect, ...],
    Field(max_length=MOST_EFFECTS),
    BeforeValidator(_effects, json_schema_input_type=Name | Effect | list[Name | Effect]),
]


@dataclass(frozen=True)
class _Leftovers:
    """What remains once as many effects as possible have each been paired with a call."""

    missing: list[Effect]
    extra: list[CallInTurn]


def _pair_up(candidates: list[list[int]]) -> dict[int, int]:
    """As many pairs as can be made of an expectation and a call, each used once.

    `candidates` lists the calls that would meet each expectation. The result maps a call to its expectation.
    """
    pairs: dict[int, int] = {}

    def place(expectation: int, tried: set[int]) -> bool:
        for call in sorted(candidates[expectation], key=pairs.__contains__):  # free calls first
            if call not in tried:
                tried.add(call)
                if call not in pairs or place(pairs[call], tried):
                    pairs[call] = expectation
                    return True
        return False

    for expectation in range(len(candidates)):
        place(expectation, set())
    return pairs


def _leftovers(effects: tuple[Effect, ...], calls: list[CallInTurn], *, benefit_of_the_doubt: bool) -> _Leftovers:
    def fits(effect: Effect, call: ToolCall) -> bool:
        return effect.is_met_by(call) or (benefit_of_the_doubt and effect.doubt_about(call) is not None)

    pairs = _pair_up([[n for n, made in enumerate(calls) if fits(effect, made.call)] for effect in effects])
    met = set(pairs.values())
    missing = [effect for n, effect in enumerate(effects) if n not in met]
    return _Leftovers(missing, [made for n, made in enumerate(calls) if n not in pairs])


class ExpectedEffects(CallCheck):
    """The successful calls to the tools that change something are exactly the listed ones, in any order."""

    verb = "expected_effects"
    takes_a_list = True

    expected_effects: Effects = Field(description="Exactly these successful calls to the side_effects, once each.")
    side_effects: Names = Field((), description="The tools that change something. By default, the suite's.")
    exact_name: ExactName = False

    @property
    def tools(self) -> list[str]:
        return [*self.side_effects, *(effect.tool for effect in self.expected_effects)]

    @property
    def forbids_calls(self) -> bool:
        return True

    @property
    def undeclared(self) -> list[str]:
        """The tools that an effect is expected of, though they are not among the side effects."""
        named = (effect.tool for effect in self.expected_effects)
        return [n for n in named if not any(same_tool(n, tool) or same_tool(tool, n) for tool in self.side_effects)]

    def verify_seen(self, subject: TrialSubject) -> None:
        # The gate played the scenario again after a crash, so each try may make each expected change.
        for calls in (subject.calls, subject.abandoned_calls):
            if extra := _leftovers(self.expected_effects, self._changes(calls), benefit_of_the_doubt=True).extra:
                raise Failed("\n".join(map(self._extra, extra)), extra[0].turn)

    def verify(self, subject: TrialSubject) -> None:
        if not self.side_effects or self.undeclared:
            raise Unmeasured(UNDECLARED)
        subject.require_conversation()
        changes, abandoned = self._changes(subject.calls), self._changes(subject.abandoned_calls)
        left = _leftovers(self.expected_effects, changes, benefit_of_the_doubt=True)
        if left.extra or _leftovers(tuple(left.missing), abandoned, benefit_of_the_doubt=True).missing:
            raise Failed("\n".join(self._problems(left, subject)), left.extra[0].turn if left.extra else None)
        self.verify_seen(subject)
        if left.missing:
            raise Undetermined(_MADE_BEFORE_THE_CRASH)
        for calls in (changes, abandoned):
            if _leftovers(self.expected_effects, calls, benefit_of_the_doubt=False).extra:
                doubts = (effect.doubt_about(made.call) for made in calls for effect in self.expected_effects)
                raise Undetermined(next(filter(None, doubts)))
        for tool in () if self.exact_name else self.side_effects:
            require_right_name(tool, subject, besides=self.side_effects)
            self._require_no_other_name(tool, subject)

    def _require_no_other_name(self, tool: str, subject: TrialSubject) -> None:
        """Raise Undetermined if a side effect seems to have been made under a name that the suite does not list."""
        if any(same_tool(tool, name) for name in known_tools(subject)):
            return
        is_gone = any(turn.offered_tools for turn in subject.turns)  # the trace lists the tools, without this one
        for made in subject.calls + subject.abandoned_calls:
            name = made.call.name
            may_be_meant = may_be_the_same_change(tool, name) or (is_gone and changes_the_same_thing(tool, name))
            if may_be_meant and made.call.outcome == "succeeded" and not self._changes([made]):
                raise Undetermined(
                    f"The agent is not known to have a tool {tool}, but it called {name}. "
                    f"Correct the name in side_effects, or add {name} to them."
                )

    def _changes(self, calls: list[CallInTurn]) -> list[CallInTurn]:
        succeeded = (made for made in calls if made.call.outcome == "succeeded")
        return [made for made in succeeded if any(same_tool(tool, made.call.name) for tool in self.side_effects)]

    def _problems(self, left: _Leftovers, subject: TrialSubject) -> Iterator[str]:
        """A sentence on each way in which the calls differ from the expected effects.

        A missing effect and an extra call to the same tool are shown as one call that differs.
        """
        extra = list(left.extra)
        for effect in left.missing:
            alike = [made for made in extra if same_tool(effect.tool, made.call.name)]
            departures = [list(differences(made.call.arguments, effect.arguments)) for made in alike]
            if not alike:
                yield _missing(effect, subject)
                continue
            departure = min(departures, key=len)
            extra.remove(closest := alike[departures.index(departure)])
            yield f"Different: {closest.call.name} {closest.when}, where {listing(departure)}."
        yield from map(self._extra, extra)

    def _extra(self, made: CallInTurn) -> str:
        repeated = any(effect.is_met_by(made.call) for effect in self.expected_effects)
        return f"{'Repeated' if repeated else 'Extra'}: {_described(made.call.name, made.call.arguments)} {made.when}."


def _missing(effect: Effect, subject: TrialSubject) -> str:
    missing = f"Missing: {_described(effect.tool, effect.arguments)}."
    tried = [made for made in subject.calls if made.call.outcome != "succeeded" and effect.is_met_by(made.call)]
    return f"{missing} The call {tried[-1].when} {ENDINGS[tried[-1].call.outcome]}." if tried else missing


def _described(tool: str, arguments: Json) -> str:
    return f"{tool} with {as_text(arguments)}" if arguments else tool
