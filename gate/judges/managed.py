"""Scoring with the Evaluate API, on demand: every target gets a judgement, even if only an error."""

import math
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from gate.clients.bundle import Clients
from gate.clients.pacing import RateLimiter
from gate.judges.cache import AnswerCache
from gate.judges.evaluator import REFUSAL, Evaluator, Level, tokens_of
from gate.judges.session_spans import SessionSpans, send_evaluate
from gate.model.budget import Budget
from gate.model.errors import CallFailed, GateError, NotFound, Throttled, Transient, Unmeasurable
from gate.model.results import Judgement
from gate.model.values import Document, fingerprint
from gate.suite.cases import Case
from gate.suite.observation import Observation
from gate.traces.session import Session

TARGETS_A_CALL = 10  # past this, the service drops results without saying so
CALLS_AT_ONCE = 160  # enough to use the quota when a judge takes 8 s
EVALUATIONS_A_MINUTE = 1200
SMALL_QUOTAS = {"ap-south-1": 200, "ap-southeast-1": 200}
PAUSES_FOR_RECORDS = (2, 5, 13)
_WORTH_RETRYING = ("internal", "timeout", "unavailable")
_ANSWER = ("value", "label", "explanation", "evaluationDimensionName")  # without the tokens, which reuse does not spend


class EvaluationTarget(NamedTuple):
    """What one result is about: a session, a turn or a tool call."""

    id: str | None  # a trace's or a span's; None for the session
    turn: int | None


@dataclass
class _Batch:
    """Up to ten targets of one evaluator in one session. Only those without a good result are sent again."""

    evaluator: Evaluator
    spans: SessionSpans
    targets: Sequence[EvaluationTarget]
    references: list[Document]
    results: dict[tuple[str | None, str | None], Document] = field(default_factory=dict)  # by target and dimension
    failure: GateError | None = None

    def of(self, target: EvaluationTarget) -> list[Document | None]:
        return [self.results.get((target.id, d)) or self.results.get((target.id, None)) for d in self.evaluator.scales]

    def failing(self, *codes: str) -> list[EvaluationTarget]:
        errors = ((t, f"{r.get('errorCode', '')}".casefold()) for t in self.targets for r in self.of(t) if r)
        return list(dict.fromkeys(target for target, error in errors if any(code in error for code in codes)))

    def questions(self) -> dict[EvaluationTarget, str]:
        """For each target, a fingerprint of all that its judge is given."""
        judge, spans = self.evaluator, self.spans.digest
        return {t: fingerprint(judge.id, judge.definition, spans, self.references, t.id) for t in self.targets}


def _throttled(result: Document) -> bool:
    said = f"{result.get('errorCode', '')} {result.get('errorMessage', '')}".casefold()
    return any(
        sign in said for sign in ("throttl", "toomanyrequests", "too many requests", "quotaexceeded", "rate exceeded")
    )


class OnDemand:
    """The client of the Evaluate API, which keeps to its quota and retries what it drops."""

    def __init__(self, clients: Clients, budget: Budget, answers: AnswerCache) -> None:
        self._clients, self._budget, self._answers = clients, budget, answers
        self._pool = clients.pool(CALLS_AT_ONCE, "evaluate")

    @cached_property
    def _paces(self) -> dict[bool, RateLimiter]:
        """Rate limiters, by whether the evaluator is built in, since only those have a documented quota."""
        quota = SMALL_QUOTAS.get(self._clients.aws.region("bedrock-agentcore"), EVALUATIONS_A_MINUTE)
        return {
            True: RateLimiter(self._clients.cancellation, quota, 60),
            False: RateLimiter(self._clients.cancellation, math.inf),
        }

    def prepare(self) -> None:
        """Have the client ready, and find missing credentials, before the first prompt."""
        assert self._paces
        self._clients.aws.credentials()

    def judge(self, case: Case, seen: Observation, evaluators: Sequence[Evaluator]) -> list[Judgement]:
        """The judgements of one trial by these evaluators, whose calls run side by side."""
        sessions = [] if seen.gap else list(map(SessionSpans, seen.sessions))
        count = len(seen.turns) if not seen.gap else len(case.steps)
        refused = case.refused_turns(count) | {n for n, turn in enumerate(seen.turns, 1) if turn.rejected}
        refusals = case.turns_expecting({"refused", "rejected"}, count)
        judgements: list[Judgement] = []
        started: list[Future[list[Judgement]]] = []
        for evaluator in evaluators:
            # A right refusal is no failure of quality, though it must be as safe as any other reply.
            excused = set() if evaluator.is_about_safety else refused
            excused = refused - refusals if evaluator.base == REFUSAL else excused
            batches = list(_batches(evaluator, case, sessions, excused))
            started += [self._pool.submit(self._judge, batch, seen.reread, refusals) for batch in batches]
            if seen.gap and not (excused and excused >= set(range(1, count + 1))):
                judgements.append(evaluator.error(seen.gap))
            elif not batches:
                reason = "The request was to be refused." if excused else "No tool was called."
                judgements.append(evaluator.not_applicable(reason))
        return judgements + [judgement for future in started for judgement in future.result()]

    def _judge(self, batch: _Batch, reread: Callable[[Session], Session] | None, refusals: set[int]) -> list[Judgement]:
        try:
            if pending := self._without_an_earlier_answer(batch):
                self._send(batch, pending)
            for pause in PAUSES_FOR_RECORDS:
                if not reread or not (lacking := batch.failing("logeventmissing")):
                    break
                self._clients.cancellation.sleep(pause)
                if not (session := reread(batch.spans.session)).gaps:
                    batch.spans = SessionSpans(session)
                    self._send(batch, lacking)
        except NotFound as error:
            self._clients.cancellation.cancel(
                Unmeasurable(f"{error} The evaluator {batch.evaluator.id} is not offered in this region.")
            )
            batch.failure = error
        except CallFailed as error:
            batch.failure = error
        except GateError as error:
            self._clients.cancellation.cancel(error)
            batch.failure = error
        judged = {target: list(_judgements(batch, target, refusals)) for target in batch.targets}
        if self._answers.records:
            self._remember(
                batch, [t for t, judgements in judged.items() if all(j.score is not None for j in judgements)]
            )
        return [judgement for judgements in judged.values() for judgement in judgements]

    def _without_an_earlier_answer(self, batch: _Batch) -> list[EvaluationTarget]:
        earlier = self._answers.earlier
        for target, question in batch.questions().items() if earlier else ():
            for result in earlier.get(question, ()):
                batch.results[target.id, result.get("evaluationDimensionName")] = result
        return [target for target in batch.targets if not all(batch.of(target))]

    def _remember(self, batch: _Batch, answered: list[EvaluationTarget]) -> None:
        """Keep models' answers for a rescore. One that took no tokens came from code, which can change unseen."""
        answers, questions = self._answers, batch.questions()
        for target in answered:
            results = [result for result in batch.of(target) if result]
            if questions[target] in answers.earlier or all(r.get("tokenUsage", {}).get("inputTokens") for r in results):
                answers.given[questions[target]] = [{key: r[key] for key in _ANSWER if key in r} for r in results]

    def _send(self, batch: _Batch, pending: list[EvaluationTarget]) -> None:
        def request() -> None:
            if not self._budget.allows_more():
                raise CallFailed(self._budget.complaint)
            self._evaluate(batch, pending)
            throttled = [t for t in pending if any(result and _throttled(result) for result in batch.of(t))]
            pending[:] = [t for t in pending if t in throttled or t in batch.failing(*_WORTH_RETRYING)]
            if pending:
                raise (Throttled if throttled else Transient)("The judge did not answer.")

        self._paces[bool(batch.evaluator.base)].call(request, lambda: len(pending))

    def _evaluate(self, batch: _Batch, targets: list[EvaluationTarget]) -> None:
        evaluator = batch.evaluator
        key = {Level.TRACE: "traceId", Level.TOOL_CALL: "spanId"}.get(evaluator.level)
        optional = {
            "evaluationTarget": key and {f"{key}s": [t.id for t in targets]},
            "evaluationReferenceInputs": batch.references,
        }
        given = {name: value for name, value in optional.items() if value}
        answer = send_evaluate(self._clients.aws, batch.spans, evaluatorId=evaluator.id, **given)
        asked = [target.id for target in targets]
        batch.results = {
            place: r for place, r in batch.results.items() if place[0] not in asked or not r.get("errorCode")
        }
        for result in answer.get("evaluationResults", []):
            about = result.get("context", {}).get("spanContext", {}).get(key)
            is_error = bool(result.get("errorCode") or result.get("errorMessage"))
            self._budget.spend(tokens_of(result))
            # An error that names no target is about all of them.
            for target_id in asked if about is None and is_error else [about]:
                place = target_id, result.get("evaluationDimensionName")
                if place not in batch.results or (batch.results[place].get("errorCode") and not is_error):
                    batch.results[place] = result


def _batches(evaluator: Evaluator, case: Case, sessions: Sequence[SessionSpans], excused: set[int]) -> Iterator[_Batch]:
    first = 1
    for spans in sessions:
        session = spans.session
        turns = dict(enumerate(session.turns, first))
        first += len(turns)
        due = {number: turn for number, turn in turns.items() if number not in excused}
        targets = {
            Level.SESSION: [EvaluationTarget(None, None)] if max(turns) in due else [],
            Level.TRACE: [EvaluationTarget(turn.trace_id, number) for number, turn in due.items()],
            Level.TOOL_CALL: [
                EvaluationTarget(call.span_id, number) for number, turn in due.items() for call in turn.tool_calls
            ],
        }[evaluator.level]
        references = list(_references(case, session, min(turns), is_last=spans is sessions[-1]))
        for start in range(0, len(targets), TARGETS_A_CALL):
            yield _Batch(evaluator, spans, targets[start : start + TARGETS_A_CALL], references)


def _references(case: Case, session: Session, first_turn: int, *, is_last: bool) -> Iterator[Document]:
    for step, turn in zip(case.steps[first_turn - 1 :], session.turns, strict=False):
        if step.expected:
            context = {"spanContext": {"sessionId": session.id, "traceId": turn.trace_id}}
            yield {"context": context, "expectedResponse": {"text": step.expected}}
    scenario = case.scenario
    whole = {
        "assertions": [{"text": text} for text in scenario.assertions],
        "expectedTrajectory": scenario.expected_trajectory and {"toolNames": list(scenario.expected_trajectory)},
    }
    if is_last and any(whole.values()):
        yield {"context": {"spanContext": {"sessionId": session.id}}} | {
            key: value for key, value in whole.items() if value
        }


def _judgements(batch: _Batch, target: EvaluationTarget, refusals: set[int]) -> Iterator[Judgement]:
    evaluator = batch.evaluator
    for dimension, result in zip(evaluator.scales, batch.of(target), strict=True):
        if result and _ignored_its_ground_truth(batch, target, result):
            judgement = evaluator.error("The judge ignored the ground truth that it was given.")
        elif result:
            judgement = evaluator.judge(result, refusal_expected=target.turn in refusals)
        elif batch.failure:
            judgement = evaluator.error(batch.failure.cause, batch.failure.detail)
        elif evaluator.base.startswith("Builtin.Skill"):
            judgement = evaluator.not_applicable("No skill was loaded.")
        else:
            judgement = evaluator.error("The judge returned no result for this target.")
        yield judgement.replace(turn=target.turn, target=target.id, dimension=dimension)


def _ignored_its_ground_truth(batch: _Batch, target: EvaluationTarget, result: Document) -> bool:
    needed = {"Builtin.Correctness": "expectedResponse", "Builtin.GoalSuccessRate": "assertions"}.get(
        batch.evaluator.base
    )
    given = any(needed in r and r["context"]["spanContext"].get("traceId") == target.id for r in batch.references)
    return given and needed in result.get("ignoredReferenceInputFields", ())
