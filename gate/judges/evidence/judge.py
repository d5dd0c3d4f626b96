"""Asking a model one question until its answer is valid, or the tries run out."""

import re
from functools import partial

from gate.clients.bundle import Clients
from gate.clients.models import AnswerSchema, Completion, InvalidAnswer, Messages, ModelSettings, model_client
from gate.clients.pacing import RateLimiter
from gate.judges.cache import AnswerCache
from gate.judges.evidence.contract import VerifiedAnswer, claimed_status, verified
from gate.judges.evidence.question import INSTRUCTIONS, LAYOUT, SCHEMA, Question
from gate.judges.evidence.rubric import CONCURRENCY
from gate.model.budget import Budget
from gate.model.errors import CallFailed, GateError
from gate.model.results import Judgement, Kind, Status, unmeasured
from gate.model.turns import Usage
from gate.model.values import Json, fingerprint

ATTEMPTS = 3
_CLAIMS_FAILURE = re.compile(r'"status"\s*:\s*"FAIL"', re.IGNORECASE)


def judge_fingerprint(model: ModelSettings) -> str:
    """A fingerprint of all that can change an answer: the model, its settings and the prompt."""
    settings = model.name, model.endpoint, model.temperature, model.max_output_tokens
    return fingerprint(settings, INSTRUCTIONS, SCHEMA, LAYOUT, ATTEMPTS)


class ModelJudge:
    """One model, asked until the quotes in its answer are found or the tries run out."""

    def __init__(
        self,
        model: ModelSettings,
        clients: Clients,
        budget: Budget,
        answers: AnswerCache,
        concurrency: int = CONCURRENCY,
    ) -> None:
        self.model = model
        self.pool = clients.pool(concurrency, "judge")
        self._client = model_client(model, AnswerSchema("verdict", SCHEMA), clients)
        self._pace = RateLimiter(clients.cancellation)
        self._budget, self._answers = budget, answers
        self._fingerprint = judge_fingerprint(model)
        self.fatal_error: GateError | None = None  # what would fail every call alike

    def prepare(self) -> None:
        """Read the credentials. A failure is kept in `fatal_error`, since an advisory judge must not stop a run."""
        try:
            self._client.prepare()
        except GateError as error:
            self.fatal_error = error

    def ask(self, question: Question, trial: Json) -> Judgement:
        """Judge one question. `trial` is part of the cache's key, so that no repeat is given another's answer."""
        key = fingerprint(self._fingerprint, question.instructions, question.contents, trial)
        spent: list[Usage | None] = []
        try:
            answer = self._recall(key, question) or self._ask_model(key, question, spent)
            judgement = Judgement(evaluator=question.id, kind=Kind.QUALITY, **answer._asdict())
            if answer.status is Status.UNDETERMINED:
                judgement = judgement.replace(cause="The judge could not tell.")
        except GateError as error:
            if not isinstance(error, CallFailed):
                self.fatal_error = self.fatal_error or error
            judgement = unmeasured(question.id, error.cause, Kind.QUALITY, error.detail)
        return judgement.replace(tokens=Usage.of(spent), model=self.model.name)

    def _recall(self, key: str, question: Question) -> VerifiedAnswer | None:
        answers = self._answers
        try:
            answer = verified(answers.earlier.get(key), question.subject, question.scope)
        except InvalidAnswer:
            return None
        answers.given[key] = answers.earlier[key]
        return answer

    def _ask_model(self, key: str, question: Question, spent: list[Usage | None]) -> VerifiedAnswer:
        messages, has_said_fail = [("user", question.contents)], False
        for _ in range(ATTEMPTS):
            reply = self._pace.call(partial(self._send, question, messages))
            spent.append(reply.tokens)
            try:
                verdict = _verdict_in(reply, question.id)
                answer = verified(verdict, question.subject, question.scope)
            except InvalidAnswer as error:
                flaw, has_said_fail = str(error), has_said_fail or bool(_CLAIMS_FAILURE.search(reply.text))
                again = f"That answer was discarded: {flaw}. Answer again, by the same rules."
                messages = [messages[0], ("assistant", reply.text.strip() or "(nothing)"), ("user", again)]
                continue
            if has_said_fail and answer.status in (Status.PASS, Status.NOT_APPLICABLE):
                # Otherwise asking again would be a way to turn a failure green.
                raise CallFailed("The judge said FAIL in an answer that was discarded, and then changed its mind.")
            self._answers.given[key] = verdict
            return answer
        cause = f"The judge gave no valid answer in {ATTEMPTS} tries. The last was discarded because {flaw}."
        raise CallFailed(cause, detail=f"It said: {reply.text}")

    def _send(self, question: Question, messages: Messages) -> Completion:
        budget = self._budget
        if self.fatal_error or not budget.allows_more():
            raise self.fatal_error or CallFailed(budget.complaint)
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
