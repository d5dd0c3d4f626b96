"""Scenarios as they are run: once for each identity, through the agent and straight against the MCP server."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from gate.checks.base import Check
from gate.checks.text import NotContains, NotMatches
from gate.model.results import ScenarioResult, Trial
from gate.model.values import fingerprint
from gate.suite.model import AS_STORED, Scenario, Step, Suite


@dataclass(frozen=True)
class Case:
    id: str
    scenario: Scenario
    own_checks: tuple[Check, ...] = ()
    suite_checks: tuple[Check, ...] = ()
    rubrics: tuple[str, ...] = ()
    identity: str | None = None
    direct: bool = False
    line: int | None = None
    stored_steps: tuple[Step, ...] | None = None  # the expectations, lined up with a stored session's turns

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
    def forbidden(self) -> list[str]:
        return [check.not_contains for check in self.every_check if isinstance(check, NotContains)]

    @property
    def forbidden_patterns(self) -> list[str]:
        return [check.not_matches for check in self.every_check if isinstance(check, NotMatches)]

    @property
    def converses(self) -> bool:
        """Whether there is a conversation with the agent, live or stored."""
        return not self.direct and bool(self.scenario.turns or self.scenario.session_id)

    @cached_property
    def key(self) -> str:
        """The id in a form that fits in a session id."""
        return fingerprint(self.id)

    @cached_property
    def fingerprint(self) -> str:
        """Changes with what is asked or expected, and with nothing that only describes it."""
        asked = self.scenario.replace(id=None, tags=(), metadata=None, session_id=None, as_={}, checks=(), rubrics=())
        sources = [check.source for check in self.every_check if check.source]
        return fingerprint(asked, self.identity, self.direct, self.rubrics, *self.checks, *sources)

    def turns_expecting(self, verbs: set[str], count: int) -> set[int]:
        """Turns, from 1, with such a check of their own. A scenario's checks are about its last turn."""
        by_turn = [*enumerate((step.checks for step in self.steps), 1), (count, self.own_checks)]
        return {turn for turn, checks in by_turn if any(check.verb in verbs for check in checks)}

    def refused_turns(self, count: int) -> set[int]:
        """A turn that is kept from one tool, and must use another, is still to be answered."""
        denied = self.turns_expecting({"tool_denied", "tool_hidden"}, count)
        answered = self.turns_expecting({"tool_allowed"}, count)
        return self.turns_expecting({"refused", "rejected"}, count) | (denied - answered)

    def result(self, trials: tuple[Trial, ...]) -> ScenarioResult:
        return ScenarioResult(
            id=self.id,
            fingerprint=self.fingerprint,
            identity=self.identity,
            direct=self.direct,
            critical=self.scenario.critical,
            tags=self.scenario.tags,
            line=self.line,
            trials=trials,
        )


@dataclass(frozen=True)
class Dataset:
    suite: Suite
    cases: tuple[Case, ...] = ()
    path: Path | None = None

    @property
    def folder(self) -> Path:
        """Where the suite's relative paths start."""
        return self.path.parent if self.path else Path()

    @property
    def fingerprint(self) -> str:
        cases = sorted((case.id, case.fingerprint) for case in self.cases)
        return fingerprint(cases, self.suite.payload, self.suite.reply_pointer)


def cases_of(scenario: Scenario, suite: Suite, line: int | None = None) -> Iterator[Case]:
    name = scenario.id or name_from_inputs(scenario)
    through_agent = bool(scenario.turns or scenario.session_id or scenario.artifacts)
    for identity, checks in scenario.as_.items() or [(None, ())]:
        case = Case(
            f"{name}@{identity}" if identity else name, scenario, scenario.checks + checks, identity=identity, line=line
        )
        if through_agent:
            yield replace(
                case, suite_checks=suite.checks, rubrics=tuple(dict.fromkeys(suite.rubrics + scenario.rubrics))
            )
        if scenario.call and through_agent:
            about_access = tuple(check for check in case.checks if _about_access(check, scenario.call.tool))
            yield replace(case, id=f"{case.id}:mcp", direct=True, own_checks=about_access)
        elif scenario.call:
            yield replace(case, direct=True)


def _about_access(check: Check, tool: str) -> bool:
    return check.about_access and check.tool in (None, tool)


def name_from_inputs(scenario: Scenario) -> str:
    """A hash and not a slug, since ids are shown where conversation text is not."""
    inputs = [step.prompt for step in scenario.turns if step.prompt != AS_STORED]
    if scenario.session_id and not inputs:
        return scenario.session_id
    return "s-" + fingerprint(inputs or [scenario.call, scenario.artifacts])[:10]
