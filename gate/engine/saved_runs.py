"""What the runs that saved some traces know about them, beyond what the traces show."""

from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from gate.archive.carried import doubts_about_traces, with_unseen_failures
from gate.clients.files import files_at
from gate.model.errors import BadInput
from gate.model.layout import REPORT, TRACES, last_report
from gate.model.results import Findings, Report, ScenarioResult, read_report
from gate.sources.files import SUFFIXES
from gate.suite.cases import Case
from gate.traces.ids import origin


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

    def added_to(self, findings: Findings, cases: Iterable[Case]) -> Findings:
        """The findings, with what an abandoned try leaked or called, and any doubt about the version under test."""
        by_id, scenarios = {case.id: case for case in cases}, findings.scenarios
        for report in self._reports:
            before = {scenario.id: scenario for scenario in report.scenarios}
            scenarios = tuple(_joined(by_id[s.id], s, before[s.id]) if s.id in before else s for s in scenarios)
        doubts = dict.fromkeys(doubt for report in self._reports for doubt in doubts_about_traces(report))
        return findings.replace(scenarios=scenarios, judgements=(*findings.judgements, *doubts))


def _joined(case: Case, scored: ScenarioResult, before: ScenarioResult) -> ScenarioResult:
    old = {trial.session_ids: trial for trial in before.trials if trial.session_ids}
    unchanged = before.fingerprint == case.fingerprint
    trials = (
        with_unseen_failures(case, trial, old[trial.session_ids], unchanged) if trial.session_ids in old else trial
        for trial in scored.trials
    )
    return scored.replace(trials=tuple(trials))
