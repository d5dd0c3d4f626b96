"""An archived run, taken out of the archive so that it can be scored again."""

import tempfile
from collections.abc import Collection, Iterable
from dataclasses import replace
from pathlib import Path

import orjson

from gate.archive import contents
from gate.archive.carried import cannot_be_judged_again
from gate.archive.runs import Archive
from gate.checks.subject import FROM_THE_REPLY
from gate.clients.files import write_file
from gate.model.errors import BadInput, CallFailed, Unmeasurable
from gate.model.layout import REPORT
from gate.model.results import Trial
from gate.suite.cases import Case, Dataset
from gate.suite.load import suites_in
from gate.suite.model import Suite
from gate.traces.ids import origin


class UnpackedRun:
    """An archived run's report and files. Those that a stored run reads from disk go to a temporary folder."""

    def __init__(self, archive: Archive, name: str) -> None:
        try:
            self.entry = archive.find(name)
            manifest = archive.manifest(self.entry)
            self._files = {name: archive.file(manifest, name) for name in manifest.files if name != REPORT}
            self.report = archive.report(self.entry, manifest)
        except CallFailed as error:
            raise Unmeasurable(f"The archive cannot be read: {error}") from None
        if self.report.run.is_traffic:
            raise BadInput(
                f"The run {self.entry.id} scored traffic, whose spans stay in CloudWatch. Use traffic again."
            )
        self.judging = contents.Judging.unpacked(self._files.get(contents.JUDGING, b""), f"The run {self.entry.id}")
        self.traces = self._files.get(contents.TRACES, b"")
        self.scenarios = {scenario.id: scenario for scenario in self.report.scenarios}
        self._temporary = tempfile.TemporaryDirectory()

    def close(self) -> None:
        self._temporary.cleanup()

    def trials_of(self, case: Case) -> tuple[Trial, ...]:
        return self.scenarios[case.id].trials if case.id in self.scenarios else ()

    @property
    def suite_files(self) -> dict[str, bytes]:
        """The suite's own files by their names in the archive, or none if any is missing."""
        return {name: self._files[name] for name in self._suite_paths()}

    def _suite_paths(self) -> dict[str, Path | None]:
        """Where each of the suite's own files lay. The first was archived before the files that it names."""
        run = self.report.run
        first = next((name for name in self._files if name.startswith(contents.SUITE)), None)
        others = contents.other_suite_files(map(Path, run.other_files))
        if not first or others.keys() - self._files.keys():
            return {}
        return {first: Path(run.dataset) if run.dataset else None, **others}

    def suite(self, ignore_keys: Iterable[str]) -> Dataset:
        """The archived suite. Its rubrics and Python checks are read from where they are now."""
        run, dataset = self.report.run, Dataset(Suite())
        if files := [(self._files[name], name, path) for name, path in self._suite_paths().items()]:
            ignored = (*self.judging.ignore_keys, *ignore_keys)
            dataset = contents.with_rubrics(suites_in(files, ignored, archived=True))
        # A stored session that no scenario claimed has no line, and needs no suite.
        written = {s.id for s in self.report.scenarios if s.line or run.source != "stored"}
        if written - {case.id for case in dataset.cases} or (run.dataset and not files):
            raise BadInput(f"The suite of the run {self.entry.id} is not in the archive. Give dataset.")
        return dataset

    def write_traces(self, cases: Collection[Case] | None) -> Path | None:
        """Write the sessions of these scenarios, or all of them, to a file. None if there is no such session.

        The sessions of scenarios that are gone would be scored as scenarios of their own.
        """
        keys = {case.key for case in cases or ()}
        path, count = Path(self._temporary.name, "traces.json"), 0
        with path.open("wb") as file:
            for session_id, line in contents.sessions_in(self.traces):
                made_for = origin(session_id)
                if cases is None or not made_for or made_for.case_key in keys:
                    file.write((b"," if count else b"{") + line[1:-1])
                    count += 1
            file.write(b"}")
        return path if count else None

    def with_artifacts(self, case: Case) -> Case:
        """The scenario with archived copies in place of its artifacts, which have moved on since the run."""
        outside = [name for name, place in case.scenario.artifacts.items() if place != FROM_THE_REPLY]
        if not outside:
            return case
        places = {name: self._write_artifact(case, name, number) for number, name in enumerate(outside)}
        return replace(case, scenario=case.scenario.replace(artifacts=case.scenario.artifacts | places))

    def _write_artifact(self, case: Case, name: str, number: int) -> str:
        trials, stem = self.trials_of(case), Path(self._temporary.name, f"{case.key}-{number}")
        to_judge = [trial for trial in trials if not cannot_be_judged_again(case, trial)]
        if not trials or any(name not in contents.artifacts_of(trial) for trial in to_judge):
            raise BadInput(f"The artifact {name} of {case.id} is not in the archived run. Run the scenario again.")
        for trial in (trial for trial in trials if name in contents.artifacts_of(trial)):
            for session in trial.session_ids or [""]:
                if "/" not in session:
                    write_file(Path(f"{stem}-{session}.json"), orjson.dumps(contents.artifacts_of(trial)[name]))
        return f"{stem}-{'{{session}}' if case.converses else ''}.json"
