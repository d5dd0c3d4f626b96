"""Auditing a suite: breaking its passing sessions, and seeing which breaks its checks notice."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from gate.authoring.audit.breaks import Break, Fault, breaks_of
from gate.authoring.audit.checker import Checker
from gate.authoring.audit.privacy import Privacy
from gate.authoring.audit.recordings import Recording, read_recordings, why_left_out
from gate.authoring.audit.result import Area, Audit, Counts, Gap, LeftOut, Unnoticed
from gate.authoring.audit.suggestions import Suggester
from gate.authoring.audit.tools import Tools, is_among
from gate.checks.effects import ExpectedEffects
from gate.checks.trajectory import MATCHERS
from gate.clients.bundle import Clients
from gate.config.settings import Settings
from gate.model.errors import Unmeasurable
from gate.model.redaction import Redactor
from gate.model.results import Status
from gate.model.text import readable
from gate.suite.cases import Case, Dataset

_UNRELATED_REPLY = "This is the answer to another question."  # where no other scenario has a different one


class _Outcome(NamedTuple):
    """How one break ended."""

    area: Area
    fault: Fault
    unnoticed: Unnoticed | None


def audit(settings: Settings, dataset: Dataset, clients: Clients, redact: Sequence[str] = ()) -> Audit:
    """Audit a suite on the traces that the settings name. No suggestion holds any of the texts in `redact`."""
    redactor = Redactor(clients.secrets)
    redactor.forbid(dataset.cases)
    recordings = list(read_recordings(settings, dataset, redactor))
    redactor.forbid(recording.case for recording in recordings)
    checker = Checker(settings, dataset, clients)
    passing, left_out = _sorted_out(recordings, dataset, checker)
    if not passing:
        causes = " ".join(f"{item.scenario}: {item.reason}" for item in left_out[:5])
        raise Unmeasurable(redactor.text(f"No recorded session passes the suite, so there is none to break. {causes}"))
    turns = (turn for recording in recordings for turn in recording.seen.turns)
    tools = Tools.seen_in(turns, _side_effects([*dataset.cases, *(recording.case for recording in passing)], dataset))
    outcomes = list(_Auditor(dataset, checker, tools, redactor, redact).outcomes(passing))
    named = {tool for case in dataset.cases for tool in case.tool_names}
    shown = redactor.within(None).identifier
    return Audit(
        **_counted(outcomes).model_dump(),
        sessions=len(passing),
        by_area={area: _counted(o for o in outcomes if o.area is area) for area in Area},
        by_fault={fault: _counted(o for o in outcomes if o.fault is fault) for fault in Fault},
        gaps=_gaps(outcomes),
        tools_never_called=tuple(shown(tool) for tool in tools.known if tool not in tools.called),
        tools_never_checked=tuple(shown(tool) for tool in tools.known if not is_among(named, tool)),
        undeclared_side_effects=tuple(map(shown, tools.undeclared)),
        left_out=tuple(item.replace(reason=redactor.text(item.reason)) for item in left_out),
        notes=tuple(_notes(dataset, tools)),
    )


def _sorted_out(
    recordings: list[Recording], dataset: Dataset, checker: Checker
) -> tuple[list[Recording], list[LeftOut]]:
    """The recordings that can be audited, and why the others cannot."""
    passing, left_out, scenarios = [], [], {case.id for case in dataset.cases}
    for recording in recordings:
        if scenarios and recording.case.id not in scenarios:
            reason = "No scenario is about this session."
            left_out.append(LeftOut(scenario=recording.case.id, sessions=recording.sessions, reason=reason))
        elif why := why_left_out(recording, checker):
            left_out.append(why)
        else:
            passing.append(recording)
    return passing, left_out


def _side_effects(cases: Iterable[Case], dataset: Dataset) -> set[str]:
    checks = (check for case in cases for check in case.every_check if isinstance(check, ExpectedEffects))
    return {*dataset.suite.side_effects, *(tool for check in checks for tool in check.side_effects)}


class _Auditor:
    """Puts each break of each recording to the suite's checks."""

    def __init__(
        self, dataset: Dataset, checker: Checker, tools: Tools, redactor: Redactor, redact: Sequence[str]
    ) -> None:
        self._dataset, self._checker, self._tools = dataset, checker, tools
        self._redactor, self._redact = redactor, redact
        self._has_evaluators = any(name not in MATCHERS for name in checker.evaluator_ids)

    def outcomes(self, recordings: list[Recording]) -> Iterator[_Outcome]:
        by_scenario: dict[str | None, list[Recording]] = defaultdict(list)
        for recording in recordings:  # a pasted check applies to every repeat and identity of its scenario
            by_scenario[recording.case.scenario.id].append(recording)
        scenarios = list(by_scenario.values())
        for trials, other_reply in zip(scenarios, _other_replies(scenarios), strict=True):
            yield from self._of_scenario(trials, other_reply)

    def _of_scenario(self, trials: list[Recording], other_reply: str) -> Iterator[_Outcome]:
        conversations = [trial.seen.turns for trial in trials]
        privacy = Privacy(list(chain(*conversations)), self._redactor, trials[0].case.id, self._redact)
        path = trials[0].case.path or self._dataset.path
        is_yaml = not path or path.suffix.lower() in (".yaml", ".yml")
        suggester = Suggester(conversations, self._tools, privacy, as_json=not is_yaml)
        for trial in trials:
            case = trial.case
            for broken in breaks_of(trial.seen, self._tools, other_reply, int(case.key, 16)):
                unnoticed = None
                if not any(j.status is Status.FAIL for j in self._checker.judgements(case, broken.seen)):
                    check = _suggestion(broken, trial, suggester)
                    unnoticed = Unnoticed(
                        scenario=case.id,
                        place=f"{path}:{case.line}" if path and case.line else None,
                        fault=broken.fault,
                        turn=broken.turn + 1,
                        tool=broken.call and self._redactor.within(None).identifier(broken.call.name),
                        argument=broken.argument and privacy.text(broken.argument),
                        left_to_judges=self._is_for_a_judge(broken, case, check),
                        check=check,
                    )
                yield _Outcome(self._area_of(broken), broken.fault, unnoticed)

    def _area_of(self, broken: Break) -> Area:
        if not broken.call:
            return Area.REPLIES
        return Area.SIDE_EFFECTS if broken.call.name in self._tools.changing else Area.OTHER_CALLS

    def _is_for_a_judge(self, broken: Break, case: Case, check: str | None) -> bool:
        """Whether the scenario tells a judge what is right here, or the reply has nothing that code could hold to."""
        if self._checker.has_rubric_judge(case):
            return True
        if self._has_evaluators and (case.scenario.assertions or any(c.needs_refusal_judge for c in case.every_check)):
            return True
        if broken.call:
            return False
        steps = (broken.seen.steps or case.steps)[broken.turn : broken.turn + 1]
        is_prose = broken.fault is Fault.OTHER_REPLY and not check
        return is_prose or (self._has_evaluators and any(step.expected for step in steps))


def _suggestion(broken: Break, trial: Recording, suggester: Suggester) -> str | None:
    case, turns = trial.case, trial.seen.turns
    if case.is_simulated and not broken.call and len(case.steps) <= broken.turn < len(turns) - 1:
        return None  # a simulated user may say something else in this turn next time
    # An identity's own list of effects would take the place of a pasted one.
    return suggester.for_break(broken, turns, may_list_effects=not case.identity)


def _other_replies(scenarios: list[list[Recording]]) -> Iterator[str]:
    """For each scenario, the last reply of the next one that answers differently."""
    own = [[reply for trial in trials if (reply := trial.seen.turns[-1].reply)] for trials in scenarios]
    distinct = {readable(reply): reply for replies in own for reply in replies[:1]}
    forms = list(distinct)
    position = {form: number for number, form in enumerate(forms)}
    for replies in own:
        taken = list(map(readable, replies))
        start = position[taken[0]] if taken else 0
        following = (forms[(start + step) % len(forms)] for step in range(len(forms)))
        yield next((distinct[form] for form in following if form not in taken), _UNRELATED_REPLY)


def _counted(outcomes: Iterable[_Outcome]) -> Counts:
    endings = [outcome.unnoticed for outcome in outcomes]
    unnoticed = [ending for ending in endings if ending]
    judged = sum(item.left_to_judges for item in unnoticed)
    caught, missed = len(endings) - len(unnoticed), len(unnoticed) - judged
    return Counts(total=len(endings), caught=caught, missed=missed, left_to_judges=judged)


def _gaps(outcomes: list[_Outcome]) -> tuple[Gap, ...]:
    """The unnoticed breaks in groups: by area, and within an area from the group with most that were missed."""
    groups: dict[tuple[Area, str | None], list[Unnoticed]] = defaultdict(list)
    for area, fault, unnoticed in outcomes:
        if unnoticed:
            groups[area, None if fault is Fault.ADDED else unnoticed.tool].append(unnoticed)
    gaps = [Gap(area=area, tool=tool, breaks=tuple(breaks)) for (area, tool), breaks in groups.items()]

    def rank(gap: Gap) -> tuple[int, int, str]:
        return list(Area).index(gap.area), -sum(not item.left_to_judges for item in gap.breaks), gap.tool or ""

    return tuple(sorted(gaps, key=rank))


def _notes(dataset: Dataset, tools: Tools) -> Iterator[str]:
    if tools.known and not tools.changing:
        yield "No tool is known to change something, so no side effect was added. If one does, list it in side_effects."
    if dataset.suite.pass_rate is not None:
        yield "The suite has a pass_rate, so a break that a check catches lowers the rate, and may not fail the run."
