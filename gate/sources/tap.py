"""Spans from the agent's own tap: one more invocation in the same session."""

import hmac
import time
from collections.abc import Sequence

from gate.clients.http import BrokenOff
from gate.clients.pacing import Cancellation
from gate.model.errors import BadInput, CallFailed, Transient, Unmeasurable
from gate.model.turns import Turn
from gate.model.values import Document, decoded
from gate.sources.protocol import SpanSource
from gate.targets.deployment import Deployment
from gate.targets.protocol import Crashed, Rejected
from gate.traces.documents import is_telemetry, session_of
from gate.traces.ids import Ids
from gate.traces.session import Session, read_session

LONGEST_WAIT = 15.0  # the spans are in memory as soon as they end, so more time would not help
FIRST_TIMEOUT = 300.0  # the first request starts a microVM
TIMEOUT = 60.0
BRIEF_TIMEOUT = 5.0  # an agent that has just crashed may be hanging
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


class Tap(SpanSource):
    """The client of the span tap, which the agent serves from its own memory."""

    def __init__(self, agent: Deployment, key: str, ids: Ids, cancellation: Cancellation, timeout: float) -> None:
        self._agent, self._key, self._ids, self._cancellation = agent, key, ids, cancellation
        self._timeout = min(timeout, LONGEST_WAIT)

    def open(self) -> None:
        session_id = self._ids.session()
        try:
            self._ask(session_id, FIRST_TIMEOUT)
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
                session = read_session(
                    session_id, self._ask(session_id, TIMEOUT if patience is None else BRIEF_TIMEOUT), sent
                )
            except (Transient, Crashed, BrokenOff):
                session = Session(session_id, gaps=("the request to the tap failed",))
            except CallFailed as error:
                return Session(session_id, gaps=(error.cause,))
            if not session.gaps or time.monotonic() >= deadline:
                return session
            self._cancellation.sleep(pause)
            pause = min(pause * 2, 2)

    def _ask(self, session_id: str, timeout: float) -> list[Document]:
        signature = hmac.digest(self._key.encode(), session_id.encode(), "sha256").hex()
        answer = decoded(self._agent.post(session_id, {"agentcore_eval_tap": signature}, timeout).text)
        fields = answer if isinstance(answer, dict) else {}
        if isinstance(fields.get("spans"), list):
            return [span for span in fields["spans"] if is_telemetry(span) and session_of(span) in (None, session_id)]
        raise TapRefused(_REFUSALS.get(str(fields.get("agentcore_eval_tap_error")), _NO_TAP))
