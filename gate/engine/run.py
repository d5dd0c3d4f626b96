"""The one path from a plan to a report, whatever the mode."""

import traceback
from contextlib import closing

from gate.archive.history import History
from gate.clients.bundle import Clients
from gate.engine.measurement import Measurement, Parts
from gate.engine.plan import Mode, Plan
from gate.model.errors import BadInput, GateError
from gate.model.redaction import Redactor
from gate.model.results import Findings, Report, unmeasured
from gate.report.folder import OutputFolder
from gate.report.redacted import redacted
from gate.report.scenario_changes import with_scenario_changes
from gate.verdict.conclude import conclude


def run(plan: Plan, clients: Clients, redactor: Redactor, folder: OutputFolder, parts: Parts) -> Report:
    """Carry out a plan. Whatever goes wrong, short of bad input, ends in a report that says so."""
    try:
        return _run(plan.with_managed_dataset(clients).with_secret(clients), clients, redactor, folder, parts)
    except BadInput:
        raise
    except GateError as error:
        problem = unmeasured("run", error.cause, detail=error.detail)
    except Exception as error:
        place = traceback.extract_tb(error.__traceback__)[-1]
        where = f"{type(error).__name__} in {place.name}, line {place.lineno}"
        problem = unmeasured("run", f"The gate itself failed: {where}. Please report it.")
    _set_aside_earlier_run(plan, folder)  # or its traces would be taken for this run's
    return conclude(redacted(Findings(run=plan.describe_run(), judgements=(problem,)), redactor))


def _run(plan: Plan, clients: Clients, redactor: Redactor, folder: OutputFolder, parts: Parts) -> Report:
    redactor.forbid(plan.dataset.cases)
    if plan.mode is Mode.STORED and plan.settings.runtime_arn:
        from gate.engine.recovery import complete_cancelled_runs

        complete_cancelled_runs(plan, clients, redactor)
    with closing(measurement_for(plan, clients, redactor, folder, parts)) as measurement:
        redactor.forbid(measurement.cases)
        history = history_for(plan, measurement, clients)
        history.claim()
        # Only now, since the inputs may name the last run's files, and bad input must not cost its traces.
        _set_aside_earlier_run(plan, folder)
        found = measurement.measure()
        findings = redacted(found.replace(notes=tuple(dict.fromkeys(plan.notes + found.notes))), redactor)
        history.baseline = measurement.baseline or history.baseline
        report = history.conclude(findings, lambda: measurement.archive_files(findings))
        if baseline := history.baseline:
            return with_scenario_changes(report, baseline.findings, baseline.with_text, redactor)
        return report


def _set_aside_earlier_run(plan: Plan, folder: OutputFolder) -> None:
    folder.set_aside_earlier_run(still_needed=(*plan.settings.traces, *plan.settings.merge))


def measurement_for(
    plan: Plan, clients: Clients, redactor: Redactor, folder: OutputFolder, parts: Parts
) -> Measurement:
    """The measurement of the plan's mode. Each is imported only when it is used, to keep start-up short."""
    match plan.mode:
        case Mode.LIVE:
            from gate.engine.live import LiveRun

            return LiveRun(plan, clients, redactor, folder, parts)
        case Mode.STORED:
            from gate.engine.stored import StoredRun

            return StoredRun(plan, clients, redactor, folder, parts)
        case Mode.RESCORE:
            from gate.engine.rescore import Rescore

            return Rescore(plan, clients, redactor, folder, parts)
        case Mode.MERGE:
            from gate.engine.merge import Merge

            return Merge(plan)
        case Mode.BATCH:
            from gate.engine.traffic.batch import Batch

            return Batch(plan, clients)
        case Mode.ONLINE:
            from gate.engine.traffic.online import Online

            return Online(plan, clients)


def history_for(plan: Plan, measurement: Measurement, clients: Clients) -> History:
    """Read the baseline and the archive's earlier runs."""
    return History(plan.settings, plan.checkout, clients, measurement.gate, is_own=measurement.is_about_checkout)
