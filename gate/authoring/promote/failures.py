"""Finding the conversations that went wrong: in a report, in trace files or in CloudWatch."""

import time
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass

from gate.authoring.promote.reading import Source, origin_of
from gate.clients.bundle import Clients
from gate.config.runtime import Runtime
from gate.config.settings import Settings
from gate.model.errors import BadInput, Unmeasurable, suggest
from gate.model.results import Report, ScenarioResult, Status
from gate.model.turns import Turn
from gate.model.values import Document
from gate.parsing.decisions import Decision, Reviewed
from gate.sources.files import StoredTraces
from gate.traces.documents import is_telemetry, session_of
from gate.traces.session import Session, read_session


@dataclass(frozen=True)
class Failure:
    """A conversation that went wrong."""

    turns: tuple[Turn, ...]
    origin: Document
    source: Source | None = None  # None if no suite was behind it


def failed_in(report: Report, ids: Sequence[str]) -> list[Reviewed]:
    """The failed judgements of these scenarios, each as if a reviewer had confirmed it."""
    scenarios, confirmed = {scenario.id: scenario for scenario in report.scenarios}, []
    for name in ids:
        if not (scenario := scenarios.get(name)):
            failing = [scenario.id for scenario in report.scenarios if scenario.failed]
            raise BadInput(f"The report has no scenario {name}. {suggest(name, failing)}")
        if scenario.skipped:
            raise BadInput(f"{name} was skipped in that run. Run it with --only {name}, and promote it if it fails.")
        if not (failures := list(_confirmed_failures(scenario))):
            raise BadInput(f"Nothing failed in {name}. If a judge missed a fault, reject its pass in report.html.")
        confirmed += failures
    return confirmed


def _confirmed_failures(scenario: ScenarioResult) -> Iterator[Reviewed]:
    for trial in scenario.trials:
        for position, judgement in enumerate(trial.judgements):
            if judgement.status is Status.FAIL:
                decision = Decision(
                    scenario=scenario.id,
                    repeat=trial.repeat,
                    judgement=position,
                    evaluator=judgement.evaluator,
                    decision="confirm",
                )
                yield Reviewed(scenario, trial, judgement, decision)


def failures_of(report: Report, confirmed: list[Reviewed], sources: Mapping[str, Source]) -> Iterator[Failure]:
    """A failure for each scenario, and for each different conversation that its repeats had."""
    grouped: dict[tuple[str, ...], list[Reviewed]] = defaultdict(list)
    for item in confirmed:
        grouped[item.scenario.id, *(turn.prompt for turn in item.trial.turns)].append(item)
    for items in grouped.values():
        scenario, trial = items[0].scenario, items[0].trial
        origin = origin_of(report, scenario, trial) | {"failed": sorted({item.judgement.evaluator for item in items})}
        notes = " ".join(dict.fromkeys(item.decision.note for item in items if item.decision.note))
        yield Failure(trial.turns, origin | ({"note": notes} if notes else {}), sources.get(scenario.id))


def fetch_session(name: str, settings: Settings, clients: Clients, within: str) -> Failure:
    """The failure that one session is, read from the trace files if any are given, or else from CloudWatch."""
    if settings.traces:
        with closing(StoredTraces(settings.traces)) as stored:
            if name not in stored.ids:
                raise BadInput(f"The session {name} is not stored. {suggest(name, stored.ids[:1000])}")
            session, origin = stored.read(name), {"session": name}
    else:
        session, agent = _from_cloudwatch(name, settings, clients, within)
        origin = {"session": name, "agent": agent}
    if session.gaps:
        gaps = "; ".join(session.gaps[:3])
        raise Unmeasurable(f"The trace of the session {name} is incomplete: {gaps}. Try again in a few minutes.")
    return Failure(session.turns, origin | {"promoted": time.strftime("%Y-%m-%d", time.gmtime())})


def _from_cloudwatch(name: str, settings: Settings, clients: Clients, within: str) -> tuple[Session, str]:
    """A session, and the name of its agent."""
    from gate.engine.traffic.request import SESSION_ID
    from gate.engine.traffic.window import span_groups, window_in

    if not SESSION_ID.fullmatch(name) or not (window := window_in(within, "within")):
        raise BadInput("Give a session's id, of letters, digits and hyphens, and --within like 7d.")
    if not settings.runtime_arn:
        raise BadInput(f"To read the session {name}, give --runtime-arn, or --traces if you have exported it.")
    runtime, condition = Runtime.at(settings.runtime_arn, settings.qualifier), f'@message like "{name}"'
    groups = span_groups(clients.aws, runtime)
    events = [event for group in groups for event in group.ingested_after(condition, 0, window.start)[0]]
    if not (documents := [event for event in events if is_telemetry(event) and session_of(event) == name]):
        raise BadInput(f"{runtime.name} has no session {name} since {str(window)[:16]}. Raise --within.")
    return read_session(name, documents), runtime.name
