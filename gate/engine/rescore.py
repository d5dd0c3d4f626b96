"""The rescore mode: an archived run is scored again, and nothing is asked of the agent."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

from gate.archive import contents
from gate.archive.carried import carried, doubts_about_traces, has_nothing_to_rescore, joined
from gate.archive.runs import Archive
from gate.archive.stores import store_at
from gate.archive.unpacked import UnpackedRun
from gate.clients.bundle import Clients
from gate.engine.live import LiveRun
from gate.engine.measurement import Measurement, Parts
from gate.engine.plan import Mode, Plan
from gate.engine.stored import StoredRun
from gate.engine.suite_run import SuiteRun
from gate.judges.local import lost_gates
from gate.model.errors import BadInput
from gate.model.redaction import REDACTED, Redactor
from gate.model.results import Findings, Judgement, Run, ScenarioResult, unmeasured
from gate.model.text import folded
from gate.report.folder import OutputFolder
from gate.suite.cases import Case
from gate.suite.model import AS_STORED
from gate.suite.select import chosen, in_shard
from gate.traces.ids import origin
from gate.verdict.noise import judge_noise
from gate.verdict.pass_rate import with_pass_rate

_REQUEST = re.compile(r"archive:(.*?)(:fresh)?")


class Rescore(Measurement):
    """A run that scores an archived run's traces and artifacts again."""

    is_about_checkout = False

    def __init__(self, plan: Plan, clients: Clients, redactor: Redactor, folder: OutputFolder, parts: Parts) -> None:
        settings = plan.settings
        request = _REQUEST.fullmatch(settings.traces[0])
        if not request or len(settings.traces) > 1 or not settings.archive:
            raise BadInput("traces: archive:RUN must stand alone, and needs the archive input too.")
        self._past = UnpackedRun(Archive(store_at(settings.archive, clients.aws)), request[1].strip() or "latest")
        self.gate, self._is_fresh, self._settings = self._past.entry.gate, bool(request[2]), settings
        if settings.dataset or settings.prompts:
            dataset, self._suite_files = plan.dataset, contents.suite_files(plan.dataset, settings.prompts)
            with suppress(BadInput):  # it explains the stand-ins for values that the new suite does not forbid
                redactor.forbid(self._past.suite(settings.ignore_keys).cases)
        else:
            dataset, self._suite_files = self._past.suite(settings.ignore_keys), self._past.suite_files
        redactor.forbid(dataset.cases)
        is_partial = self._past.report.run.is_partial
        played = tuple(case for case in dataset.cases if case.id in self._past.scenarios or not is_partial)
        self._dataset = replace(dataset, cases=played)
        replay = self._replay(plan, has_scenarios=bool(dataset.cases))
        # A suite of artifacts alone has no traces, and a live run of it asks nothing.
        scoring = StoredRun if replay.mode is Mode.STORED else LiveRun
        answers = {} if self._is_fresh else self._past.judging.answers
        self._run: SuiteRun = scoring(replay, clients, redactor, folder, parts, answers)
        self.cases = (*dataset.cases, *self._run.cases)

    def measure(self) -> Findings:
        findings = self._run.measure()
        scenarios = sorted(self._with_what_is_carried(findings), key=lambda scenario: scenario.line or 0)
        findings = findings.replace(scenarios=tuple(scenarios))
        return findings.replace(
            run=self._describe(findings),
            judgements=(*findings.judgements, *doubts_about_traces(self._past.report), *self._lost_gates(findings)),
            notes=(*self._notes(findings), *findings.notes),
        )

    def archive_files(self, findings: Findings) -> Mapping[str, bytes]:
        """The new scores' files, beside the very same traces."""
        return self._suite_files | contents.files_of(findings, self._run.judging(), self._past.traces)

    def close(self) -> None:
        self._run.close()
        self._past.close()

    def _replay(self, plan: Plan, *, has_scenarios: bool) -> Plan:
        """The plan that scores the archived traces, by the run's own standards unless others are given."""
        past, given = self._past, plan.settings.model_fields_set
        for case in self._dataset.cases:
            self._refuse_other_prompts(case)
        # A new scenario has no trace, but is scored, so that the report says what it lacks.
        to_score = [c for c in self._dataset.cases if not has_nothing_to_rescore(c, past.scenarios.get(c.id))]
        traces = past.write_traces(to_score if has_scenarios else None)
        # Without traces, a conversation would be held again.
        if not traces and (not to_score or any(case.converses or case.direct for case in to_score)):
            raise BadInput(f"The run {past.entry.id} holds no trace of these scenarios. Run them again.")
        own = {
            "evaluators": past.judging.evaluators,
            "threshold": past.judging.threshold,
            "gate_on": past.report.run.gate_on,
            "ignore_keys": past.judging.ignore_keys,
        }
        settings = plan.settings.replace(
            traces=(str(traces),) if traces else (),
            repeats=past.report.run.repeats,
            **{name: value for name, value in own.items() if name not in given},
        )
        dataset = replace(self._dataset, cases=tuple(map(past.with_artifacts, to_score)))
        return replace(plan, mode=Mode.of(settings), settings=settings, dataset=dataset)

    def _refuse_other_prompts(self, case: Case) -> None:
        played = [trial for trial in self._past.trials_of(case) if any(map(origin, trial.session_ids))]
        for step, turn in (pair for trial in played for pair in zip(case.steps, trial.turns, strict=False)):
            if step.prompt != AS_STORED and REDACTED not in turn.prompt and folded(step.text) != folded(turn.prompt):
                raise BadInput(f"The scenario {case.id} has changed its prompts since the archived run. Run it again.")

    def _with_what_is_carried(self, findings: Findings) -> Iterator[ScenarioResult]:
        scored = {scenario.id: scenario for scenario in findings.scenarios}
        retired = {c.id for c in self._past.report.criteria} - {c.id for c in findings.criteria}
        for case in self._dataset.cases:
            scenario, before = scored.pop(case.id, None), self._past.scenarios.get(case.id)
            if scenario and before:
                scenario = joined(case, scenario, before, retired)
            elif before and has_nothing_to_rescore(case, before) and self._is_chosen(case):
                scenario = case.result(tuple(carried(trial, retired) for trial in before.trials))
            if scenario:
                yield case.result(tuple(with_pass_rate(trial, case, self._dataset.suite) for trial in scenario.trials))
        yield from scored.values()  # sessions that no scenario claims

    def _is_chosen(self, case: Case) -> bool:
        return in_shard(case, self._settings.shard) and case.id in self._chosen_ids

    @cached_property
    def _chosen_ids(self) -> set[str]:
        return {case.id for case in chosen(self._dataset.cases, self._settings.only)} if self._dataset.cases else set()

    def _describe(self, findings: Findings) -> Run:
        """The new run's circumstances, with those of the archived run that its traces bring along."""
        run, past = findings.run, self._past.report.run
        has_only_its_scenarios = len(self._dataset.cases) >= len(findings.scenarios)
        return run.replace(
            **past.model_dump(include={"commit", "agent", "agent_version", "overrides", "expects_tools"}),
            exam=self._dataset.fingerprint if has_only_its_scenarios else run.exam,
            branch=None,
            shard=run.shard or past.shard,
            only=run.only or past.only,
            left_out=run.left_out + past.left_out,
        )

    def _lost_gates(self, findings: Findings) -> Iterator[Judgement]:
        """An error if the local judge gated the archived run and not this one, unless other standards are given."""
        has_new_standards = self._settings.evaluators or self._settings.dataset or self._settings.prompts
        if not has_new_standards and (cause := lost_gates(self._past.report.run, findings.run)):
            yield unmeasured("model", cause)

    def _notes(self, findings: Findings) -> Iterator[str]:
        answers = self._run.answers
        reused = len(answers.given.keys() & answers.earlier.keys())
        yield f"This is the run {self._past.entry.id}, scored again. Judges' answers reused: {reused}."
        if self._is_fresh:
            yield from judge_noise(self._past.report, findings)
