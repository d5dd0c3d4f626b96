"""The span tap: hands a session's finished spans to agentcore-eval, so that it need not wait for CloudWatch.

    from agentcore_eval_tap import Tap

    app.add_middleware(Tap)  # BedrockAgentCoreApp, Starlette, FastAPI
    app = Tap(app)           # or any other ASGI app

Nothing is recorded unless AGENTCORE_EVAL_TAP_KEY is set. Spans stay in this process, so serve with one worker.
If you set up a tracer provider, do it before the first request: the tap installs one when it finds none.
This file needs only the OpenTelemetry SDK.

In agentcore-eval's own sessions, with or without a key, the tap also flushes the exporters at the end of each turn.
AgentCore can freeze an idle microVM before the next scheduled export, which keeps the last spans out of CloudWatch.

A suite's stubs answer in place of the tools that you mark, in that scenario's sessions only:

    @tool
    @stubbable               # under the framework's own decorator
    def issue_refund(order_id: str) -> str: ...

    stub_strands_tools()     # or, in Strands, once at start-up for every tool
"""

from __future__ import annotations

import asyncio
import base64
import copy
import functools
import hashlib
import hmac
import importlib
import inspect
import json
import logging
import math
import os
import threading
import time
from collections import Counter, OrderedDict, deque
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Mapping, MutableMapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import aclosing, contextmanager, nullcontext
from contextvars import ContextVar
from dataclasses import dataclass, field
from enum import Enum
from typing import Any, NamedTuple, TypeVar, overload

from opentelemetry import _logs, context, trace
from opentelemetry.sdk.trace import ReadableSpan, Span, SpanProcessor, TracerProvider
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

KEY_VARIABLE = "AGENTCORE_EVAL_TAP_KEY"
REQUEST_FIELD = "agentcore_eval_tap"
ERROR_FIELD = "agentcore_eval_tap_error"
STUBS_FIELD = "agentcore_eval_stubs"
STUBS_SIGNATURE_FIELD = "agentcore_eval_stubs_signature"
SESSION_HEADER = "x-amzn-bedrock-agentcore-runtime-session-id"
SESSION_PREFIX = "eval-"
STUBBED_SESSION_SUFFIX = "-stubbed"  # such a session is served only while its stubs are armed
LONGEST_FLUSH_SECONDS = 3.0

_MEBIBYTE = 2**20
_LONGEST_TAP_REQUEST = 4096
_LONGEST_STUBS_REQUEST = _MEBIBYTE
_BOOKKEEPING_BYTES_PER_SPAN = 512
_MOST_STUB_BYTES = 32 * _MEBIBYTE
_MOST_STUBBED_CALLS = 1000  # in one session
_STUBS_IDLE_SECONDS = 900
_GATEWAY_SEPARATOR = "___"

Message = MutableMapping[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]
App = Callable[[Message, Receive, Send], Awaitable[None]]
_SpanKey = tuple[int, int]
_Converter = Callable[[Any], Any]
_Function = TypeVar("_Function", bound=Callable[..., Any])

_log = logging.getLogger(__name__)


class Tap:
    """ASGI middleware that records each session's spans, and answers signed requests to read them or to arm stubs."""

    def __init__(self, app: App, max_bytes: int = 128 * _MEBIBYTE, max_session_bytes: int = 32 * _MEBIBYTE) -> None:
        self.app = app
        self._key = os.environ.get(KEY_VARIABLE, "").strip().encode()
        self._store = _Store(max_bytes, max_session_bytes)
        self._recorder = _Recorder(self._store)
        self._flusher = _Flusher()

    async def __call__(self, scope: Message, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["method"] != "POST":
            return await self.app(scope, receive, send)

        headers = {name.decode("latin-1").lower(): value.decode("latin-1") for name, value in scope["headers"]}
        session_id = headers.get(SESSION_HEADER, "")
        if not (session_id or scope["path"].endswith("/invocations")):  # an A2A agent is served at /
            return await self.app(scope, receive, send)
        body, receive = await _peek(
            receive, _LONGEST_STUBS_REQUEST if _is_stubbed(session_id) else _LONGEST_TAP_REQUEST
        )
        if request := _tap_request_in(body):
            return await _respond(send, self._answer(session_id, request))
        if _is_stubbed(session_id) and not _stubs.armed_for(session_id):
            # After a restart, or in another worker, the real tools would run.
            return await _respond(send, _encode({ERROR_FIELD: "not armed"}), status=503)
        recorded = self._key and session_id
        run = self._run_and_flush if session_id.startswith(SESSION_PREFIX) else self.app
        with (
            self._recorder.following(session_id, self._parent_context(headers)) if recorded else nullcontext(),
            _stubs.serving(session_id) if self._key else nullcontext(),
        ):
            return await run(scope, receive, send)

    async def _run_and_flush(self, scope: Message, receive: Receive, send: Send) -> None:
        """Run the app, and export its spans before the caller can tell that the response is complete."""
        flushed = False

        async def send_after_flushing(message: Message) -> None:
            nonlocal flushed
            if not flushed and _finishes_the_turn(message):
                flushed = True
                await self._flusher.flush()
            await send(message)

        try:
            await self.app(scope, receive, send_after_flushing)
        finally:
            # The request's own span ends after the response, and so may the spans of a turn that failed.
            await self._flusher.flush()

    def _answer(self, session_id: str, request: Mapping[str, Any]) -> bytes:
        if not self._key:
            return _encode({ERROR_FIELD: "no key"})
        if not self._is_signed(session_id, request[REQUEST_FIELD]):
            return _encode({ERROR_FIELD: "wrong key"})
        if STUBS_FIELD in request:
            return self._answer_about_stubs(session_id, str(request[STUBS_FIELD]), request.get(STUBS_SIGNATURE_FIELD))
        documents = self._store.read(session_id)
        if documents is None:
            return _encode({ERROR_FIELD: "overflow"})
        # Read after the spans, so that every stubbed call among them is listed.
        stubs = b',"stubs":' + _encode(_stubs.report(session_id)) if _is_stubbed(session_id) else b""
        return b'{"spans":[' + b",".join(documents) + b"]" + stubs + b"}"

    def _answer_about_stubs(self, session_id: str, stubs: str, signature: object) -> bytes:
        """Arm the stubs, if the request has any, and say how the session's stand."""
        if not (_is_stubbed(session_id) and self._is_signed(f"stubs\n{session_id}\n{stubs}", signature)):
            return _encode({ERROR_FIELD: "wrong key"})
        refusal = _stubs.arm(session_id, stubs) if stubs else None
        return _encode({"stubs": refusal or _stubs.report(session_id)})

    def _is_signed(self, text: str, signature: object) -> bool:
        expected = hmac.new(self._key, text.encode(errors="replace"), hashlib.sha256).hexdigest()
        return hmac.compare_digest(expected.encode(), str(signature).encode(errors="replace"))

    def _parent_context(self, headers: Mapping[str, str]) -> context.Context:
        current = context.get_current()
        if trace.get_current_span().get_span_context().is_valid or _opens_server_span(self.app):
            return current
        incoming = TraceContextTextMapPropagator().extract(headers, current)
        # An unsampled parent would silence spans that the agent records without the tap.
        return incoming if trace.get_current_span(incoming).get_span_context().trace_flags.sampled else current


def _is_stubbed(session_id: str) -> bool:
    return session_id.startswith(SESSION_PREFIX) and session_id.endswith(STUBBED_SESSION_SUFFIX)


def _finishes_the_turn(message: Message) -> bool:
    """Whether the handler has done its work: this starts a response of known length, or ends a streamed one."""
    if message["type"] == "http.response.start":
        return any(name.lower() == b"content-length" for name, _ in message.get("headers", ()))
    return message["type"] == "http.response.body" and not message.get("more_body")


class _Flusher:
    """Flushes OpenTelemetry's providers in a thread of its own, so that a slow exporter cannot stall the app."""

    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="agentcore-eval-flush")

    async def flush(self) -> None:
        try:
            await asyncio.wait_for(asyncio.wrap_future(self._thread.submit(self._flush)), LONGEST_FLUSH_SECONDS)
        except Exception as error:  # telemetry must never fail a turn
            _log.warning("The tap could not flush the exporters: %r", error)

    @staticmethod
    def _flush() -> None:
        # Spans go first: ADOT turns their text into log records as it exports them.
        for provider in (trace.get_tracer_provider(), _logs.get_logger_provider()):
            if hasattr(provider, "force_flush"):
                provider.force_flush(int(LONGEST_FLUSH_SECONDS * 1000))


def _opens_server_span(app: object) -> bool:
    """Whether OpenTelemetry's middleware runs further in. It ignores the request's headers once a span is current."""
    for _ in range(64):  # some wrappers are their own `app`
        if type(app).__name__ == "OpenTelemetryMiddleware" or getattr(app, "_is_instrumented_by_opentelemetry", False):
            return True
        app = getattr(app, "app", None)
        if app is None:
            break
    return False


async def _peek(receive: Receive, longest: int) -> tuple[bytes, Receive]:
    """The request's body if it is short enough to be a tap request, and a `receive` that starts from the top."""
    messages: deque[Message] = deque()
    body = b""
    while True:
        messages.append(await receive())
        body += messages[-1].get("body", b"")[: longest + 1]
        if len(body) > longest or not messages[-1].get("more_body"):
            break

    async def replay() -> Message:
        return messages.popleft() if messages else await receive()

    return (body if len(body) <= longest else b""), replay


def _tap_request_in(body: bytes) -> dict[str, Any] | None:
    try:
        payload = json.loads(body)
    except (ValueError, RecursionError):
        return None
    return payload if isinstance(payload, dict) and REQUEST_FIELD in payload else None


async def _respond(send: Send, body: bytes, status: int = 200) -> None:
    headers = [(b"content-type", b"application/json"), (b"content-length", str(len(body)).encode())]
    # An answer to the gate is always a 200: AgentCore turns any other status into a 424 without the body.
    await send({"type": "http.response.start", "status": status, "headers": headers})
    await send({"type": "http.response.body", "body": body})


class _Recorder(SpanProcessor):
    """Works out which session each span belongs to, and copies the span to the store when it ends."""

    def __init__(self, store: _Store) -> None:
        self._store = store
        # Both are needed: instrumented threads inherit only OpenTelemetry's context, and its middleware replaces that.
        self._session_key = context.create_key("agentcore-eval-session")
        self._session: ContextVar[str | None] = ContextVar("agentcore-eval-session", default=None)
        self._provider: trace.TracerProvider | None = None

    @contextmanager
    def following(self, session_id: str, parent: context.Context) -> Iterator[None]:
        """Spans started inside belong to the session."""
        self._register()
        self._store.open(session_id)
        server_span = trace.get_current_span(parent)
        if server_span.is_recording():
            self._store.claim(session_id, _key_of(server_span.get_span_context()))
        attached = context.attach(context.set_value(self._session_key, session_id, parent))
        assigned = self._session.set(session_id)
        try:
            yield
        finally:
            self._session.reset(assigned)
            context.detach(attached)

    def _register(self) -> None:
        if isinstance(trace.get_tracer_provider(), trace.ProxyTracerProvider):
            trace.set_tracer_provider(TracerProvider())
        provider = trace.get_tracer_provider()
        if provider is self._provider:
            return
        self._provider = provider
        if hasattr(provider, "add_span_processor"):
            provider.add_span_processor(self)
        else:
            _log.warning("The tap cannot read spans from %s; use the SDK's TracerProvider.", type(provider).__name__)

    def on_start(self, span: Span, parent_context: context.Context | None = None) -> None:
        # The parent comes first: a long-lived thread keeps the context of the session that started it.
        session_id = (
            self._store.owner(_key_of(span.parent))
            or context.get_value(self._session_key, parent_context)
            or self._session.get()
        )
        if isinstance(session_id, str):
            self._store.claim(session_id, _key_of(span.context))

    def _on_ending(self, span: Span) -> None:
        # Runs before any exporter is given the span. ADOT's strips the conversation from it, in another thread.
        self.on_end(span)

    def on_end(self, span: ReadableSpan) -> None:
        key = _key_of(span.context)
        session_id = self._store.owner(key) or (span.attributes or {}).get("session.id")
        if isinstance(session_id, str) and self._store.lacks(session_id, key):
            self._store.keep(session_id, key, _encode(_document(span, session_id)))


def _key_of(span: trace.SpanContext | None) -> _SpanKey:
    return (span.trace_id, span.span_id) if span else (0, 0)


@dataclass
class _Recording:
    spans: dict[_SpanKey, bytes | None] = field(default_factory=dict)  # None until the span ends
    size: int = 0


class _Store:
    """Spans by session, within a memory bound. A session is kept whole or dropped whole, longest idle first."""

    def __init__(self, max_bytes: int, max_session_bytes: int) -> None:
        self._max_bytes = max_bytes
        self._max_session_bytes = min(max_session_bytes, max_bytes)
        self._size = 0
        self._recordings: OrderedDict[str, _Recording] = OrderedDict()
        self._owners: dict[_SpanKey, str] = {}
        self._dropped = _BloomFilter()
        self._lock = threading.RLock()  # the garbage collector can end a span in a thread that holds it

    def open(self, session_id: str) -> None:
        with self._lock:
            if session_id not in self._recordings and session_id not in self._dropped:
                self._recordings[session_id] = _Recording()
                self._grow(session_id, _BOOKKEEPING_BYTES_PER_SPAN + len(session_id))

    def owner(self, span: _SpanKey) -> str | None:
        return self._owners.get(span)

    def claim(self, session_id: str, span: _SpanKey) -> None:
        with self._lock:
            if span not in self._owners and (recording := self._recordings.get(session_id)):
                self._owners[span] = session_id
                recording.spans[span] = None
                self._grow(session_id, _BOOKKEEPING_BYTES_PER_SPAN)

    def lacks(self, session_id: str, span: _SpanKey) -> bool:
        recording = self._recordings.get(session_id)
        return recording is not None and recording.spans.get(span) is None

    def keep(self, session_id: str, span: _SpanKey, document: bytes) -> None:
        with self._lock:
            self.claim(session_id, span)
            if recording := self._recordings.get(session_id):
                recording.spans[span] = document
                self._grow(session_id, len(document))

    def read(self, session_id: str) -> list[bytes] | None:
        """The session's finished spans, or None if it was dropped."""
        with self._lock:
            if session_id not in self._recordings:
                return None if session_id in self._dropped else []
            self._recordings.move_to_end(session_id)
            return list(filter(None, self._recordings[session_id].spans.values()))

    def _grow(self, session_id: str, size: int) -> None:
        self._recordings.move_to_end(session_id)
        self._recordings[session_id].size += size
        self._size += size
        if self._recordings[session_id].size > self._max_session_bytes:
            self._drop(session_id)
        while self._size > self._max_bytes:
            self._drop(next(iter(self._recordings)))

    def _drop(self, session_id: str) -> None:
        recording = self._recordings.pop(session_id)
        self._size -= recording.size
        self._dropped.add(session_id)
        for span in recording.spans:
            self._owners.pop(span, None)


class _BloomFilter:
    """A set of fixed size that never forgets, so a dropped session cannot come back with only its later spans."""

    def __init__(self) -> None:
        self._bits = bytearray(2 * _MEBIBYTE)

    def add(self, item: str) -> None:
        for byte, mask in self._places(item):
            self._bits[byte] |= mask

    def __contains__(self, item: str) -> bool:
        return all(self._bits[byte] & mask for byte, mask in self._places(item))

    def _places(self, item: str) -> list[tuple[int, int]]:
        words = memoryview(hashlib.sha256(item.encode()).digest()).cast("I")
        return [(word // 8 % len(self._bits), 1 << word % 8) for word in words]


def _document(span: ReadableSpan, session_id: str) -> dict[str, Any]:
    """The span as CloudWatch stores it and Evaluate takes it."""
    trace_id, span_id = _key_of(span.context)
    scope = span.instrumentation_scope
    start, end = span.start_time or 0, span.end_time or 0
    return _without_blanks(
        resource={"attributes": _plain(span.resource.attributes)},
        scope=_without_blanks(name=scope.name, version=scope.version) if scope else {},
        traceId=trace.format_trace_id(trace_id),
        spanId=trace.format_span_id(span_id),
        parentSpanId=trace.format_span_id(span.parent.span_id) if span.parent else None,
        name=span.name,
        kind=span.kind.name,
        startTimeUnixNano=start,
        endTimeUnixNano=end,
        durationNano=end - start,
        attributes={**_plain(span.attributes or {}), "session.id": session_id},
        events=[
            {"timeUnixNano": event.timestamp, "name": event.name, "attributes": _plain(event.attributes or {})}
            for event in span.events
        ],
        status=_without_blanks(code=span.status.status_code.name, message=span.status.description),
    )


def _without_blanks(**fields: Any) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value not in (None, "", [])}


def _plain(value: Any) -> Any:
    """An attribute value in types that JSON has."""
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)
    if isinstance(value, Mapping):
        return {str(name): _plain(item) for name, item in value.items()}
    if isinstance(value, Sequence) and not isinstance(value, str):
        return [_plain(item) for item in value]
    return value


def _encode(value: object) -> bytes:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=str).encode(errors="replace")


# Stubs


class StubError(RuntimeError):
    """What a stubbed tool raises: the suite's `error`, or the tap's refusal to run the real tool."""


@overload
def stubbable(function: _Function, /) -> _Function: ...
@overload
def stubbable(*, name: str | None = None, convert: _Converter | None = None) -> Callable[[_Function], _Function]: ...
def stubbable(function: Any = None, /, *, name: str | None = None, convert: _Converter | None = None) -> Any:
    """Mark a tool's function, so that a suite can stub it.

    Give `name` if the tool is not named after the function, and `convert` to turn a stub's JSON into the type that
    the function returns.
    """
    if function is None:
        return functools.partial(stubbable, name=name, convert=convert)
    if not inspect.isroutine(function) or hasattr(function, "tool_spec"):
        raise TypeError("stubbable takes a function. Put it under the framework's own decorator.")
    tool, signature = name or function.__name__, inspect.signature(function)
    _stubs.stubbable.add(tool)

    def answer(args: Any, kwargs: Any) -> _Answer:
        return _stubs.answer(tool, lambda: _named_arguments(signature, args, kwargs))._replace(convert=convert)

    wrapper = functools.wraps(function)(_wrapper_like(function, answer))
    wrapper.stubbable_as = tool  # type: ignore[attr-defined]
    return wrapper


def _wrapper_like(function: Callable[..., Any], answer: Callable[[Any, Any], _Answer]) -> Callable[..., Any]:
    """A function of the same kind, since that is how frameworks decide how to call a tool."""

    def call(*args: Any, **kwargs: Any) -> Any:
        stub = answer(args, kwargs).after_blocking()
        return function(*args, **kwargs) if stub.passthrough else stub.give()

    async def call_async(*args: Any, **kwargs: Any) -> Any:
        stub = await answer(args, kwargs).after_waiting()
        return await function(*args, **kwargs) if stub.passthrough else stub.give()

    def generate(*args: Any, **kwargs: Any) -> Any:
        stub = answer(args, kwargs).after_blocking()
        return (yield from function(*args, **kwargs) if stub.passthrough else [stub.give()])

    async def generate_async(*args: Any, **kwargs: Any) -> Any:
        stub = await answer(args, kwargs).after_waiting()
        if not stub.passthrough:
            yield stub.give()
            return
        async with aclosing(function(*args, **kwargs)) as items:
            async for item in items:
                yield item

    if inspect.isasyncgenfunction(function):
        return generate_async
    if inspect.isgeneratorfunction(function):
        return generate
    return call_async if inspect.iscoroutinefunction(function) else call


def _named_arguments(signature: inspect.Signature, args: Any, kwargs: Any) -> dict[str, Any]:
    bound = signature.bind_partial(*args, **kwargs)
    bound.apply_defaults()
    return {**bound.arguments, **kwargs}


def stub_strands_tools(*inner_tools: str) -> None:
    """Let a suite stub every tool of every Strands agent in this process. Call it once, at start-up.

    `inner_tools` names those that a turn's first agent lacks, since the tap cannot see them in time.
    """
    _stubs.inner_tools.update(inner_tools)
    if _stubs.covers_strands:
        return
    hooks = importlib.import_module("strands.hooks")
    invoke_callbacks = hooks.HookRegistry.invoke_callbacks_async

    # An ordinary hook would miss the agents that it was not given to, and a later hook could undo it.
    @functools.wraps(invoke_callbacks)
    async def invoke_then_stub(registry: Any, event: Any, *args: Any, **kwargs: Any) -> Any:
        outcome = await invoke_callbacks(registry, event, *args, **kwargs)
        if _stubs.in_use and isinstance(event, hooks.BeforeModelCallEvent | hooks.BeforeToolCallEvent):
            _stubs.found(event.agent.tool_names)
            if isinstance(event, hooks.BeforeToolCallEvent):
                _replace_strands_tool(event)
        return outcome

    hooks.HookRegistry.invoke_callbacks_async = invoke_then_stub
    _stubs.covers_strands = True


def _replace_strands_tool(event: Any) -> None:
    tool, name = event.selected_tool, event.tool_use["name"]
    if tool is None or tool.tool_name != name:  # a hook may have renamed the call
        tool = event.agent.tool_registry.registry.get(name, tool)
    if tool is not None and getattr(tool, "stubbable_as", None) != name and _stubs.may_answer(name):
        event.selected_tool = _StrandsStub(tool)


class _StrandsStub:
    """A Strands tool that is like another in all but how it runs."""

    def __init__(self, tool: Any) -> None:
        self._tool = tool

    def __getattr__(self, name: str) -> Any:
        return getattr(self._tool, name)

    async def stream(self, tool_use: Mapping[str, Any], *args: Any, **kwargs: Any) -> AsyncIterator[Any]:
        stub = await _stubs.answer(tool_use["name"], lambda: tool_use["input"]).after_waiting()
        if stub.passthrough:
            async with aclosing(self._tool.stream(tool_use, *args, **kwargs)) as events:
                async for event in events:
                    yield event
            return
        content = stub.result if stub.error is None else stub.error
        yield {
            "toolUseId": tool_use["toolUseId"],
            "status": "success" if stub.error is None else "error",
            "content": [{"text": content if isinstance(content, str) else _encode(content).decode()}],
        }


class _Answer(NamedTuple):
    """What becomes of one call to a tool."""

    result: Any = None
    error: str | None = None
    delay: float = 0
    passthrough: bool = False  # the real tool runs
    convert: _Converter | None = None

    def after_blocking(self) -> _Answer:
        if self.delay:
            time.sleep(self.delay)
        return self

    async def after_waiting(self) -> _Answer:
        if self.delay:
            await asyncio.sleep(self.delay)
        return self

    def give(self) -> Any:
        if self.error is not None:
            raise StubError(self.error)
        result = copy.deepcopy(self.result)
        return self.convert(result) if self.convert else result


_REAL_TOOL = _Answer(passthrough=True)
_NOT_RUN = _Answer(error="The tool was not run: this is a test, and it has no stub for this call.")


def _means(written: str, tool: str) -> bool:
    """Whether a stub's name means this tool. A bare name stands for that tool behind any Gateway target."""
    return tool == written or tool.endswith(_GATEWAY_SEPARATOR + written)


def _matches(actual: Any, wanted: Any) -> bool:
    """Whether an argument has the wanted value. An object may have other fields too."""
    if isinstance(actual, Enum):
        actual = actual.value
    if isinstance(actual, str) != isinstance(wanted, str):  # a model may well send 1182 as "1182"
        if str(actual) == wanted and not isinstance(actual, bool | None):
            return True  # such as a date that the framework has parsed
        actual, wanted = _parsed(actual), _parsed(wanted)
    if isinstance(wanted, dict):
        fields = actual if isinstance(actual, Mapping) else getattr(actual, "__dict__", None)
        if fields is None:
            return False
        return all(name in fields and _matches(fields[name], value) for name, value in wanted.items())
    if isinstance(wanted, list):
        return isinstance(actual, list | tuple) and len(actual) == len(wanted) and all(map(_matches, actual, wanted))
    return bool(actual == wanted) and isinstance(actual, bool) == isinstance(wanted, bool)


def _parsed(value: Any) -> Any:
    """What a text spells in JSON, or else the value itself."""
    try:
        return json.loads(value) if isinstance(value, str) else value
    except (ValueError, RecursionError):
        return value


@dataclass(eq=False)
class _SessionStubs:
    """One session's stubs, and what they have answered."""

    text: str  # as it was signed
    by_tool: dict[str, list[dict[str, Any]]]
    unseen: set[str]  # stubbed names that no Strands agent has yet been seen to have
    last_used: float = field(default_factory=time.monotonic)
    calls: list[dict[str, Any]] = field(default_factory=list)
    counts: Counter[tuple[str, int]] = field(default_factory=Counter)
    problem: str | None = None

    @property
    def size(self) -> int:
        return 2 * len(self.text) + _BOOKKEEPING_BYTES_PER_SPAN * (len(self.calls) + 1)

    def name_for(self, tool: str) -> str | None:
        return max((written for written in self.by_tool if _means(written, tool)), key=len, default=None)

    def covers(self, tool: str) -> bool:
        """Whether a call to this tool may be stubbed.

        While a stub's tool is unseen its name may be misspelt, so any tool could be the one that was meant.
        """
        return bool(self.unseen or self.name_for(tool))

    def answer(self, tool: str, arguments: Any) -> _Answer:
        if len(self.calls) >= _MOST_STUBBED_CALLS:
            self.problem = "too many calls"
            return _NOT_RUN
        if not (name := self.name_for(tool)):
            self.problem = "tool seen late"
        stub = self._choose(name, arguments) if name else None
        span = trace.format_span_id(trace.get_current_span().get_span_context().span_id)
        answer = _Answer(**stub["answer"]) if stub else _NOT_RUN
        call = {"tool": tool, "stub": stub and stub["id"], "span": span, "time": time.time_ns()}
        self.calls.append(call | {"passthrough": answer.passthrough, "failed": answer.error is not None})
        return answer

    def _choose(self, name: str, arguments: Any) -> dict[str, Any] | None:
        """The first stub that fits. Each counts the calls that have its arguments, whichever stub answers them."""
        fitting = []
        for place, stub in enumerate(self.by_tool[name]):
            if not stub["arguments"] or _matches(arguments, stub["arguments"]):
                self.counts[name, place] += 1
                if stub["call"] in (None, self.counts[name, place]):
                    fitting.append(stub)
        return fitting[0] if fitting else None


@dataclass(eq=False)
class _Request:
    """A request that the agent is serving, or has served. Its tasks and threads inherit it."""

    stubs: _SessionStubs | None


class _Stubs:
    """The stubs that are armed in this process, and the rule for whose a call gets."""

    def __init__(self) -> None:
        self.stubbable: set[str] = set()
        self.inner_tools: set[str] = set()
        self.covers_strands = False
        self.in_use = False  # until the first are armed, a tool's call costs one look at this
        self._armed: dict[str, _SessionStubs] = {}
        self._under_way: set[_Request] = set()
        self._served: set[str] = set()  # two sessions at most, which is enough to tell that there are several
        self._request: ContextVar[_Request | None] = ContextVar("agentcore-eval-request", default=None)
        self._request_key = context.create_key("agentcore-eval-request")
        self._lock = threading.RLock()

    def arm(self, session_id: str, text: str) -> dict[str, Any] | None:
        """Arm a session's stubs, or return why not. Arming the same ones again changes nothing."""
        by_tool = json.loads(text)
        known = self.stubbable | self.inner_tools
        unseen = {name for name in by_tool if not any(_means(name, tool) for tool in known)}
        if unseen and not self.covers_strands:
            return {"problem": "no such tool", "tools": sorted(unseen)}
        stubs = _SessionStubs(text, by_tool, unseen)
        with self._lock:
            if armed := self._armed.get(session_id):
                return None if armed.text == text else {"problem": "other stubs"}
            if not self._make_room(stubs.size):
                return {"problem": "full"}
            self._armed[session_id], self.in_use = stubs, True
        return None

    def _make_room(self, size: int) -> bool:
        """Drop idle sessions' stubs, oldest first. The tap refuses those sessions' prompts from then on."""
        busy = {request.stubs for request in self._under_way}
        excess = size + sum(stubs.size for stubs in self._armed.values()) - _MOST_STUB_BYTES
        for session_id, stubs in list(self._armed.items()):
            if stubs not in busy and (excess > 0 or time.monotonic() - stubs.last_used > _STUBS_IDLE_SECONDS):
                excess -= self._armed.pop(session_id).size
        return excess <= 0

    def armed_for(self, session_id: str) -> _SessionStubs | None:
        return self._armed.get(session_id)

    def report(self, session_id: str) -> dict[str, Any]:
        with self._lock:
            if not (stubs := self._armed.get(session_id)):
                return {"problem": "not armed"}
            digest = hashlib.sha256(stubs.text.encode()).hexdigest()
            return {"armed": digest, "calls": [*stubs.calls], "unseen": sorted(stubs.unseen), "problem": stubs.problem}

    @contextmanager
    def serving(self, session_id: str) -> Iterator[None]:
        """Tools that are called inside get this session's stubs."""
        with self._lock:
            request = _Request(self._armed.get(session_id))
            self._under_way.add(request)
            if len(self._served) < 2:
                self._served.add(session_id)
        # Both are needed, as for spans.
        attached, assigned = context.attach(context.set_value(self._request_key, request)), self._request.set(request)
        try:
            yield
        finally:
            self._request.reset(assigned)
            context.detach(attached)
            with self._lock:
                self._under_way.remove(request)
                if request.stubs:
                    request.stubs.last_used = time.monotonic()

    def found(self, tools: Sequence[str]) -> None:
        """Take note of the tools that the current session's agent has."""
        with self._lock:
            if (request := self._current_request()) and (stubs := request.stubs):
                stubs.unseen = {name for name in stubs.unseen if not any(_means(name, tool) for tool in tools)}

    def may_answer(self, tool: str) -> bool:
        with self._lock:
            return bool(self._covering(tool))

    def answer(self, tool: str, arguments: Callable[[], Any]) -> _Answer:
        if not self.in_use:
            return _REAL_TOOL
        with self._lock:
            if not (covering := self._covering(tool)):
                return _REAL_TOOL
            if self._current_request():
                return covering[0].answer(tool, arguments())
            for stubs in covering:
                stubs.problem = "unknown session"
            return _NOT_RUN

    def _covering(self, tool: str) -> list[_SessionStubs]:
        """The stubs that a call to this tool may be under: its session's, or any if its session cannot be told."""
        if request := self._current_request():
            candidates = [request.stubs]
        else:
            now = time.monotonic()
            candidates = [request.stubs for request in (*self._under_way, *self._inherited())]
            candidates += [stubs for stubs in self._armed.values() if now - stubs.last_used < _STUBS_IDLE_SECONDS]
        return [stubs for stubs in candidates if stubs and stubs.covers(tool)]

    def _inherited(self) -> set[_Request]:
        found = (self._request.get(), context.get_value(self._request_key))
        return {request for request in found if isinstance(request, _Request)}

    def _current_request(self) -> _Request | None:
        """The request that this code works for, if that can be told."""
        if len(self._served) == 1 and (stubs := self._armed.get(next(iter(self._served)))):
            return _Request(stubs)  # there is no other session, as in an AgentCore microVM
        # A worker that outlives the request that started it may be working for any other by now.
        inherited = self._inherited() & self._under_way
        return inherited.pop() if len(inherited) == 1 else None


_stubs = _Stubs()
