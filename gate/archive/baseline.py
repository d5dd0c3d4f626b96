"""The run to compare with. A first run has none, and one that cannot be read is never taken for none."""

from pathlib import Path
from typing import NamedTuple

from gate.config.settings import Settings
from gate.model.errors import BadInput
from gate.model.layout import PREVIOUS, REPORT, last_report
from gate.model.results import Findings, KeptBaseline, Report, ScenarioResult, read_report
from gate.verdict.pairing import for_comparison, pairs_of


class Baseline(NamedTuple):
    """An earlier run's findings, and what reports call that run."""

    findings: Findings
    name: str
    with_text: tuple[ScenarioResult, ...] = ()  # its scenarios whose conversations are known, for the HTML report

    @classmethod
    def of(cls, report: Report, name: str, *, is_rerun: bool) -> "Baseline":
        """The report as a baseline. A rerun gets the one that the report kept, or a regression would pass next time."""
        if is_rerun and report.kept_baseline:
            shown = report.scenario_changes.before.values() if report.scenario_changes else ()
            return cls(report.kept_baseline.findings, report.kept_baseline.name, tuple(shown))
        return cls(report, report.run.commit[:7] if report.run.commit else name, report.scenarios)

    def kept_by(self, report: Report) -> KeptBaseline | None:
        """This baseline, for a report to carry on if it regressed or cannot be a baseline itself."""
        regressed = report.comparison and report.comparison.judgements
        if report.run.shard or not (regressed or report.run.is_partial or why_unfit(report)):
            return None
        return KeptBaseline(name=self.name, findings=for_comparison(self.findings))

    def likeness_to(self, findings: Findings) -> int:
        """How many scenarios the two runs share, or 0 if that is too few for them to be of the same suite."""
        shared = sum(pair.is_judged_alike for pair in pairs_of(self.findings, findings))
        return shared if shared * 2 > min(len(self.findings.scenarios), len(findings.scenarios)) else 0


def why_unfit(report: Report) -> str | None:
    """Why a run can be nobody's baseline, if that is so."""
    if any(judgement.status.missing and not judgement.advisory for judgement in report.judgements):
        return "its run was cut short"
    if any(trial.skipped for scenario in report.scenarios for trial in scenario.trials):
        return "its run stopped early"
    decided = any(scenario.passed or scenario.failed for scenario in report.scenarios)
    if not decided and not any(evaluator.scored for evaluator in report.evaluators):
        return "it measured nothing"
    if thin := [evaluator.id for evaluator in report.evaluators if evaluator.scored * 2 < evaluator.due]:
        return f"most scores of {thin[0]} are missing"
    return None


def baseline_in_file(name: str, settings: Settings, commit: str | None) -> Baseline | None:
    """The baseline in a report.json, or None if there is no such file yet. `commit` is this run's."""
    path = last_report(Path(name) / REPORT if Path(name).is_dir() else Path(name))
    try:
        path.lstat()
    except FileNotFoundError:
        if path.suffix.lower() == ".json" and "://" not in name:
            return None
        raise BadInput(f"baseline: {name} should be the path of a report.json, or the word archive.") from None
    except OSError:
        pass  # reading it says why
    report, output = read_report(path), settings.output_dir.resolve()
    is_overwritten = path.name == REPORT and path.resolve().parent in (output, output / PREVIOUS)
    is_rerun = is_overwritten or (commit is not None and commit == report.run.commit)
    if not (is_rerun and report.kept_baseline):
        _refuse_if_unfit(report, path, settings)
    return Baseline.of(report, str(path), is_rerun=is_rerun)


def _refuse_if_unfit(report: Report, path: Path, settings: Settings) -> None:
    run = report.run
    if run.is_partial and (run.shard, run.only) != (settings.shard, ", ".join(settings.only) or None):
        part = f"shard {run.shard[0]}/{run.shard[1]}" if run.shard else "a filtered run"
        raise BadInput(f"baseline: {path} is the report of {part}. Give one of the whole suite.")
    if problem := why_unfit(report):
        raise BadInput(f"baseline: {path} cannot be compared with, since {problem}. Give the report of another run.")
