"""An agent and a judge that are passed to gate.evaluate(), for tests that need no socket."""

import json
import threading
from dataclasses import dataclass, field
from pathlib import Path

import gate
from gate.model.results import Criterion, Judgement, Kind, Status, unmeasured
from gate.traces.session import read_session
from tests.fakes.spans import StrandsTurn


@dataclass
class Answer:
    """What the agent does with one prompt."""

    reply: str = "Fine."
    uses: list = field(default_factory=list)
    traced: str | None = None  # the answer in the trace, if it is not the reply
    raises: Exception | None = None  # after the tools have run
    span_errors: bool = False
    loses_spans: bool = False


class Agent(gate.Target, gate.SpanSource):
    """`behave` is given the prompt and how many times it has been sent, and returns an Answer or the reply."""

    def __init__(self, behave=lambda prompt, nth: Answer()):
        self.behave, self.prompts, self.stopped = behave, [], set()
        self._documents, self._lock = {}, threading.Lock()

    def send(self, message):
        with self._lock:
            self.prompts.append(message.prompt)
            nth = self.prompts.count(message.prompt)
        answer = self.behave(message.prompt, nth)
        answer = Answer(answer) if isinstance(answer, str) else answer
        said = answer.traced or answer.reply
        turn = StrandsTurn(
            message.session_id, message.prompt, said, answer.uses, trace_id=message.trace_id, split=False
        )
        for span in turn.documents:
            if span["spanId"] == turn.agent_span and (answer.span_errors or answer.raises):
                span |= {"status": {"code": "ERROR", "message": "ValidationException"}, "events": span["events"][:1]}
        self._documents.setdefault(message.session_id, []).extend([] if answer.loses_spans else turn.documents)
        if answer.raises:
            raise answer.raises
        return gate.Turn(prompt=message.prompt, reply=answer.reply, seconds=0.01)

    def collect(self, session_id, sent, patience=None):
        return read_session(session_id, self._documents.get(session_id, []), sent)

    def stop(self, session_id):
        self.stopped.add(session_id)


class Judge(gate.Judge):
    """Scores each turn by its prompt."""

    def __init__(self, scores=None, threshold=0.8):
        self._scores, self._threshold = scores or {}, threshold

    @property
    def criteria(self):
        return [Criterion(id="quality", threshold=self._threshold)]

    def judge(self, case, seen):
        if seen.gap:
            return [unmeasured("quality", seen.gap, Kind.QUALITY)]
        return [self._judgement(self._scores.get(t.prompt, 1), n) for n, t in enumerate(seen.turns, 1)]

    def _judgement(self, score, turn):
        if score is None:
            return Judgement(evaluator="quality", kind=Kind.QUALITY, status=Status.NOT_APPLICABLE, turn=turn)
        status = Status.PASS if score >= self._threshold else Status.FAIL
        return Judgement(evaluator="quality", kind=Kind.QUALITY, status=status, score=score, turn=turn)


def evaluate(suite, agent=None, **inputs):
    """Run a suite in the working directory. Without a `judge`, only its checks gate."""
    Path("suite.json").write_text(json.dumps(suite))
    agent = agent or Agent()
    return gate.evaluate(
        **{"dataset": "suite.json", "evaluators": "none", "target": agent, "span_source": agent} | inputs
    )


def judgements(report, evaluator):
    return [j for scenario in report.scenarios for j in scenario.judgements() if j.evaluator == evaluator]
