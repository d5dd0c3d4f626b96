"""Asking a model one question until its answer stands, or the tries run out."""

import re
from functools import partial

from gate.clients.bundle import Clients
from gate.clients.models import AnswerSchema, Completion, InvalidAnswer, Messages, model_client
from gate.clients.pacing import RateLimiter
from gate.judges.cache import AnswerCache
from gate.judges.evidence.contract import Ruling, claimed_status, verified
from gate.judges.evidence.question import INSTRUCTIONS, LAYOUT, SCHEMA, Question
from gate.judges.evidence.rubric import Model
from gate.model.budget import Budget
from gate.model.errors import CallFailed, GateError
from gate.model.results import Judgement, Kind, Status, unmeasured
from gate.model.turns import Usage
from gate.model.values import Json, fingerprint

ATTEMPTS = 3
_CLAIMS_FAILURE = re.compile(r'"status"\s*:\s*"FAIL"', re.IGNORECASE)


def judge_fingerprint(model: Model) -> str:
    """Of all that can change an answer: the model, its settings and the prompt."""
    settings = model.model, model.endpoint, model.temperature, model.max_output_tokens
    return fingerprint(settings, INSTRUCTIONS, SCHEMA, LAYOUT, ATTEMPTS)


class ModelJudge:
    """One model, asked until the evidence in its answer is borne out or the tries run out."""

    def __init__(self, model: Model, clients: Clients, budget: Budget, answers: AnswerCache) -> None:
        self.model = model
        self.pool = clients.pool(model.concurrency, "judge")
        self._client = model_client(model.settings, AnswerSchema("verdict", SCHEMA), clients)
        self._pace = RateLimiter(clients.cancellation)
        self._budget, self._answers = budget, answers
        self._fingerprint = judge_fingerprint(model)
        self.broken: GateError | None = None  # what would fail every call alike

    def prepare(self) -> None:
        try:
            self._client.prepare()
        except GateError as error:
            self.broken = error

    def ask(self, question: Question, occasion: Json) -> Judgement:
        """`occasion` tells one asking from another, so that no repeat is given another's answer."""
        key = fingerprint(self._fingerprint, question.instructions, question.contents, occasion)
        spent: list[Usage | None] = []
        try:
            ruling = self._recall(key, question) or self._ask_model(key, question, spent)
            judgement = Judgement(evaluator=question.id, kind=Kind.QUALITY, **ruling._asdict())
            if ruling.status is Status.UNDETERMINED:
                judgement = judgement.replace(cause="The judge could not tell.")
        except GateError as error:
            if not isinstance(error, CallFailed):
                self.broken = self.broken or error
            judgement = unmeasured(question.id, error.cause, Kind.QUALITY, error.detail)
        return judgement.replace(tokens=Usage.of(spent), model=self.model.model)

    def _recall(self, key: str, question: Question) -> Ruling | None:
        answers = self._answers
        try:
            ruling = verified(answers.earlier.get(key), question.subject, question.scope)
        except InvalidAnswer:
            return None
        answers.given[key] = answers.earlier[key]
        return ruling

    def _ask_model(self, key: str, question: Question, spent: list[Usage | None]) -> Ruling:
        messages, objected = [("user", question.contents)], False
        for _ in range(ATTEMPTS):
            reply = self._pace.call(partial(self._send, question, messages))
            spent.append(reply.tokens)
            try:
                verdict = _verdict_in(reply, question.id)
                ruling = verified(verdict, question.subject, question.scope)
            except InvalidAnswer as error:
                flaw, objected = str(error), objected or bool(_CLAIMS_FAILURE.search(reply.text))
                again = f"That answer was discarded: {flaw}. Answer again, by the same rules."
                messages = [messages[0], ("assistant", reply.text.strip() or "(nothing)"), ("user", again)]
                continue
            if objected and ruling.status in (Status.PASS, Status.NOT_APPLICABLE):
                # Otherwise asking again would be a way to turn a failure green.
                raise CallFailed("The judge said FAIL in an answer that was discarded, and then changed its mind.")
            self._answers.given[key] = verdict
            return ruling
        cause = f"The judge gave no answer that stands in {ATTEMPTS} tries. Of the last, {flaw}."
        raise CallFailed(cause, detail=f"It said: {reply.text}")

    def _send(self, question: Question, messages: Messages) -> Completion:
        budget = self._budget
        if self.broken or not budget.allows_more():
            raise self.broken or CallFailed(budget.complaint)
        reply = self._client.send(question.instructions, messages)
        budget.spend(reply.tokens)
        return reply


def _verdict_in(reply: Completion, assertion: str) -> Json:
    answer = reply.parsed()
    verdicts = answer if isinstance(answer, list) else [answer]
    if len(verdicts) != 1:
        raise InvalidAnswer(f"it holds {len(verdicts)} verdicts, and one was asked for")
    if claimed_status(verdicts[0]) and verdicts[0].get("id") != assertion:
        raise InvalidAnswer("its id is not that of the claim")
    return verdicts[0]
