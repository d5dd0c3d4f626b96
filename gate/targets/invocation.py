"""Invoking the agent, and telling a slow start from throttling from a crash."""

import re
import threading
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import urlsplit

from gate.clients.aws import failure
from gate.clients.http import LONGEST_QUOTED, BrokenOff, Caller, Response, SigV4, TooSlow, Unreachable, send
from gate.clients.pacing import Cancellation, RateLimiter
from gate.config.runtime import Runtime
from gate.engine.context import Context
from gate.model.errors import BadInput, CallFailed, GateError, Throttled, Transient, Unmeasurable
from gate.model.turns import Turn
from gate.model.values import Json, shortened
from gate.replies.read import with_reply
from gate.traces.completeness import parent_for

SESSION_HEADER = "X-Amzn-Bedrock-AgentCore-Runtime-Session-Id"
NEW_SESSIONS_A_SECOND = 25
STOP_TIMEOUT = 10.0
HURRIED_STOP = 3.0  # the runner gives a cancelled step 7.5 s in all
_THROTTLING = re.compile(
    r"throttl(ed|ing)|too ?many ?(requests|tokens)|(rate|quota).?(limit.?)?(exceeded|reached)|"
    r"rate.?limit(ed|error)|\(429\)",
    re.IGNORECASE,
)
# "Received error" means that the agent's own server answered, so it had started.
_STARTING = re.compile(
    r"\A(?!.*received error).*(when starting|is starting|not (yet )?ready|initiali[sz])", re.IGNORECASE | re.DOTALL
)
_LOOPBACK = re.compile(r"localhost|127\.[\d.]+|::1|0\.0\.0\.0")


class Starting(CallFailed):
    """Nothing ran, since the runtime is not up yet."""


class Crashed(CallFailed):
    """The agent failed during the turn. The message may hold its words."""


class Overloaded(Crashed):
    """The agent's own model throttled it."""


class Rejected(CallFailed):
    def __init__(self, answer: Response, status: int) -> None:
        super().__init__(f"The request was turned away with {answer.code}: {answer.message}")
        self.status = status
        self.by_the_agent = answer.status == 424


@dataclass(frozen=True)
class Address:
    """An agent or MCP server, in AgentCore or elsewhere."""

    name: str
    url: str
    stop_url: str | None = None

    @classmethod
    def of(cls, runtime: Runtime, context: Context) -> "Address":
        endpoint = context.aws.client("bedrock-agentcore").meta.endpoint_url
        return cls(runtime.name, runtime.url(endpoint, "invocations"), runtime.url(endpoint, "stopruntimesession"))

    @classmethod
    def at(cls, url: str, path: str) -> "Address":
        """`path` is the one that AgentCore's contract names. It is added unless the address has it."""
        parts = urlsplit(url)
        whole = parts.path if path in parts.path else parts.path.rstrip("/") + path
        return cls(parts._replace(query="").geturl(), parts._replace(path=whole).geturl())

    def unreachable(self, error: Unreachable, context: Context) -> GateError:
        if context.in_container and _LOOPBACK.fullmatch(urlsplit(self.url).hostname or ""):
            return BadInput(
                f"Nothing answers at {self.name}: in the action's container, loopback is the container itself. "
                "Start the server under services: and use the service's name, "
                "or run the agentcore-eval command on the runner."
            )
        return Starting(str(error))


def raise_for(answer: Response, caller: Caller) -> None:
    """What AgentCore's statuses mean, for agents and MCP servers alike."""
    said = f"{answer.code}: {answer.message}"
    if answer.status < 300:
        return
    if answer.status == 403 and isinstance(caller, SigV4):
        raise failure("bedrock-agentcore:InvokeAgentRuntime", answer.status, answer.code, answer.message)
    if answer.status in (401, 403):
        raise Rejected(answer, answer.status)
    if answer.status in (402, 429):
        raise Throttled(said)
    if answer.code == "RetryableConflictException" or (answer.status == 424 and _STARTING.match(said)):
        raise Starting(said)
    if answer.status == 424 and (inner := re.search(r"\((40[13])\)", said)):
        raise Rejected(answer, int(inner[1]))
    raise _crash(said) if answer.status == 424 else Transient(said) if answer.status >= 500 else CallFailed(said)


def once_started(context: Context, name: str, request: Callable[[], Response]) -> Response:
    started, announced = time.monotonic(), False
    while True:
        try:
            return request()
        except Starting as error:
            waited = time.monotonic() - started
            if waited > context.settings.ready_timeout:
                raise Unmeasurable(f"{name} did not start within {waited:.0f} s: {error}. Look at its logs.") from None
            if waited > 10 and not announced:
                context.console.info(f"Waiting for {name}: {error}")
                announced = True
            context.cancellation.sleep(min(0.25 + waited / 10, 3))


def _crash(said: str) -> Crashed:
    return (Overloaded if _THROTTLING.search(said) else Crashed)(said)


class Agent:
    def __init__(self, context: Context, address: Address, on_throttle: Callable[[], None]) -> None:
        self._context, self._address, self._on_throttle = context, address, on_throttle
        self._pace = (
            RateLimiter(context.cancellation, NEW_SESSIONS_A_SECOND)
            if address.stop_url
            else RateLimiter(context.cancellation)
        )
        self._open: dict[str, Caller] = {}
        self._answered: set[str] = set()  # open sessions that hold a share of the account's quota
        self._stopping = ThreadPoolExecutor(64, "stop")
        self._lock = threading.Lock()
        self.has_spoken = False
        self.left_running: set[str] = set()

    def say(self, session_id: str, turn: Turn, payload: Json, caller: Caller, pointer: str | None) -> Turn:
        """Send one turn, once. Raises Crashed or Transient if it may have run without giving a reply."""
        trace_id, parent = str(turn.trace_id), parent_for(str(turn.trace_id))
        tracing = {
            "traceparent": f"00-{trace_id}-{parent}-01",
            "X-Amzn-Trace-Id": f"Root=1-{trace_id[:8]}-{trace_id[8:]};Parent={parent};Sampled=1",
            "baggage": f"session.id={session_id}",
        }
        answer = self.post(session_id, payload, caller, tracing)
        self.has_spoken = True
        turn = with_reply(turn, answer.content_type, answer.text, pointer)
        if turn.error:
            raise _crash(turn.error)
        return turn.replace(seconds=round(answer.seconds, 3))

    def post(self, session_id: str, payload: Json, caller: Caller, headers: Mapping[str, str] = {}) -> Response:
        def request() -> Response:
            with self._lock:
                self._context.cancellation.check()
                self._open[session_id] = caller
            answer = self._send(payload, caller, {SESSION_HEADER: session_id, **headers})
            self._answered.add(session_id)
            return answer

        def paced() -> Response:
            try:
                return self._pace.outlast_throttling(request, lambda: int(session_id not in self._answered))
            except Throttled as error:
                if self._answered - {session_id}:  # they free their quota when their spans are in
                    raise Starting(str(error)) from None
                raise

        return once_started(self._context, self._address.name, paced)

    def _send(self, payload: Json, caller: Caller, headers: Mapping[str, str]) -> Response:
        direct = not self._address.stop_url  # with no runtime in between, every failure is the agent's own
        try:
            answer = send(
                self._context.http, self._address.url, payload, caller, headers, self._context.settings.turn_timeout
            )
        except Unreachable as error:
            problem = self._address.unreachable(error, self._context)
            raise Crashed(f"it has gone down: {error}") if direct and self.has_spoken else problem from None
        except BrokenOff as error:
            raise (Crashed if direct or isinstance(error, TooSlow) else Transient)(str(error)) from None
        if direct and (answer.status == 429 or answer.status >= 500):
            raise _crash(f"({answer.status}) {shortened(answer.text, LONGEST_QUOTED)}")
        if answer.status in (402, 429):
            self._on_throttle()
        raise_for(answer, caller)
        return answer

    def stop(self, session_id: str) -> None:
        """In the background: no verdict waits for it."""
        with self._lock:
            caller = self._open.pop(session_id, None)
            if caller and self._address.stop_url:
                self.left_running.add(session_id)
                self._stopping.submit(self._stop, session_id, caller, self._address.stop_url)
            else:
                self._answered.discard(session_id)

    def stop_all(self) -> None:
        for session_id in list(self._open):
            self.stop(session_id)
        wait(
            [ThreadPoolExecutor(1).submit(self._stopping.shutdown)],
            HURRIED_STOP if self._context.cancellation.cause else None,
        )

    def _stop(self, session_id: str, caller: Caller, url: str) -> None:
        def request() -> None:
            answer = send(self._context.http, url, {}, caller, {SESSION_HEADER: session_id}, STOP_TIMEOUT)
            if answer.status in (409, 429) or answer.status >= 500:
                raise Transient(answer.code)
            if answer.status in (200, 404) or session_id not in self._answered:
                self.left_running.discard(session_id)

        with suppress(GateError):
            RateLimiter(Cancellation()).call(request)
        self._answered.discard(session_id)
