"""Asking a model one question until its answer stands, or the tries run out."""

import re
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from gate.clients.pacing import RateLimiter
from gate.engine.context import Context
from gate.judges.evidence.contract import Ruling, Void, claimed_status, verified
from gate.judges.evidence.providers import Messages, Rejection, Reply, provider_of
from gate.judges.evidence.question import INSTRUCTIONS, LAYOUT, SCHEMA, Question
from gate.judges.evidence.rubric import Model
from gate.model.errors import CallFailed, GateError
from gate.model.results import Judgement, Kind, Status, unmeasured
from gate.model.turns import Usage
from gate.model.values import Json, fingerprint
from gate.parsing.formats import as_data, parse_json

ATTEMPTS = 3
_FENCED = re.compile(r"\s*```(?:json)?\s*\n(.*)```\s*", re.DOTALL)
_CLAIMS_FAILURE = re.compile(r'"status"\s*:\s*"FAIL"', re.IGNORECASE)


def judge_fingerprint(model: Model) -> str:
    """Of all that can change an answer: the model, its settings and the prompt."""
    settings = model.model, model.endpoint, model.temperature, model.max_output_tokens
    return fingerprint(settings, INSTRUCTIONS, SCHEMA, LAYOUT, ATTEMPTS)


class Judge:
    def __init__(self, model: Model, context: Context) -> None:
        self.model = model
        self.pool = ThreadPoolExecutor(model.concurrency, "judge")
        self._context, self._provider, self._pace = (
            context,
            provider_of(model, context),
            RateLimiter(context.cancellation),
        )
        self._fingerprint = judge_fingerprint(model)
        self.broken: GateError | None = None  # what would fail every call alike

    def prepare(self) -> None:
        try:
            self._provider.prepare()
        except GateError as error:
            self.broken = error

    def ask(self, question: Question, occasion: Json) -> Judgement:
        """`occasion` tells one asking from another, so that no repeat is given another's answer."""
        key = fingerprint(self._fingerprint, question.instructions, question.contents, occasion)
        spent: list[Usage | None] = []
        try:
            ruling = self._recall(key, question) or self._hear(key, question, spent)
            judgement = Judgement(evaluator=question.id, kind=Kind.QUALITY, **ruling._asdict())
            if ruling.status is Status.UNDETERMINED:
                judgement = judgement.replace(cause="The judge could not tell.")
        except GateError as error:
            if not isinstance(error, CallFailed):
                self.broken = self.broken or error
            judgement = unmeasured(question.id, str(error), Kind.QUALITY, getattr(error, "detail", ""))
        return judgement.replace(tokens=Usage.of(spent), model=self.model.model)

    def _recall(self, key: str, question: Question) -> Ruling | None:
        answers = self._context.answers
        try:
            ruling = verified(answers.earlier.get(key), question.subject, question.scope)
        except Void:
            return None
        answers.given[key] = answers.earlier[key]
        return ruling

    def _hear(self, key: str, question: Question, spent: list[Usage | None]) -> Ruling:
        messages, objected = [("user", question.contents)], False
        for _ in range(ATTEMPTS):
            reply = self._pace.call(partial(self._send, question, messages))
            spent.append(reply.tokens)
            try:
                verdict = _verdict_in(reply, question.id)
                ruling = verified(verdict, question.subject, question.scope)
            except Void as error:
                flaw, objected = str(error), objected or bool(_CLAIMS_FAILURE.search(reply.text))
                again = f"That answer was discarded: {flaw}. Answer again, by the same rules."
                messages = [messages[0], ("assistant", reply.text.strip() or "(nothing)"), ("user", again)]
                continue
            if objected and ruling.status in (Status.PASS, Status.NOT_APPLICABLE):
                # Otherwise asking again would be a way to turn a failure green.
                raise Rejection("The judge said FAIL in an answer that was discarded, and then changed its mind.")
            self._context.answers.given[key] = verdict
            return ruling
        cause = f"The judge gave no answer that stands in {ATTEMPTS} tries. Of the last, {flaw}."
        raise Rejection(cause, f"It said: {reply.text}")

    def _send(self, question: Question, messages: Messages) -> Reply:
        budget = self._context.budget
        if self.broken or not budget.allows_more():
            raise self.broken or CallFailed(budget.complaint)
        reply = self._provider.send(question.instructions, messages)
        budget.spend(reply.tokens)
        return reply


def _verdict_in(reply: Reply, assertion: str) -> Json:
    if reply.flaw:
        raise Void(reply.flaw)
    fenced = _FENCED.fullmatch(reply.text)
    try:
        answer = parse_json(fenced[1] if fenced else reply.text)  # which refuses a status that is given twice
    except ValueError:
        raise Void("it is not one JSON object") from None
    verdicts = answer if isinstance(answer, list) else [answer]
    if len(verdicts) != 1:
        raise Void(f"it holds {len(verdicts)} verdicts, and one was asked for")
    if claimed_status(verdicts[0]) and verdicts[0].get("id") != assertion:
        raise Void("its id is not that of the claim")
    return as_data(verdicts[0])
