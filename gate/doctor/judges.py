"""Whether the evaluators and rubrics exist, and could give a verdict."""

from contextlib import suppress
from dataclasses import dataclass, field

from gate.clients.aws import CONTROL
from gate.clients.bundle import Clients
from gate.clients.models import model_in
from gate.doctor.diagnosis import Diagnoses, Diagnosis, DiagnosisState, failed, guarded
from gate.doctor.needs import Needs
from gate.engine.plan import Mode
from gate.engine.traffic.online import Online
from gate.judges.cache import AnswerCache
from gate.judges.catalogue import assemble
from gate.judges.evaluator import Evaluator
from gate.judges.evidence.rubric_judge import RubricJudge
from gate.judges.local import RECORD, is_wanted
from gate.judges.local.admission import ADMIT, roles
from gate.judges.local.judge import statements_of
from gate.model.budget import Budget
from gate.model.errors import BadInput, GateError, NotFound


class Judges:
    """The checks of online configs, evaluators, rubrics and the local judge."""

    def __init__(self, needs: Needs) -> None:
        self._needs = needs
        self.evaluators: tuple[Evaluator, ...] | None = None  # set once every one of them is known

    def findings(self) -> Diagnoses:
        yield from guarded("online", self._online())
        yield from guarded("evaluators", self._panel())
        yield from guarded("rubrics", self._rubrics())
        yield from guarded("local judge", self._local_judge())

    def _local_judge(self) -> Diagnoses:
        """Read the admission record as a run does, for the claims that the suite makes."""
        plan, cases = self._needs.plan, self._needs.dataset.cases
        if plan.mode in (Mode.BATCH, Mode.ONLINE) or not is_wanted(plan.settings, plan.config.folder, cases):
            return
        used = {statement.claim for case in cases for statement in statements_of(case)}
        found = roles(plan.config.folder / RECORD, model_in(plan.settings))
        for claim in sorted(used):
            role, subject = found[claim], f"the judge of {claim}"
            if role.problem:
                yield Diagnosis(DiagnosisState.PROBLEM, subject, role.problem)
            elif role.gates:
                yield Diagnosis(DiagnosisState.OK, subject, "is admitted")
            else:
                yield Diagnosis(DiagnosisState.NOTE, subject, f"It is advisory, and gates nothing. {ADMIT}")

    def _online(self) -> Diagnoses:
        if self._needs.plan.mode is not Mode.ONLINE:
            return
        configs = self._needs.learnt.online = {
            name: {} for name in Online(self._needs.plan, self._needs.clients).configs
        }
        for name in configs:
            try:
                configs[name] = self._needs.clients.aws.call(
                    CONTROL, "get_online_evaluation_config", onlineEvaluationConfigId=name
                )
            except NotFound:
                raise BadInput(f"There is no online evaluation {name} in this region. Check its id.") from None
            status = configs[name].get("executionStatus")
            yield Diagnosis(
                DiagnosisState.OK if status == "ENABLED" else DiagnosisState.PROBLEM, name, f"It is {status}."
            )

    def _panel(self) -> Diagnoses:
        """Check one evaluator at a time, so that a bad one hides no other."""
        needs, aws = self._needs, self._needs.clients.aws
        for name in needs.evaluators:
            with suppress(GateError):
                if not name.startswith("Builtin."):
                    needs.learnt.evaluators[name] = aws.call(CONTROL, "get_evaluator", evaluatorId=name)
        found: list[Evaluator] = []
        all_known = True
        for entry in needs.settings.evaluators or needs.evaluators if needs.evaluators else ():
            try:
                managed = assemble([entry], needs.settings.threshold, aws).managed
            except GateError as error:
                all_known = False
                yield failed(entry, error)
                continue
            found += managed
            yield from (
                Diagnosis(DiagnosisState.OK, e.id, f"judges each {e.level.lower().replace('_', ' ')}") for e in managed
            )
        self.evaluators = tuple(found) if all_known else None

    def _rubrics(self) -> Diagnoses:
        """Read the sources and the admission records as a run does, without asking a judge."""
        needs, console = self._needs, _Warnings()
        if not needs.rubrics:
            return
        # A failure here cancels its clients, so it gets its own.
        with Clients(needs.settings.region, outputs=needs.plan.outputs, console=console) as clients:
            RubricJudge(clients, needs.dataset, Budget(), AnswerCache(), is_live=needs.is_live).prepare(
                needs.evaluators
            )
        yield from (Diagnosis(DiagnosisState.PROBLEM, "rubrics", warning) for warning in console.warnings)
        yield from (Diagnosis(DiagnosisState.OK, name, "its sources can be read") for name in needs.rubrics)


@dataclass
class _Warnings:
    """A console that keeps warnings in a list."""

    warnings: list[str] = field(default_factory=list)

    def warn(self, message: str) -> None:
        self.warnings.append(message)

    def info(self, message: str) -> None: ...

    def progress(self, done: int, total: int) -> None: ...
