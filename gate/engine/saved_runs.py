"""What the runs that saved some traces know about them, beyond what the traces show."""

from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from gate.archive.carried import LOST_TRACES, doubts_about_traces, with_unseen_failures
from gate.clients.files import files_at
from gate.model.errors import BadInput, listing
from gate.model.layout import REPORT, TRACES, last_report
from gate.model.results import (
    Findings,
    Judgement,
    Kind,
    Report,
    ScenarioResult,
    Status,
    Trial,
    Verdict,
    read_report,
    unmeasured,
)
from gate.sources.files import SUFFIXES
from gate.suite.cases import Case, Dataset
from gate.suite.model import Suite
from gate.traces.ids import origin
from gate.verdict.pass_rate import with_pass_rate


class SavedRuns:
    """The runs whose output folders `traces` names. Scoring their traces again must not lose what they found."""

    def __init__(self, patterns: Sequence[str], session_ids: Iterable[str]) -> None:
        self._session_ids = set(session_ids)
        folders = {path.parent.parent for path in files_at(patterns, "traces", SUFFIXES) if path.parent.name == TRACES}
        self._reports: list[Report] = []
        for folder in sorted(folders):
            self._read_report_in(folder)

    def _read_report_in(self, folder: Path) -> None:
        with suppress(BadInput):  # a run that was killed wrote none
            report = read_report(last_report(folder / REPORT))
            trials = (trial for scenario in report.scenarios for trial in scenario.trials)
            if any(self._session_ids.intersection(trial.session_ids) for trial in trials):
                self._reports.append(report)

    @property
    def repeats(self) -> int:
        """How often each scenario was to be run. A trial that crashed or never ended has left no session to score."""
        origins = filter(None, map(origin, self._session_ids))
        trials = Counter((made.run, made.case_key) for made in origins if not made.part)
        return max([1, *trials.values(), *(report.run.repeats for report in self._reports)])

    def added_to(self, findings: Findings, dataset: Dataset) -> Findings:
        """The findings, with the failures that no trace shows, and any doubt about the version under test.

        `dataset` holds the scenarios that were given, and none for the sessions that they do not claim.
        """
        cases, scenarios = {case.id: case for case in dataset.cases}, list(findings.scenarios)
        doubts = [doubt for report in self._reports for doubt in doubts_about_traces(report)]
        for report in self._reports:
            before = {scenario.id: scenario for scenario in report.scenarios}
            for position, scenario in enumerate(scenarios):
                if scenario.id in cases and scenario.id in before:
                    scenarios[position] = self._joined(cases[scenario.id], scenario, before[scenario.id], dataset.suite)
            if not cases and (lost := [s.id for s in report.scenarios if any(map(self._is_lost, s.trials))]):
                cause = f"The run that saved these traces has none for {listing(lost)}. Give its dataset too."
                doubts.append(unmeasured(LOST_TRACES, cause))
        if skipped := self._still_skipped(scenarios):
            cause = f"The run that saved these traces stopped early, and skipped {listing(skipped)}. Run it in full."
            doubts.append(unmeasured(LOST_TRACES, cause))
        return findings.replace(scenarios=tuple(scenarios), judgements=(*findings.judgements, *dict.fromkeys(doubts)))

    def _still_skipped(self, scenarios: Iterable[ScenarioResult]) -> list[str]:
        """The scenarios that a stopped run skipped, and that no other trace makes up for."""
        skipped = {s.id for report in self._reports for s in report.scenarios if any(t.skipped for t in s.trials)}
        return [s.id for s in scenarios if s.id in skipped and not all(trial.session_ids for trial in s.trials)]

    def _is_lost(self, trial: Trial) -> bool:
        """Whether a trial did not pass, and left no session that could show why."""
        fell_short = any(judgement.status.verdict is not Verdict.PASS for judgement in trial.judgements)
        return fell_short and self._session_ids.isdisjoint(trial.session_ids)

    def _joined(self, case: Case, scored: ScenarioResult, before: ScenarioResult, suite: Suite) -> ScenarioResult:
        unchanged = before.fingerprint == case.fingerprint
        traced = {trial.session_ids: trial for trial in before.trials}
        lost = [trial for trial in before.trials if unchanged and self._is_lost(trial) and _failures_of(trial)]
        trials = []
        for trial in scored.trials:
            if trial.session_ids and trial.session_ids in traced:
                trial = with_unseen_failures(case, trial, traced[trial.session_ids], unchanged)
            elif case.converses and not trial.session_ids and lost:
                trial = trial.replace(judgements=(*_failures_of(lost.pop()), *trial.judgements))
            trials.append(with_pass_rate(trial, case, suite))
        return scored.replace(trials=tuple(trials))


def _failures_of(trial: Trial) -> list[Judgement]:
    """What a trial failed on, whichever judges are chosen."""
    return [j for j in trial.judgements if j.status is Status.FAIL and j.kind is not Kind.QUALITY]
