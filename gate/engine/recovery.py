"""Fetching the spans of conversations that a cancelled run paid for and did not wait out."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from gate.clients.bundle import Clients
from gate.clients.files import write_file
from gate.config.runtime import Runtime
from gate.engine.plan import Plan
from gate.model.errors import BadInput
from gate.model.layout import REPORT, TRACES, last_report
from gate.model.redaction import REDACTED, Redactor
from gate.model.results import Report, Trial, read_report
from gate.model.simulation import Ending, Simulation
from gate.model.turns import Turn
from gate.sources.cloudwatch import CloudWatch
from gate.sources.saved import serialised
from gate.suite.cases import Case, Dataset
from gate.traces.ids import Ids, origin

SHORTEST_WAIT = 15.0


def complete_cancelled_runs(plan: Plan, clients: Clients, redactor: Redactor) -> None:
    """Add the spans that had not arrived to each output folder that `traces` names."""
    for place in map(Path, plan.settings.traces):
        _complete(place.parent if place.name == TRACES else place, plan, clients, redactor)


def _complete(output_dir: Path, plan: Plan, clients: Clients, redactor: Redactor) -> None:
    settings, dataset = plan.settings, plan.dataset
    runtime = Runtime.at(str(settings.runtime_arn), settings.qualifier)
    try:
        report, folder = read_report(last_report(output_dir / REPORT)), output_dir / TRACES
    except BadInput:
        return  # it is no output folder of the gate's
    if report.run.source != "cloudwatch" or report.run.agent != runtime.name:
        return
    owed = [found for found in _conversations(report, dataset) if not (folder / f"{found[1]}.json").exists()]
    if not owed or not (made := origin(owed[0][1])):
        return
    clients.console.info(f"Fetching the spans of {len(owed)} sessions that had not arrived when their run ended.")
    age = (datetime.now(UTC) - report.run.started).total_seconds() - report.run.seconds
    wait = max(settings.trace_timeout - age, min(SHORTEST_WAIT, settings.trace_timeout))
    logs = CloudWatch(clients, runtime, Ids(made.run), wait)
    for _, session_id, turns, _ in owed:
        logs.await_earlier(session_id, turns, report.run.started.timestamp())
    logs.open()
    for case, session_id, turns, simulation in owed:
        if not (session := logs.collect(session_id, turns)).gaps:
            write_file(
                folder / f"{session_id}.json", serialised(replace(session, simulation=simulation), case, redactor)
            )
        logs.forget(session_id)


def _conversations(report: Report, dataset: Dataset) -> Iterator[tuple[Case, str, list[Turn], Simulation | None]]:
    """The sessions, with their turns, of unchanged scenarios that were answered to the end and not judged."""
    cases = {(case.id, case.fingerprint): case for case in dataset.cases if case.steps}
    for scenario in report.scenarios:
        case = cases.get((scenario.id, scenario.fingerprint))
        for trial in filter(_is_unjudged, scenario.trials):
            if not case or not _was_played_out(case, trial) or not all(map(_is_intact, trial.turns)):
                continue
            if trial.abandoned_tries:  # the report does not keep what they showed, which may have failed a check
                continue
            starts = [n for n, step in enumerate(case.steps) if step.new_session or not n]
            for session_id, start, end in zip(trial.session_ids, starts, [*starts[1:], None], strict=False):
                yield case, session_id, list(trial.turns[start:end]), trial.simulation


def _was_played_out(case: Case, trial: Trial) -> bool:
    if trial.simulation:
        return trial.simulation.ending is not Ending.STOPPED
    return len(trial.turns) == len(case.steps)


def _is_unjudged(trial: Trial) -> bool:
    missing = any(judgement.status.missing for judgement in trial.judgements)
    return missing and all(judgement.score is None for judgement in trial.judgements)


def _is_intact(turn: Turn) -> bool:
    """Whether the report has left the replies unredacted. A redacted one would no longer fail its check."""
    return turn.seconds is not None and not turn.error and REDACTED not in turn.model_dump_json()
