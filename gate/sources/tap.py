"""Spans from the agent's own tap, and stubs for it: each request is one more invocation in the same session."""

import hashlib
import hmac
import time
from collections.abc import Sequence

from gate.clients.http import BrokenOff
from gate.clients.pacing import Cancellation
from gate.model.errors import BadInput, CallFailed, Transient, Unmeasurable
from gate.model.turns import Turn
from gate.model.values import Document, decoded
from gate.sources.protocol import SpanSource
from gate.sources.stubs import StubReport, StubsUnconfirmed, with_stubbed_calls
from gate.suite.stubs import Stubs, as_sent
from gate.targets.deployment import Deployment
from gate.targets.protocol import Crashed, Rejected
from gate.traces.documents import is_telemetry, session_of
from gate.traces.ids import Ids
from gate.traces.session import Session, read_session

LONGEST_WAIT = 15.0  # the spans are in memory as soon as they end, so more time would not help
FIRST_TIMEOUT = 300.0  # the first request starts a microVM
TIMEOUT = 60.0
BRIEF_TIMEOUT = 5.0  # an agent that has just crashed may be hanging
_SHORT_STUBS = 1500  # characters; a tap from before stubs hands a request of over 4 kB to the agent
_ADD_IT = "Write the tap out with `agentcore-eval tap`, and add its two lines to the agent."
_OR_NO_TRACES = "To check replies alone, remove tap-key and set `traces: none`."
_SET_IT = "Set AGENTCORE_EVAL_TAP_KEY in the agent's deployment to the value of tap-key."
_NO_TAP = (
    "The agent did not answer the tap's request: it has no tap, or tap-key is not its key. "
    f"{_ADD_IT} {_SET_IT} {_OR_NO_TRACES}"
)
_REFUSALS = {
    "wrong key": f"The agent's tap has another key. {_SET_IT}",
    "no key": f"The agent's tap is off, since it has no key. {_SET_IT}",
    "overflow": "The session outgrew the memory of the agent's tap. Shorten the scenario, or use CloudWatch.",
}


class TapRefused(CallFailed):
    """The agent did not hand over its spans."""


class TapClient(SpanSource):
    """The client of the span tap, which the agent serves from its own memory."""

    takes_stubs = True

    def __init__(self, agent: Deployment, key: str, ids: Ids, cancellation: Cancellation, timeout: float) -> None:
        self._agent, self._key, self._ids, self._cancellation = agent, key, ids, cancellation
        self._timeout = min(timeout, LONGEST_WAIT)

    def open(self) -> None:
        session_id = self._ids.session()
        try:
            self._read(session_id, (), FIRST_TIMEOUT)
        except Rejected as error:
            raise BadInput(error.cause, detail=error.detail) from None
        except TapRefused as error:
            raise Unmeasurable(str(error)) from None
        except Crashed:
            raise Unmeasurable(
                f"The agent crashed on the tap's request, so it seems to have no tap. {_ADD_IT} {_OR_NO_TRACES}"
            ) from None
        except CallFailed as error:
            raise Unmeasurable(f"The agent's tap could not be reached. {error.cause}", detail=error.detail) from None
        finally:
            self._agent.stop(session_id)

    def collect(self, session_id: str, sent: Sequence[Turn], patience: float | None = None) -> Session:
        deadline, pause = time.monotonic() + (self._timeout if patience is None else min(patience, self._timeout)), 0.05
        while True:
            try:
                session = self._read(session_id, sent, TIMEOUT if patience is None else BRIEF_TIMEOUT)
            except (Transient, Crashed, BrokenOff):
                session = Session(session_id, gaps=("the request to the tap failed",))
            except CallFailed as error:
                return Session(session_id, gaps=(error.cause,))
            if not session.gaps or time.monotonic() >= deadline:
                return session
            self._cancellation.sleep(pause)
            pause = min(pause * 2, 2)

    def arm_stubs(self, session_id: str, stubs: Stubs) -> None:
        text = as_sent(stubs)
        try:
            if len(text) > _SHORT_STUBS:
                self._ask_about_stubs(session_id, "", FIRST_TIMEOUT)
            report = self._ask_about_stubs(session_id, text, FIRST_TIMEOUT)
        except (StubsUnconfirmed, Transient):  # the second gets another try, in a new session
            raise
        except CallFailed as error:
            cause = f"The agent did not confirm its stubs, so no prompt was sent. {error.cause}"
            raise StubsUnconfirmed(cause.strip(), detail=error.detail) from None
        report.require_no_problem()
        if report.armed != hashlib.sha256(text.encode()).hexdigest():
            raise StubsUnconfirmed("The agent's tap confirmed other stubs than those that it was sent.")

    def confirm_stubs(self, session_id: str) -> None:
        try:
            report = self._ask_about_stubs(session_id, "", BRIEF_TIMEOUT)
        except (TapRefused, StubsUnconfirmed) as error:
            raise StubsUnconfirmed(f"The agent no longer confirms its stubs. {error.cause}") from None
        except CallFailed:
            return  # the tap refuses a prompt without its stubs, and `collect` asks for the same report
        report.require_every_tool()
        report.require_no_problem()

    def _read(self, session_id: str, sent: Sequence[Turn], timeout: float) -> Session:
        answer = self._ask(session_id, {}, timeout)
        if not isinstance(answer.get("spans"), list):
            raise TapRefused(_NO_TAP)
        spans = [span for span in answer["spans"] if is_telemetry(span) and session_of(span) in (None, session_id)]
        session = read_session(session_id, spans, sent)
        return with_stubbed_calls(session, spans, StubReport.of(answer), sent) if "stubs" in answer else session

    def _ask_about_stubs(self, session_id: str, stubs: str, timeout: float) -> StubReport:
        """Arm these stubs, or with none only ask how the session's stand."""
        signature = self._sign(f"stubs\n{session_id}\n{stubs}")
        fields = {"agentcore_eval_stubs": stubs, "agentcore_eval_stubs_signature": signature}
        return StubReport.of(self._ask(session_id, fields, timeout))

    def _ask(self, session_id: str, fields: Document, timeout: float) -> Document:
        request = {"agentcore_eval_tap": self._sign(session_id), **fields}
        answer = decoded(self._agent.post(session_id, request, timeout).text)
        if isinstance(answer, dict) and answer.keys() & {"spans", "stubs"}:
            return answer
        refusal = answer.get("agentcore_eval_tap_error") if isinstance(answer, dict) else None
        raise TapRefused(_REFUSALS.get(str(refusal), _NO_TAP))

    def _sign(self, text: str) -> str:
        return hmac.digest(self._key.encode(), text.encode(), "sha256").hex()
