"""Putting a rubric's judge to its labelled samples, exactly as the gate would put it to a subject."""

from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, wait
from typing import TypeVar

from gate.checks.outcomes import NothingAtPointer, Undetermined
from gate.checks.run import run_check
from gate.checks.subject import TrialSubject
from gate.clients.bundle import Clients
from gate.judges.admission.decision import Labelled, Observed, too_few
from gate.judges.admission.samples import Sample
from gate.judges.cache import AnswerCache
from gate.judges.evidence.artifacts import ArtifactReader, is_per_session
from gate.judges.evidence.judge import ModelJudge
from gate.judges.evidence.question import Question, items_of, question_about
from gate.judges.evidence.rubric import Assertion, RubricFile
from gate.model.budget import Budget
from gate.model.errors import BadInput, CallFailed, Unmeasurable, listing, suggest
from gate.model.results import Judgement, Status
from gate.model.values import Document

PROGRESS_SECONDS = 10
L = TypeVar("L", bound=Labelled)


class Calibration:
    """A test of a rubric's judge on its labelled samples."""

    def __init__(self, file: RubricFile, samples: Sequence[Sample], clients: Clients) -> None:
        """Turn the samples into questions. Bad input is raised here, before the judge is asked."""
        self._file, self._clients, rubric = file, clients, file.rubric
        self._assertions = {assertion.id: assertion for assertion in rubric.assertions}
        if strays := sorted({sample.assertion for sample in samples} - self._assertions.keys()):
            clients.console.warn(
                f"The samples of {listing(strays)} are left out, since {file.path} has no such assertion. "
                f"{suggest(strays[0], self._assertions)}"
            )
        self._sources: Document = {}
        self.questions = list(self._distinct([sample for sample in samples if sample.assertion not in strays]))

    def shortages(self) -> Iterator[tuple[str, str]]:
        """The assertions that not even a flawless judge could be admitted for, and why."""
        counts = Counter((sample.assertion, sample.expected) for sample, _ in self.questions)
        for assertion in self._file.rubric.gating:
            for expected in ("fail", "pass"):
                if shortage := too_few(counts[assertion.id, expected], expected, self._file.rubric.admission):
                    yield assertion.id, shortage

    def run(self, budget: Budget) -> list[Observed]:
        rubric = self._file.rubric
        if not self.questions or not rubric.judge:
            return []
        model = rubric.judge
        judge = ModelJudge(model.settings, self._clients, budget, AnswerCache(), model.concurrency)
        return ask_repeatedly(judge, self.questions, rubric.admission.repeats, self._clients, budget)

    def _distinct(self, samples: list[Sample]) -> Iterator[tuple[Sample, Question]]:
        """Each sample with its question. Copies are left out, since they would narrow the bounds for nothing."""
        seen: dict[tuple[str, str], Sample] = {}
        for sample in samples:
            where = f"{self._file.samples}: the sample {sample.sample} of {sample.assertion}"
            try:
                question = self._question(self._assertions[sample.assertion], sample, where)
            except NothingAtPointer as error:
                self._clients.console.warn(f"{where} is left out, since code decides it without a judge. {error}")
                continue
            except Undetermined as error:
                raise BadInput(f"{where} cannot be judged. {error}") from None
            first = seen.setdefault((sample.assertion, question.contents), sample)
            if first.expected != sample.expected:
                if first.sample == sample.sample:
                    raise BadInput(f"{where} is labelled both pass and fail. Keep one label.")
                raise BadInput(f"{where} shows the judge the same as {first.sample}, with the other label. Fix one.")
            if first is sample:
                yield sample, question
            else:
                self._clients.console.warn(f"{where} shows the judge the same as {first.sample}, and counts once.")

    def _question(self, assertion: Assertion, sample: Sample, where: str) -> Question:
        assert self._file.rubric.judge
        subject = TrialSubject.of(sample.subject, where)
        subject = subject.with_sources(self._facts_lacking(assertion, subject))
        if any(run_check(check, subject).status is not Status.PASS for check in assertion.applies_if):
            raise NothingAtPointer("Its applies_if does not hold.")
        items = items_of(assertion, subject)
        if sample.item not in items and (sample.item or len(items) > 1):
            raise BadInput(f"{where} should name its item, one of: {listing(item or 'null' for item in items)}.")
        most = self._file.rubric.judge.max_input_characters
        return question_about(assertion, sample.item or items[0], subject, most)

    def _facts_lacking(self, assertion: Assertion, subject: TrialSubject) -> Document:
        sources = self._file.rubric.sources
        names = [n for n in assertion.source_names if n not in subject.sources and not is_per_session(sources[n])]
        for name in names:
            if name not in self._sources:
                self._sources[name] = ArtifactReader(self._clients).fixed_source(name, self._file)
        return {name: self._sources[name] for name in names}


def ask_repeatedly(
    judge: ModelJudge, questions: Sequence[tuple[L, Question]], repeats: int, clients: Clients, budget: Budget
) -> list[Observed]:
    """Put each labelled question to a judge several times."""
    judge.prepare()
    if judge.fatal_error:
        raise judge.fatal_error
    asked = [
        (sample, [judge.pool.submit(judge.ask, question, repeat) for repeat in range(repeats)])
        for sample, question in questions
    ]
    answers = collected(asked, clients, budget)
    if judge.fatal_error:
        raise judge.fatal_error
    return answers


def collected(asked: Sequence[tuple[L, list[Future[Judgement]]]], clients: Clients, budget: Budget) -> list[Observed]:
    """Wait for the answers. A judge that never answered was not tested, so that is no refusal."""
    futures = [future for _, repeats in asked for future in repeats]
    try:
        waiting = set(futures)
        while waiting:
            if waiting := wait(waiting, PROGRESS_SECONDS).not_done:
                clients.console.info(f"The judge has answered {len(futures) - len(waiting)} of {len(futures)} times.")
    except KeyboardInterrupt:
        clients.cancellation.cancel(CallFailed("The admission was cancelled."))
        raise
    clients.cancellation.check()
    if budget.refused:
        raise Unmeasurable(budget.complaint)
    judgements = [future.result() for future in futures]
    causes = Counter(judgement.cause for judgement in judgements if judgement.status is Status.ERROR)
    if causes.total() == len(judgements) and not any(judgement.tokens for judgement in judgements):
        raise Unmeasurable(f"The judge never answered. {judgements[0].reason}")
    for cause, count in causes.most_common(3):
        clients.console.warn(f"In {count} of {len(judgements)} answers: {cause}")
    return [
        Observed(
            assertion=sample.assertion,
            sample=sample.sample,
            expected=sample.expected,
            observed=tuple(future.result().status for future in repeats),
        )
        for sample, repeats in asked
    ]
