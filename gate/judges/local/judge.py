"""Judging each trial's `expected` and `assertions` with the `model` input."""

from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import Future
from pathlib import Path
from typing import NamedTuple

from gate.checks.outcomes import NothingAtPointer, Undetermined
from gate.checks.subject import TrialSubject
from gate.clients.bundle import Clients
from gate.clients.models import model_in
from gate.config.settings import Settings
from gate.judges.cache import AnswerCache
from gate.judges.evidence.judge import ModelJudge, judge_fingerprint
from gate.judges.evidence.question import Question
from gate.judges.evidence.rubric import MAX_INPUT_CHARACTERS
from gate.judges.evidence.subjects import incompleteness
from gate.judges.local import FINGERPRINT, RECORD
from gate.judges.local.admission import ADMIT, WITHOUT_SPANS, roles
from gate.judges.local.questions import ASSERTIONS, EXPECTED, about_assertion, about_expected
from gate.model.budget import Budget
from gate.model.results import Judgement, Kind, Status, unmeasured
from gate.model.values import fingerprint
from gate.suite.cases import Case
from gate.suite.observation import Observation

_AGENTCORE_NAMES = {EXPECTED: "expected_response", ASSERTIONS: "assertions"}


class Statement(NamedTuple):
    """One piece of a scenario's ground truth."""

    claim: str  # expected or assertions
    text: str
    turn: int | None = None  # counted from 1; None for an assertion, which is about the whole conversation


def statements_of(case: Case) -> list[Statement]:
    if not case.converses:
        return []
    expected = [Statement(EXPECTED, step.expected, n) for n, step in enumerate(case.steps, 1) if step.expected]
    return expected + [Statement(ASSERTIONS, text) for text in dict.fromkeys(case.scenario.assertions)]


class LocalJudge:
    """The judge of `expected` and `assertions`. Its answers are advisory until an admission record lets it gate."""

    def __init__(
        self,
        settings: Settings,
        project: Path,
        cases: Sequence[Case],
        clients: Clients,
        budget: Budget,
        answers: AnswerCache,
    ) -> None:
        """`project` is the folder that holds the admission record. No request is made."""
        self._clients, self._answers = clients, answers
        model = model_in(settings)
        self._judge = ModelJudge(model, clients, budget, answers) if model else None
        self._fingerprint = judge_fingerprint(model) if model else ""
        used = {statement.claim for case in cases for statement in statements_of(case)}
        recorded = roles(project / RECORD, model)
        self._roles = {claim: role for claim, role in recorded.items() if claim in used}
        self._problem_without_spans = recorded[WITHOUT_SPANS].problem if recorded[ASSERTIONS].gates else None

    def prepare(self, read_by_evaluators: Collection[str]) -> None:
        """Settle what is judged, and find missing credentials.

        Ground truth that an evaluator reads is left to it, unless this judge is admitted for it.
        """
        for claim, role in list(self._roles.items()):
            is_spare = not (self._judge and role.gates) and _AGENTCORE_NAMES[claim] in read_by_evaluators
            if is_spare or not (self._judge or role.gates):
                del self._roles[claim]
        for problem in dict.fromkeys(role.problem for role in self._roles.values() if role.problem):
            self._clients.console.warn(problem)
        if self._judge and self._roles:
            self._judge.prepare()
            gates = any(role.gates and not role.problem for role in self._roles.values())
            if self._judge.fatal_error and gates and not self._answers.earlier:
                raise self._judge.fatal_error

    @property
    def fingerprints(self) -> dict[str, str]:
        """A fingerprint of the judge of each claim that gates, by which a baseline names a change."""
        return {FINGERPRINT + claim: self._fingerprint for claim, role in self._roles.items() if role.gates}

    def notes(self) -> Iterator[str]:
        advisory = {claim: role for claim, role in self._roles.items() if not role.gates}
        for was_refused, remedy in ((False, ADMIT), (True, "Admit a more capable model.")):
            if claims := " and ".join(claim for claim, role in advisory.items() if role.was_refused == was_refused):
                why = "was refused admission" if was_refused else "has not been admitted"
                yield f"The answers about {claims} are advisory and gate nothing, since the model {why}. {remedy}"

    def start(self, case: Case, repeat: int, seen: Observation) -> Callable[[], list[Judgement]]:
        """Start judging a trial. The function that is returned waits for one judgement of each statement."""
        statements = [statement for statement in statements_of(case) if statement.claim in self._roles]
        pending = [self._start(statement, case, repeat, seen) for statement in statements]

        def wait() -> list[Judgement]:
            judgements = (each.result() if isinstance(each, Future) else each for each in pending)
            return list(map(self._described, judgements, statements))

        return wait

    def _start(self, statement: Statement, case: Case, repeat: int, seen: Observation) -> Judgement | Future[Judgement]:
        def by_code(status: Status, reason: str) -> Judgement:
            return Judgement(evaluator=statement.claim, kind=Kind.QUALITY, status=status, reason=reason)

        if _is_turned_away(statement, case, seen):
            return by_code(Status.NOT_APPLICABLE, "The request was to be refused.")
        if cause := self._roles[statement.claim].problem or incompleteness(seen):
            return unmeasured(statement.claim, cause, Kind.QUALITY)
        if statement.claim == ASSERTIONS and seen.untraced and self._problem_without_spans:
            return unmeasured(statement.claim, self._problem_without_spans, Kind.QUALITY)
        try:
            question = _question(statement, seen)
        except Undetermined as error:
            return unmeasured(statement.claim, str(error), Kind.QUALITY)
        except NothingAtPointer:
            return by_code(Status.FAIL, "The agent gave no reply.")
        assert self._judge
        return self._judge.pool.submit(self._ask, self._judge, question, (case.id, repeat))

    def _ask(self, judge: ModelJudge, question: Question, trial: tuple[str, int]) -> Judgement:
        judgement = judge.ask(question, trial)
        if judge.fatal_error and judgement.status is Status.ERROR and self._roles[question.id].gates:
            self._clients.cancellation.cancel(judge.fatal_error)
        return judgement

    def _described(self, judgement: Judgement, statement: Statement) -> Judgement:
        """The judgement with what it is about. One that gates has a check's fingerprint, for a suite's pass rate."""
        gates = self._roles[statement.claim].gates
        counts = gates and judgement.status is not Status.NOT_APPLICABLE
        return judgement.replace(
            claim=f"The reply agrees with: {statement.text}" if statement.turn else statement.text,
            turn=statement.turn,
            advisory=not gates,
            check=fingerprint(statement, self._fingerprint) if counts else None,
        )


def _is_turned_away(statement: Statement, case: Case, seen: Observation) -> bool:
    """Whether ground truth is beside the point, since this caller was to be rejected or denied what it asked for."""
    count = len(case.steps) if seen.unavailable or seen.rejected else len(seen.turns)
    turn, to_refuse = statement.turn or count, case.refused_turns(count)
    if seen.rejected:  # no turn is sent after that
        return bool(to_refuse) and turn >= len(seen.turns)
    # Identities share a scenario's ground truth. With one caller, it describes the refusal itself.
    return len(case.scenario.as_) > 1 and turn in to_refuse


def _question(statement: Statement, seen: Observation) -> Question:
    if len(seen.turns) < (statement.turn or 1):
        raise Undetermined("The conversation ended before the turn that this is about.")
    if statement.turn:
        return about_expected(statement.text, seen.turns[: statement.turn], MAX_INPUT_CHARACTERS)
    return about_assertion(statement.text, TrialSubject(seen.turns, untraced=seen.untraced), MAX_INPUT_CHARACTERS)
