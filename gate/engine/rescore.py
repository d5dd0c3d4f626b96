"""Scoring an archived run again. Nothing is asked of the agent."""

import gzip
import io
import re
import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import cycle
from pathlib import Path

import orjson

from gate.archive import contents
from gate.archive.runs import REPORT, Archive
from gate.archive.stores import store_at
from gate.checks.subject import FROM_THE_REPLY
from gate.clients.bundle import Clients
from gate.clients.files import write_file
from gate.engine.live import LiveRun
from gate.engine.measurement import Measurement, Parts
from gate.engine.plan import Mode, Plan
from gate.engine.stored import StoredRun
from gate.engine.suite_run import SuiteRun
from gate.model.errors import BadInput, CallFailed, Unmeasurable
from gate.model.redaction import REDACTED, Redactor
from gate.model.results import Findings, Judgement, Kind, ScenarioResult, Status, Trial, unmeasured
from gate.model.text import folded
from gate.report.folder import OutputFolder
from gate.suite.appending import suite_in
from gate.suite.cases import Case, Dataset
from gate.suite.model import AS_STORED, Suite
from gate.suite.select import in_shard
from gate.traces.ids import origin
from gate.verdict.noise import judge_noise

_REQUEST = re.compile(r"archive:(.*?)(:fresh)?")
_ABOUT_LEAKS = ("not_contains", "not_matches")


class Rescore(Measurement):
    """A run that scores an archived run's traces and artifacts again."""

    is_about_checkout = False

    def __init__(self, plan: Plan, clients: Clients, redactor: Redactor, folder: OutputFolder, parts: Parts) -> None:
        settings = plan.settings
        request = _REQUEST.fullmatch(settings.traces[0])
        if not request or len(settings.traces) > 1 or not settings.archive:
            raise BadInput("traces: archive:RUN must stand alone, and needs the archive input too.")
        self._temporary = tempfile.TemporaryDirectory()  # for the files that are taken out of the archive
        self._scratch, self._fresh = Path(self._temporary.name), bool(request[2])
        archive = Archive(store_at(settings.archive, clients.aws))
        try:
            entry = archive.find(request[1].strip() or "latest")
            manifest = archive.manifest(entry)
            self._files = {name: archive.file(manifest, name) for name in manifest.files if name != REPORT}
            self._past = archive.report(entry, manifest)
        except CallFailed as error:
            raise Unmeasurable(f"The archive cannot be read: {error}") from None
        if self._past.run.is_traffic:
            raise BadInput(f"The run {entry.id} scored traffic, whose spans stay in CloudWatch. Use traffic again.")
        self._before = {scenario.id: scenario for scenario in self._past.scenarios}
        self._dataset = Dataset(Suite())
        self.gate = entry.shelf.rpartition("/")[2]
        if settings.dataset or settings.prompts:
            dataset, self._suite_files = plan.dataset, contents.suite_files(plan.dataset, settings.prompts)
        else:
            dataset, self._suite_files = self._archived_suite()
        judging = contents.Judging.unpacked(self._files.get(contents.JUDGING, b""), f"The run {entry.id}")
        restored, answers = self._restored(plan, dataset, judging), {} if self._fresh else judging.answers
        # A suite of artifacts alone has no traces, and a live run of it asks nothing.
        scoring = StoredRun if restored.mode is Mode.STORED else LiveRun
        self._run: SuiteRun = scoring(restored, clients, redactor, folder, parts, answers)
        self.cases = (*dataset.cases, *self._run.cases)

    def measure(self) -> Findings:
        return self._completed(self._run.measure())

    def archive_files(self, findings: Findings) -> Mapping[str, bytes]:
        """The new scores' files, beside the very same traces."""
        traces = self._files.get(contents.TRACES, b"")
        return self._suite_files | contents.files_of(findings, self._run.judging(), traces)

    def close(self) -> None:
        self._run.close()
        self._temporary.cleanup()

    def _archived_suite(self) -> tuple[Dataset, dict[str, bytes]]:
        """The archived suite and its files. Its rubrics and Python checks are read from where they are now."""
        files = {name: content for name, content in self._files.items() if name.startswith(contents.SUITE)}
        path = self._past.run.dataset
        if not files and (path or self._past.run.source != "stored"):
            raise BadInput(f"The run {self._past.archived_as} was archived without its suite. Give dataset.")
        if not files:
            return Dataset(Suite()), {}
        name, content = next(iter(files.items()))
        dataset = contents.with_rubrics(suite_in(content, name, Path(path) if path else None))
        return dataset, {name: content}

    def _restored(self, plan: Plan, dataset: Dataset, judging: contents.Judging) -> Plan:
        """The plan that scores the archived traces and artifacts, by the run's evaluators unless others are given."""
        past = self._past
        inputs = {"evaluators": judging.evaluators, "threshold": judging.threshold}
        unset = {name: value for name, value in inputs.items() if name not in plan.settings.model_fields_set}
        cases = [case for case in dataset.cases if case.id in self._before or not past.run.is_partial]
        self._dataset = replace(dataset, cases=tuple(cases))
        for case in cases:
            self._check_prompts(case)
        to_score = [self._with_artifacts(case) for case in cases if self._can_be_rescored(case)]
        traces = self._unpack_traces({case.key for case in to_score}, everything=not dataset.cases)
        # Without traces, a conversation would be held anew.
        if not traces and (not to_score or any(case.converses or case.direct for case in to_score)):
            raise BadInput(f"The run {past.archived_as} holds no trace of these scenarios. Run them anew.")
        settings = plan.settings.replace(traces=traces, repeats=past.run.repeats, **unset)
        return replace(plan, mode=Mode.of(settings), settings=settings, dataset=replace(dataset, cases=tuple(to_score)))

    def _can_be_rescored(self, case: Case) -> bool:
        """A new scenario has none either, but is scored, so that the report says what it lacks."""
        before = self._before.get(case.id)
        unchanged = before and before.fingerprint == case.fingerprint
        return not (before and unchanged and (case.direct or all(_stands(case, trial) for trial in before.trials)))

    def _check_prompts(self, case: Case) -> None:
        trials = self._before[case.id].trials if case.id in self._before else ()
        played = [trial for trial in trials if any(map(origin, trial.session_ids))]
        for step, turn in (pair for trial in played for pair in zip(case.steps, trial.turns, strict=False)):
            if step.prompt != AS_STORED and REDACTED not in turn.prompt and folded(step.text) != folded(turn.prompt):
                raise BadInput(f"The scenario {case.id} asks something else than in the archived run. Run it anew.")

    def _with_artifacts(self, case: Case) -> Case:
        """Files and objects have moved on since the run, so their archived copies stand in."""
        if not (outside := [name for name, place in case.scenario.artifacts.items() if place != FROM_THE_REPLY]):
            return case
        trials = self._before[case.id].trials if case.id in self._before else ()
        places = {}
        for number, name in enumerate(outside):
            stem = self._scratch / f"{case.key}-{number}"
            if not trials or any(name not in contents.artifacts_of(t) for t in trials if not _stands(case, t)):
                raise BadInput(f"The artifact {name} of {case.id} is not in the archived run. Run the scenario anew.")
            for trial in (trial for trial in trials if name in contents.artifacts_of(trial)):
                for session in trial.session_ids or [""]:
                    if "/" not in session:
                        write_file(Path(f"{stem}-{session}.json"), orjson.dumps(contents.artifacts_of(trial)[name]))
            places[name] = f"{stem}-{'{{session}}' if case.converses else ''}.json"
        return replace(case, scenario=case.scenario.replace(artifacts=case.scenario.artifacts | places))

    def _unpack_traces(self, keys: set[str], *, everything: bool) -> tuple[str, ...]:
        """Without the sessions of scenarios that are gone, which would be scored as scenarios of their own."""
        path, count = self._scratch / "traces.json", 0
        with gzip.open(io.BytesIO(self._files.get(contents.TRACES, b""))) as lines, path.open("wb") as file:
            for line in lines:
                made = origin(line[2:].partition(b'"')[0].decode())
                if everything or not made or made.case_key in keys:
                    file.write((b"," if count else b"{") + line.strip()[1:-1])
                    count += 1
            file.write(b"}")
        return (str(path),) if count else ()

    def _completed(self, findings: Findings) -> Findings:
        """With what no trace shows: direct calls, rejections, crashes, and leaks that were redacted."""
        past, scored = self._past, {scenario.id: scenario for scenario in findings.scenarios}
        retired = {criterion.id for criterion in past.criteria} - {criterion.id for criterion in findings.criteria}
        for case in self._dataset.cases:
            if case.id in scored:
                scored[case.id] = self._joined(case, scored[case.id].replace(fingerprint=case.fingerprint), retired)
            elif not self._can_be_rescored(case) and in_shard(case, findings.run.shard) and not findings.run.only:
                scored[case.id] = case.result(tuple(_without(retired, t) for t in self._before[case.id].trials))
        findings = findings.replace(scenarios=tuple(sorted(scored.values(), key=lambda scenario: scenario.line or 0)))
        run = findings.run.replace(
            **past.run.model_dump(include={"commit", "agent", "agent_version", "expects_tools"}),
            exam=self._dataset.fingerprint if len(self._dataset.cases) >= len(scored) else findings.run.exam,
            branch=None,
            shard=findings.run.shard or past.run.shard,
            only=findings.run.only or past.run.only,
        )
        # What kept that run from a verdict, such as a deployment in the middle of it, holds for its traces too.
        doubts = tuple(judgement for judgement in past.judgements if judgement.evaluator in ("version", "shards"))
        return findings.replace(
            run=run, judgements=findings.judgements + doubts, notes=(*self._notes(findings), *findings.notes)
        )

    def _notes(self, findings: Findings) -> Iterator[str]:
        answers = self._run.answers
        reused = len(answers.given.keys() & answers.earlier.keys())
        yield f"This is the run {self._past.archived_as}, scored again. Judges' answers reused: {reused}."
        yield from judge_noise(self._past, findings) if self._fresh else ()

    def _joined(self, case: Case, scenario: ScenarioResult, retired: set[str]) -> ScenarioResult:
        if not (before := self._before.get(scenario.id)):
            return scenario
        unchanged = before.fingerprint == scenario.fingerprint
        if not case.converses:
            pairs = zip(scenario.trials, cycle(before.trials))
            return scenario.replace(trials=tuple(_with_leaks(new, old, unchanged=unchanged) for new, old in pairs))
        traced = {trial.session_ids: trial for trial in scenario.trials if trial.session_ids}
        trials = []
        for old in before.trials:
            new = traced.get(old.session_ids)
            if new and not _stands(case, old):
                trials.append(_with_leaks(new.replace(repeat=old.repeat), old, unchanged=unchanged))
            elif unchanged and (_stands(case, old) or _fell_short(old)):
                trials.append(_without(retired, old))
            else:
                return scenario  # which says that a session is lacking
        return scenario.replace(trials=tuple(trials))


def _stands(case: Case, trial: Trial) -> bool:
    """It was turned away, or fell short for want of an artifact, so there is nothing to judge again."""
    lacks_artifacts = case.scenario.artifacts.keys() - contents.artifacts_of(trial).keys()
    return any(turn.rejected for turn in trial.turns) or bool(lacks_artifacts and _fell_short(trial))


def _fell_short(trial: Trial) -> bool:
    """On something that holds whichever judges are chosen."""
    return any(j.status is Status.FAIL or j.status.missing for j in trial.judgements if j.kind is not Kind.QUALITY)


def _without(retired: set[str], trial: Trial) -> Trial:
    return trial.replace(
        judgements=tuple(j.replace(tokens=None) for j in trial.judgements if j.evaluator not in retired)
    )


def _with_leaks(new: Trial, old: Trial, *, unchanged: bool) -> Trial:
    """Redaction may have taken out the very text that failed a check, and that must not make it pass."""

    def leaks(trial: Trial, status: Status) -> dict[object, Judgement]:
        found = (j for j in trial.judgements if j.label in _ABOUT_LEAKS and j.status is status)
        return {(j.evaluator, j.turn, j.target): j for j in found}

    passed, failed = leaks(new, Status.PASS), leaks(new, Status.FAIL)
    lost = [j for place, j in leaks(old, Status.FAIL).items() if place in passed and place not in failed]
    if lost and not unchanged:
        cause = "The text that failed this check is redacted in the archive. Run the scenario anew."
        lost = [unmeasured(j.evaluator, cause, j.kind) for j in lost if REDACTED in new.model_dump_json()]
    return new.replace(judgements=(*new.judgements, *lost))
