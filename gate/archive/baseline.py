"""Finding the run to compare with. A first run has none; one that cannot be read is never taken for none."""

from pathlib import Path
from typing import NamedTuple

from gate.archive.runs import Archive, ArchivedRun, Manifest
from gate.model.errors import BadInput
from gate.model.layout import REPORT, last_report
from gate.model.results import Findings, Report, read_report
from gate.report.redacted import without_text


class Baseline(NamedTuple):
    findings: Findings  # without conversation text, which would only take up memory
    name: str


def unfit(report: Report) -> str | None:
    """Why a run can be nobody's baseline."""
    if any(judgement.status.missing and not judgement.advisory for judgement in report.judgements):
        return "its run was cut short"
    if any(trial.skipped for scenario in report.scenarios for trial in scenario.trials):
        return "its run stopped early"
    if not any(scenario.passed or scenario.failed for scenario in report.scenarios) and not any(
        evaluator.scored for evaluator in report.evaluators
    ):
        return "it measured nothing"
    if thin := [evaluator.id for evaluator in report.evaluators if evaluator.scored * 2 < evaluator.due]:
        return f"most scores of {thin[0]} are missing"
    return None


def from_file(name: str, shard: tuple[int, int] | None, only: str | None) -> Baseline | None:
    """`shard` and `only` are this run's own."""
    path = last_report(Path(name) / REPORT if Path(name).is_dir() else Path(name))
    try:
        path.lstat()
    except FileNotFoundError:
        if path.suffix.lower() == ".json" and "://" not in name:
            return None
        raise BadInput(f"baseline: {name} should be the path of a report.json, or the word archive.") from None
    except OSError:
        pass  # reading it says why
    report = read_report(path)
    run = report.run
    if run.is_partial and (run.shard, run.only) != (shard, only):
        part = f"shard {run.shard[0]}/{run.shard[1]}" if run.shard else "a filtered run"
        raise BadInput(f"baseline: {path} is the report of {part}. Give one of the whole suite.")
    if problem := unfit(report):
        raise BadInput(f"baseline: {path} cannot be compared with, since {problem}. Give the report of another run.")
    return Baseline(without_text(report), run.commit[:7] if run.commit else str(path))


def from_archive(archive: Archive, entry: ArchivedRun, manifest: Manifest) -> Baseline:
    return Baseline(without_text(archive.report(entry, manifest)), manifest.commit[:7] if manifest.commit else entry.id)
