"""A suite's rubrics, applied to each trial: code first, then only what an admitted or advisory judge is asked."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future

from gate.checks.outcomes import NothingAtPointer, Undetermined
from gate.checks.run import run_check
from gate.checks.subject import TrialSubject
from gate.clients.bundle import Clients
from gate.judges.admission.record import ADMISSION, admission_problems, rubric_fingerprint
from gate.judges.cache import AnswerCache
from gate.judges.evidence.guardrail import signal
from gate.judges.evidence.judge import ModelJudge, judge_fingerprint
from gate.judges.evidence.question import items_of, question_about
from gate.judges.evidence.rubric import Assertion, RubricFile, load_rubrics
from gate.judges.evidence.subjects import SubjectBuilder, incompleteness, was_rightly_rejected
from gate.model.budget import Budget
from gate.model.errors import BadInput, listing
from gate.model.results import Judgement, Kind, Status, unmeasured
from gate.model.values import Json, fingerprint
from gate.suite.cases import Case, Dataset
from gate.suite.observation import Observation, PlannedTrial

CODE_FIRST = "The judge was not asked, since a code check failed."
Pending = Judgement | Future[Judgement]


class RubricJudge:
    """The judge of a suite's rubrics."""

    def __init__(
        self, clients: Clients, dataset: Dataset, budget: Budget, answers: AnswerCache, *, is_live: bool
    ) -> None:
        """Load the rubrics and their admission records. Bad input is raised here, before any request."""
        self._clients, self._answers, self._files = clients, answers, load_rubrics(dataset)
        files = list({file.path.resolve(): file for file in self._files.values()}.values())
        self._subjects = SubjectBuilder(clients, dataset, files, is_live=is_live)
        self._problems = {file.path: admission_problems(file) for file in files}
        self._judges: dict[str, ModelJudge] = {}  # by assertion; rubrics that name one model share its pace
        self._most_characters: dict[str, int] = {}
        shared: dict[str, ModelJudge] = {}
        for file in files:
            for assertion in file.rubric.assertions:
                if (model := file.rubric.judge) and assertion.id not in self._problems[file.path]:
                    self._most_characters[assertion.id] = model.max_input_characters
                    self._judges[assertion.id] = shared.setdefault(
                        fingerprint(model), ModelJudge(model.settings, clients, budget, answers, model.concurrency)
                    )
        self._distinct = files
        self._signals = clients.pool(16, "guardrail")

    def prepare(self, evaluators: Sequence[str]) -> None:
        assertions = [assertion for file in self._distinct for assertion in file.rubric.assertions]
        if clash := {assertion.id for assertion in assertions} & set(evaluators):  # it would be averaged
            raise BadInput(f"The assertion {clash.pop()} is named like an evaluator. Give it another id.")
        self._subjects.prepare()
        for judge in set(self._judges.values()):
            judge.prepare()
        for assertion in assertions:
            asked = self._judges.get(assertion.id)
            if asked and asked.fatal_error and not assertion.advisory and not self._answers.earlier:
                raise asked.fatal_error
        for causes in self._problems.values():
            for cause in dict.fromkeys(causes.values()):
                names = listing(name for name in causes if causes[name] == cause)
                self._clients.console.warn(f"{names} cannot be decided. {cause}")

    @property
    def waits_on_services(self) -> bool:
        return bool(self._judges) or self._subjects.waits_on_services or any(f.rubric.guardrail for f in self._distinct)

    @property
    def fingerprints(self) -> dict[str, str]:
        """Fingerprints of each rubric, judge, source and gating assertion, by which a baseline names a change."""
        prints = self._subjects.fingerprints
        for name, file in self._files.items():
            prints[f"rubric {name}"] = rubric_fingerprint(file)
            prints |= {f"gate on {assertion.id}": fingerprint(assertion) for assertion in file.rubric.gating}
            if file.rubric.judge and file.rubric.gating:
                prints[f"judge of {name}"] = judge_fingerprint(file.rubric.judge.settings)
        return prints

    def notes(self) -> Iterator[str]:
        if advisory := [a.id for file in self._distinct for a in file.rubric.assertions if a.advisory]:
            yield f"Not covered, since an advisory assertion cannot fail the run: {listing(advisory)}."

    def gather(self, case: Case, seen: Observation, conversation: TrialSubject) -> tuple[TrialSubject, list[Judgement]]:
        return self._subjects.build(case, seen, conversation, self._files_of(case))

    def start(
        self, planned: PlannedTrial, seen: Observation, subject: TrialSubject, checked: Sequence[Judgement]
    ) -> Callable[[], tuple[list[Judgement], Json]]:
        """Start the judges. The function that is returned waits for their judgements, and adds what they saw."""
        failed = any(j.kind is Kind.CODE and j.status is Status.FAIL for j in checked)
        blocker = incompleteness(seen) or subject.unread or (CODE_FIRST if failed else None)
        pending: list[Pending] = []
        facts: set[str] | None = None
        for file in self._files_of(planned.case):
            causes = self._problems[file.path]
            if ADMISSION in causes and not file.rubric.gating:
                pending.append(unmeasured(ADMISSION, causes[ADMISSION], Kind.QUALITY))
            for assertion in file.rubric.assertions:
                if was_rightly_rejected(planned.case, seen):
                    pending.append(_by_code(assertion, Status.NOT_APPLICABLE, "The request was to be refused."))
                    continue
                pending += self._judge_items(assertion, planned, subject, causes.get(assertion.id), blocker)
                if isinstance(pending[-1], Future):
                    facts = (facts or set()) | set(assertion.source_names)
            if file.rubric.guardrail and not seen.unavailable and not seen.rejected:
                pending.append(self._signals.submit(signal, file.rubric.guardrail, subject, self._clients))
        shown = self._subjects.for_the_report(subject, facts)
        return lambda: ([each.result() if isinstance(each, Future) else each for each in pending], shown)

    def _files_of(self, case: Case) -> list[RubricFile]:
        return list({self._files[name].path: self._files[name] for name in case.rubrics}.values())

    def _judge_items(
        self,
        assertion: Assertion,
        planned: PlannedTrial,
        subject: TrialSubject,
        unadmitted: str | None,
        blocker: str | None,
    ) -> list[Pending]:
        """At least one judgement of an assertion. Admission comes before applies_if, which an edit could loosen."""
        try:
            if blocker and blocker != CODE_FIRST:
                raise Undetermined(blocker)
            if not unadmitted and not _applies(assertion, subject):
                return [_by_code(assertion, Status.NOT_APPLICABLE, "Its applies_if does not hold.")]
            items = items_of(assertion, subject)
        except Undetermined as error:
            return [_unasked(assertion, str(error))]
        except NothingAtPointer as error:
            return [_unasked(assertion, unadmitted) if unadmitted else _by_code(assertion, Status.FAIL, str(error))]
        if cause := unadmitted or blocker:
            return [_unasked(assertion, cause).replace(target=item) for item in items]
        return [self._judges[assertion.id].pool.submit(self._ask, assertion, planned, subject, item) for item in items]

    def _ask(self, assertion: Assertion, planned: PlannedTrial, subject: TrialSubject, item: str | None) -> Judgement:
        judge = self._judges[assertion.id]
        try:
            question = question_about(assertion, item, subject, self._most_characters[assertion.id])
        except NothingAtPointer as error:
            return _by_code(assertion, Status.FAIL, str(error)).replace(target=item)
        except Undetermined as error:
            return _unasked(assertion, str(error)).replace(target=item)
        judgement = judge.ask(question, (planned.case.id, planned.repeat))
        if judge.fatal_error and judgement.status is Status.ERROR and not assertion.advisory:
            self._clients.cancellation.cancel(judge.fatal_error)
        return judgement.replace(target=item, claim=assertion.claim, advisory=assertion.advisory)


def _applies(assertion: Assertion, subject: TrialSubject) -> bool:
    conditions = [run_check(check, subject) for check in assertion.applies_if]
    if any(condition.status.missing for condition in conditions):
        raise Undetermined("Its applies_if could not be decided.")
    return all(condition.status is Status.PASS for condition in conditions)


def _by_code(assertion: Assertion, status: Status, reason: str) -> Judgement:
    return Judgement(
        evaluator=assertion.id, kind=Kind.QUALITY, status=status, reason=reason, advisory=assertion.advisory
    )


def _unasked(assertion: Assertion, cause: str) -> Judgement:
    return unmeasured(assertion.id, cause, Kind.QUALITY).replace(advisory=assertion.advisory)
