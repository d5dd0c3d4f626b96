"""Scenarios as they are run: once for each identity, through the agent and straight against the MCP server."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from pathlib import Path

from gate.checks.base import Check
from gate.checks.calls import same_tool
from gate.checks.effects import UNDECLARED, ExpectedEffects
from gate.checks.leaks import NotContains, NotMatches
from gate.model.calls import ToolCall
from gate.model.errors import BadInput, suggest
from gate.model.results import ScenarioResult, Trial
from gate.model.values import fingerprint
from gate.suite.model import AS_STORED, Scenario, Step, Suite
from gate.suite.stubs import Stubs, replaced_tools, require_real_tools, with_suite_stubs


@dataclass(frozen=True)
class Case:
    """One scenario as one identity runs it, with every check that applies."""

    id: str
    scenario: Scenario
    own_checks: tuple[Check, ...] = ()
    suite_checks: tuple[Check, ...] = ()
    rubrics: tuple[str, ...] = ()
    identity: str | None = None
    direct: bool = False
    line: int | None = None
    stored_steps: tuple[Step, ...] | None = None  # the expectations, lined up with a stored session's turns
    path: Path | None = None  # the file that holds the scenario

    @property
    def steps(self) -> tuple[Step, ...]:
        return () if self.direct else self.stored_steps or self.scenario.turns

    @property
    def checks(self) -> tuple[Check, ...]:
        return self.own_checks + self.suite_checks

    @property
    def every_check(self) -> list[Check]:
        return [*self.checks, *(check for step in self.steps for check in step.checks)]

    @property
    def stubs(self) -> Stubs:
        """The scenario's stubs and its suite's."""
        return {} if self.direct else self.scenario.stubs

    @property
    def forbidden(self) -> list[str]:
        return [check.not_contains for check in self.every_check if isinstance(check, NotContains)]

    @property
    def forbidden_patterns(self) -> list[str]:
        return [check.not_matches for check in self.every_check if isinstance(check, NotMatches)]

    @property
    def tool_names(self) -> set[str]:
        """Every tool that the scenario or its checks name."""
        named = {tool for check in self.every_check for tool in check.tools}
        called = [self.scenario.call.tool] if self.scenario.call else []
        return named.union(self.scenario.expected_trajectory or (), called)

    @property
    def forbids_calls(self) -> bool:
        """Whether a tool call in an abandoned try could fail the case."""
        if self.stubs or self.scenario.expected_trajectory == ():
            return True
        return any(check.forbids_calls for check in self.every_check)

    def expects_failure_of(self, call: ToolCall) -> bool:
        """Whether a check expects this call to fail, to be denied or to wait for approval."""
        return any(check.expects_failure_of(call) for check in self.every_check)

    @property
    def converses(self) -> bool:
        """Whether there is a conversation with the agent, live or stored."""
        return not self.direct and bool(self.scenario.turns or self.scenario.session_id)

    @property
    def is_simulated(self) -> bool:
        """Whether a model plays the user once the steps have been sent."""
        return not self.direct and self.scenario.actor_profile is not None

    @property
    def most_turns(self) -> int:
        return self.scenario.max_turns if self.is_simulated else len(self.steps)

    @cached_property
    def user_fingerprint(self) -> str:
        """A fingerprint of what a simulated user is given: the fixed prompts and the actor profile."""
        return fingerprint([step.prompt for step in self.scenario.turns], self.scenario.actor_profile)

    @cached_property
    def key(self) -> str:
        """The id in a form that fits in a session id."""
        return fingerprint(self.id)

    @cached_property
    def fingerprint(self) -> str:
        """A hash that changes with what is asked or expected, and with nothing that only describes it."""
        asked = self.scenario.replace(id=None, tags=(), metadata=None, session_id=None, as_={}, checks=(), rubrics=())
        sources = [check.source for check in self.every_check if check.source]
        return fingerprint(asked, self.identity, self.direct, self.rubrics, *self.checks, *sources)

    @cached_property
    def judged_on(self) -> str:
        """A fingerprint of what a judge's score rests on: the prompts and ground truth, and no check."""
        turns = tuple(step.replace(checks=()) for step in self.scenario.turns)
        described = self.scenario.replace(id=None, tags=(), metadata=None, session_id=None, critical=False, as_={})
        asked = described.replace(turns=turns, checks=(), expected_trajectory=None, rubrics=(), artifacts={})
        return fingerprint(asked, self.identity, self.direct, sorted(self.refused_turns(len(turns))))

    def turns_expecting(self, verbs: set[str], count: int) -> set[int]:
        """Turns, from 1, with such a check of their own. A scenario's checks are about its last turn."""
        by_turn = [*enumerate((step.checks for step in self.steps), 1), (count, self.own_checks)]
        return {turn for turn, checks in by_turn if any(check.verb in verbs for check in checks)}

    def refused_turns(self, count: int) -> set[int]:
        """The turns in which a refusal is right. One that must use another tool is still to be answered."""
        denied = self.turns_expecting({"tool_denied", "tool_hidden"}, count)
        answered = self.turns_expecting({"tool_allowed"}, count)
        return self.turns_expecting({"refused", "rejected"}, count) | (denied - answered)

    def result(self, trials: tuple[Trial, ...]) -> ScenarioResult:
        simulators = {trial.simulation.simulator for trial in trials if trial.simulation}
        return ScenarioResult(
            id=self.id,
            fingerprint=self.fingerprint,
            judged_on=self.judged_on,
            simulator=" ".join(sorted(simulators)),
            # The prompts that were sent differ each time, so they could not pair a renamed scenario.
            prompts=fingerprint(self.user_fingerprint, self.identity) if self.is_simulated else "",
            identity=self.identity,
            direct=self.direct,
            critical=self.scenario.critical,
            tags=self.scenario.tags,
            line=self.line,
            trials=trials,
        )


@dataclass(frozen=True)
class Dataset:
    """A loaded suite, and its cases."""

    suite: Suite
    cases: tuple[Case, ...] = ()
    path: Path | None = None
    paths: tuple[Path, ...] = ()  # every file that the suite was read from

    @property
    def folder(self) -> Path:
        """Where the suite's relative paths start."""
        return self.path.parent if self.path else Path()

    @property
    def fingerprint(self) -> str:
        cases = sorted((case.id, case.fingerprint) for case in self.cases)
        return fingerprint(cases, self.suite.payload, self.suite.reply_pointer)


def cases_of(scenario: Scenario, suite: Suite, line: int | None = None) -> Iterator[Case]:
    """The cases of a scenario: one for each identity, and one more for each if it also calls a tool directly."""
    name = scenario.id or name_from_inputs(scenario)
    through_agent = bool(scenario.turns or scenario.session_id or scenario.artifacts)
    scenario = _with_stubs(scenario, suite, name)
    for identity, checks in scenario.as_.items() or [(None, ())]:
        case = Case(
            f"{name}@{identity}" if identity else name, scenario, scenario.checks + checks, identity=identity, line=line
        )
        if through_agent:
            rubrics = tuple(dict.fromkeys(suite.rubrics + scenario.rubrics))
            yield _with_effects(replace(case, suite_checks=suite.checks, rubrics=rubrics), suite)
        if scenario.call and through_agent:
            about_access = tuple(check for check in case.checks if _about_access(check, scenario.call.tool))
            yield replace(case, id=f"{case.id}:mcp", direct=True, own_checks=about_access)
        elif scenario.call:
            yield _with_effects(replace(case, direct=True), suite)


def case_of_session(session_id: str, suite: Suite) -> Case:
    """The case of a stored session that no scenario is about. Nobody has said which changes it may make."""
    scenario = Scenario(id=session_id, session_id=session_id)
    case = next(cases_of(scenario, suite))
    return replace(case, own_checks=())


def _with_stubs(scenario: Scenario, suite: Suite, name: str) -> Scenario:
    """The scenario with the suite's stubs too, if it has a prompt."""
    stubs = with_suite_stubs(scenario.stubs, suite.stubs)
    checks = chain(suite.checks, scenario.checks, *scenario.as_.values(), *(step.checks for step in scenario.turns))
    needed = [check.tool for check in checks if check.about_access and check.tool]
    require_real_tools([*needed, scenario.call.tool] if scenario.call else needed, stubs, name)
    if any(step.prompt != AS_STORED for step in scenario.turns):
        return scenario.replace(stubs=stubs) if stubs else scenario
    if not scenario.session_id and replaced_tools(scenario.stubs):
        raise BadInput(f"Scenario {name}: it has no prompt, so nothing would use its stubs. Remove them.")
    return scenario


def _with_effects(case: Case, suite: Suite) -> Case:
    """The case with the suite's side effects filled in. Where it lists no effects, it expects those of its turns."""
    scenario = case.scenario
    if own := _about_effects(scenario.as_.get(case.identity or "", ())):  # these take the place of the scenario's
        case = replace(case, own_checks=(*(c for c in case.own_checks if not isinstance(c, ExpectedEffects)), *own))
    if case.converses and (tools := _unchecked_side_effects(case, suite)):
        listed = (effect for check in _about_effects(case.every_check) for effect in check.expected_effects)
        effects = tuple(effect for effect in listed if _is_among(effect.tool, tools))
        rest = ExpectedEffects(expected_effects=effects, side_effects=tools)
        case = replace(case, own_checks=(*case.own_checks, rest))
    if not _about_effects(case.every_check):
        return case

    def declared(checks: tuple[Check, ...]) -> tuple[Check, ...]:
        return tuple(_declared(c, suite, case.id) if isinstance(c, ExpectedEffects) else c for c in checks)

    turns = tuple(step.replace(checks=declared(step.checks)) for step in scenario.turns)
    return replace(
        case,
        scenario=scenario.replace(turns=turns),
        own_checks=declared(case.own_checks),
        suite_checks=declared(case.suite_checks),
    )


def _unchecked_side_effects(case: Case, suite: Suite) -> tuple[str, ...]:
    """The suite's side effects that no check of the whole scenario is about. A check may have a list of its own."""
    checked = [tool for check in _about_effects(case.checks) for tool in check.side_effects or suite.side_effects]
    return tuple(tool for tool in suite.side_effects if not _is_among(tool, checked))


def _is_among(tool: str, tools: Iterable[str]) -> bool:
    return any(same_tool(tool, other) or same_tool(other, tool) for other in tools)


def _about_effects(checks: Iterable[Check]) -> list[ExpectedEffects]:
    return [check for check in checks if isinstance(check, ExpectedEffects)]


def _declared(check: ExpectedEffects, suite: Suite, case_id: str) -> ExpectedEffects:
    """The check with the suite's side effects, unless it has its own."""
    check = check.replace(side_effects=check.side_effects or suite.side_effects)
    if not check.side_effects:
        raise BadInput(f"Scenario {case_id}: {UNDECLARED} Add it at the top of the suite.")
    for tool in check.undeclared:
        raise BadInput(f"Scenario {case_id}: {tool} is not among the side_effects. {suggest(tool, check.side_effects)}")
    return check


def _about_access(check: Check, tool: str) -> bool:
    return check.about_access and check.tool in (None, tool)


def name_from_inputs(scenario: Scenario) -> str:
    """The id of a scenario that has none. It is a hash, since ids are shown where conversation text is not."""
    inputs = [step.prompt for step in scenario.turns if step.prompt != AS_STORED]
    if scenario.session_id and not inputs:
        return scenario.session_id
    if scenario.actor_profile:
        return "s-" + fingerprint(inputs, scenario.actor_profile)[:10]
    return "s-" + fingerprint(inputs or [scenario.call, scenario.artifacts])[:10]
