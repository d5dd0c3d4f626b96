"""Invoking an agent over HTTP, and keeping track of its sessions."""

import re
import threading
import time
from collections.abc import Callable, Mapping
from concurrent.futures import Future, wait
from contextlib import suppress
from dataclasses import dataclass
from typing import TypeVar
from urllib.parse import urlsplit

from gate.clients.aws import failure
from gate.clients.bundle import Clients
from gate.clients.http import LONGEST_QUOTED, BrokenOff, Caller, Endless, Response, SigV4, TooSlow, Unreachable
from gate.clients.pacing import Cancellation, RateLimiter
from gate.config.runtime import Runtime
from gate.config.settings import Settings
from gate.model.errors import BadInput, CallFailed, GateError, Throttled, Transient, Unmeasurable
from gate.model.turns import Turn
from gate.model.values import Json, shortened
from gate.targets.contracts.http import Contract
from gate.targets.protocol import Crashed, Interrupted, Message, Rejected, Runaway, crash
from gate.targets.startup import Starting, Startup, start_error
from gate.traces.completeness import parent_for

SESSION_HEADER = "X-Amzn-Bedrock-AgentCore-Runtime-Session-Id"
NEW_SESSIONS_A_SECOND = 25
STOP_TIMEOUT = 10.0
WAKE_SECONDS = 7  # OpenTelemetry exports every 5 s
HURRIED_STOP = 3.0  # the runner gives a cancelled step 7.5 s in all
T = TypeVar("T")
_WRONG_REQUEST = (400, 404, 405, 422)
_PROTOCOL_HINT = "Check agent-url and the suite's payload. If the agent speaks A2A or AG-UI, set protocol."
_GATEWAY = re.compile(r"([\w-]+)\.gateway\.bedrock-agentcore\.([\w-]+)\.amazonaws\.com")
_LOOPBACK = re.compile(r"localhost|127\.[\d.]+|::1|0\.0\.0\.0")


@dataclass(frozen=True)
class Address:
    """An agent or MCP server, in AgentCore or elsewhere."""

    name: str
    url: str
    stop_url: str | None = None
    command_url: str | None = None
    is_harness: bool = False

    @classmethod
    def of(cls, runtime: Runtime, clients: Clients) -> "Address":
        endpoint = clients.aws.client("bedrock-agentcore").meta.endpoint_url
        url, stop, command = (runtime.url(endpoint, path) for path in ("invocations", "stopruntimesession", "commands"))
        return cls(runtime.name, url, stop, command, runtime.is_harness)

    @classmethod
    def at(cls, url: str, path: str) -> "Address":
        """The address of a server outside AgentCore. The contract's `path` is added unless the URL has it."""
        parts = urlsplit(url)
        whole = parts.path if path in parts.path else parts.path.rstrip("/") + path
        return cls(parts._replace(query="").geturl(), parts._replace(path=whole).geturl())

    @property
    def signing_region(self) -> str | None:
        """The region to sign for, if this is a Gateway's address."""
        gateway = gateway_at(self.url)
        return gateway[1] if gateway else None

    @property
    def action(self) -> str:
        """The IAM action that a signed request needs."""
        if self.is_harness:
            return "InvokeHarness and InvokeAgentRuntime"
        return "InvokeGateway" if gateway_at(self.url) else "InvokeAgentRuntime"

    def unreachable(self, error: Unreachable, clients: Clients) -> GateError:
        if clients.in_container and _LOOPBACK.fullmatch(urlsplit(self.url).hostname or ""):
            return BadInput(
                f"Nothing answers at {self.name}: in the action's container, loopback is the container itself. "
                "Run the agentcore-eval command in a step of its own instead, with agent-command to start the agent."
            )
        return Starting(f"Nothing answers: {error}.")


def gateway_at(url: str) -> tuple[str, str] | None:
    """The id and region of the AgentCore Gateway that has this address, if one has."""
    found = _GATEWAY.fullmatch(urlsplit(url).hostname or "")
    return (found[1], found[2]) if found else None


def raise_for(answer: Response, caller: Caller, action: str = "InvokeAgentRuntime") -> None:
    """Raise the error that an HTTP status means on AgentCore, for agents and MCP servers alike."""
    said = f"{answer.code}: {answer.message}"
    if answer.status < 300:
        return
    if answer.status == 403 and isinstance(caller, SigV4):
        raise failure(f"bedrock-agentcore:{action}", answer.status, answer.code, answer.message)
    if answer.status in (401, 403):
        raise _rejected(answer, answer.status)
    if answer.status in (402, 429):
        raise Throttled(f"{answer.code}.", detail=answer.message, code=answer.code)
    if answer.code == "RetryableConflictException":
        raise Starting(f"{answer.code}.", detail=answer.message)
    if answer.status == 424 and (not_started := start_error(answer.message)):
        raise not_started
    if answer.status == 424 and (inner := re.search(r"\((40[13])\)", said)):
        raise _rejected(answer, int(inner[1]))
    if answer.status == 424:
        raise crash(said)
    raise (Transient if answer.status >= 500 else CallFailed)(
        f"{answer.code}.", detail=answer.message, code=answer.code
    )


def _rejected(answer: Response, status: int) -> Rejected:
    cause = f"The request was turned away with {answer.code}."
    return Rejected(cause, status, detail=answer.message, by_the_agent=answer.status == 424)


def once_started(clients: Clients, name: str, timeout: float, request: Callable[[], T]) -> T:
    """Repeat a request for as long as the runtime is starting."""
    started, announced = time.monotonic(), False
    while True:
        try:
            return request()
        except Starting as error:
            waited = time.monotonic() - started
            if waited > timeout:
                cause = f"{name} did not start within {waited:.0f} s. {error.cause} Look at its logs."
                raise Unmeasurable(cause, detail=error.detail) from None
            if waited > 10 and not announced:
                clients.console.info(f"Waiting for {name}. {error.cause}")
                announced = True
            clients.cancellation.sleep(min(0.25 + waited / 10, 3))


class Agent:
    """An agent that is reached over HTTP, and the sessions that are open with it."""

    def __init__(self, clients: Clients, address: Address, settings: Settings, on_throttle: Callable[[], None]) -> None:
        self._ready_timeout, self._turn_timeout = settings.ready_timeout, settings.turn_timeout
        self._clients, self._address, self._on_throttle = clients, address, on_throttle
        self._pace = (
            RateLimiter(clients.cancellation, NEW_SESSIONS_A_SECOND)
            if address.stop_url
            else RateLimiter(clients.cancellation)
        )
        self._open: dict[str, Caller] = {}
        self._answered: set[str] = set()  # open sessions that hold a share of the account's quota
        self._stopping = clients.pool(64, "stop")
        self._waking = clients.pool(32, "wake")
        self._stops: set[Future[None]] = set()
        self._lock = threading.Lock()
        self._has_answered = False
        self._protocol_is_assumed = not settings.protocol
        self._startup = Startup(address.name)
        self._can_wake = bool(address.command_url)
        self.contract = Contract()  # replaced before the first request, once the protocol is known
        self.left_running: set[str] = set()

    def say(self, message: Message, caller: Caller, pointer: str | None) -> Turn:
        """Send one prompt, once. Raises Crashed or Transient if it may have run without giving a reply."""
        trace_id, parent = message.trace_id, parent_for(message.trace_id)
        tracing = {
            "traceparent": f"00-{trace_id}-{parent}-01",
            "X-Amzn-Trace-Id": f"Root=1-{trace_id[:8]}-{trace_id[8:]};Parent={parent};Sampled=1",
            "baggage": f"session.id={message.session_id}",
        }
        turn = Turn(prompt=message.prompt, trace_id=trace_id)

        def post(body: Json, headers: Mapping[str, str]) -> Response:
            return self.post(message.session_id, body, caller, self._turn_timeout, {**tracing, **headers})

        try:
            answer = self.contract.send(message, post)
        except Endless as error:
            raise Runaway(f"The agent's reply did not end: {error}.") from None
        except BrokenOff as error:
            # What arrived before the break has reached the caller, so checks must see it.
            received = self.contract.read(turn, message, error.partial, pointer) if error.partial else None
            is_the_agents = isinstance(error, TooSlow) or not self._address.stop_url
            raise (Crashed if is_the_agents else Interrupted)(str(error), received) from None
        self._has_answered = True
        return self.contract.read(turn, message, answer, pointer).replace(seconds=round(answer.seconds, 3))

    def caller_of(self, session_id: str) -> Caller | None:
        return self._open.get(session_id)

    def post(
        self, session_id: str, payload: Json, caller: Caller, timeout: float, headers: Mapping[str, str] = {}
    ) -> Response:
        """Make one invocation, once the runtime has started and has room for the session."""

        def request() -> Response:
            with self._lock:
                self._clients.cancellation.check()
                self._open[session_id] = caller
            answer = self._send(payload, caller, {SESSION_HEADER: session_id, **headers}, timeout)
            self._answered.add(session_id)
            return answer

        def paced() -> Response:
            try:
                with self._startup.attempt(session_id):
                    return self._pace.outlast_throttling(request, lambda: int(session_id not in self._answered))
            except Throttled as error:
                if self._answered - {session_id}:  # they free their quota when their spans are in
                    raise Starting(error.cause, detail=error.detail) from None
                raise

        return once_started(self._clients, self._address.name, self._ready_timeout, paced)

    def _send(self, payload: Json, caller: Caller, headers: Mapping[str, str], timeout: float) -> Response:
        direct = not self._address.stop_url  # with no runtime in between, every failure is the agent's own
        try:
            answer = self._clients.http.send(self._address.url, payload, caller, headers, timeout)
        except Unreachable as error:
            problem = self._address.unreachable(error, self._clients)
            raise Crashed(f"it has gone down: {error}") if direct and self._has_answered else problem from None
        answer = answer if direct else self.contract.with_status(answer)
        if direct and (answer.status == 429 or answer.status >= 500):
            raise crash(f"({answer.status}) {shortened(answer.text, LONGEST_QUOTED)}")
        if answer.status in (402, 429):
            self._on_throttle()
        if direct and answer.status in _WRONG_REQUEST and self._protocol_is_assumed and not self._has_answered:
            raise CallFailed(f"{answer.code}. {_PROTOCOL_HINT}", detail=answer.message, code=answer.code)
        raise_for(answer, caller, self._address.action)
        return answer

    def wake(self, session_id: str) -> None:
        """Keep an idle session running for a few seconds, in the background, so that it exports its last spans.

        This runs `sleep` in the session's container. Any request to the agent itself could be taken for a prompt.
        """
        if self._can_wake and (caller := self._open.get(session_id)):
            self._waking.submit(self._wake, session_id, caller)

    def _wake(self, session_id: str, caller: Caller) -> None:
        command = {"command": f"sleep {WAKE_SECONDS}", "timeout": 2 * WAKE_SECONDS}
        with suppress(GateError):
            if self._can_wake and session_id in self._open:  # a command would start a stopped session again
                answer = self._clients.http.send(
                    str(self._address.command_url), command, caller, {SESSION_HEADER: session_id}, 3 * WAKE_SECONDS
                )
                if answer.status in (401, 403):
                    self._can_wake = False

    def stop(self, session_id: str) -> None:
        """Stop a session in the background: no verdict waits for it."""
        self.contract.forget(session_id)
        with self._lock:
            caller = self._open.pop(session_id, None)
            if caller and self._address.stop_url:
                self.left_running.add(session_id)
                self._stops.add(
                    stopping := self._stopping.submit(self._stop, session_id, caller, self._address.stop_url)
                )
                stopping.add_done_callback(self._stops.discard)
            else:
                self._answered.discard(session_id)

    def stop_all(self) -> None:
        for session_id in list(self._open):
            self.stop(session_id)
        wait(self._stops.copy(), HURRIED_STOP if self._clients.cancellation.cause else None)

    def _stop(self, session_id: str, caller: Caller, url: str) -> None:
        def request() -> None:
            answer = self._clients.http.send(
                url, {}, caller, {SESSION_HEADER: session_id}, STOP_TIMEOUT, cancellable=False
            )
            if answer.status in (409, 429) or answer.status >= 500:
                raise Transient(answer.code)
            if answer.status in (200, 404) or session_id not in self._answered:
                self.left_running.discard(session_id)

        with suppress(GateError):
            RateLimiter(Cancellation()).call(request)
        self._answered.discard(session_id)
