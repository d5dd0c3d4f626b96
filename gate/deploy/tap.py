"""The span tap: hands a session's finished spans to agentcore-eval, so that it need not wait for CloudWatch.

    from agentcore_eval_tap import Tap

    app.add_middleware(Tap)  # BedrockAgentCoreApp, Starlette, FastAPI
    app = Tap(app)           # or any other ASGI app

Nothing is recorded unless AGENTCORE_EVAL_TAP_KEY is set. Spans stay in this process, so serve with one worker.
If you set up a tracer provider, do it before the first request: the tap installs one when it finds none.
This file needs only the OpenTelemetry SDK.

In agentcore-eval's own sessions, with or without a key, the tap also flushes the exporters at the end of each turn.
AgentCore can freeze an idle microVM before the next scheduled export, which keeps the last spans out of CloudWatch.
"""

from __future__ import annotations

import asyncio
import base64
import hashlib
import hmac
import json
import logging
import math
import os
import threading
from collections import OrderedDict, deque
from collections.abc import Awaitable, Callable, Iterator, Mapping, MutableMapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

from opentelemetry import _logs, context, trace
from opentelemetry.sdk.trace import ReadableSpan, Span, SpanProcessor, TracerProvider
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

KEY_VARIABLE = "AGENTCORE_EVAL_TAP_KEY"
REQUEST_FIELD = "agentcore_eval_tap"
ERROR_FIELD = "agentcore_eval_tap_error"
SESSION_HEADER = "x-amzn-bedrock-agentcore-runtime-session-id"
SESSION_PREFIX = "eval-"
LONGEST_FLUSH_SECONDS = 3.0

_MEBIBYTE = 2**20
_LONGEST_TAP_REQUEST = 4096
_BOOKKEEPING_BYTES_PER_SPAN = 512

Message = MutableMapping[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]
App = Callable[[Message, Receive, Send], Awaitable[None]]
_SpanKey = tuple[int, int]

_log = logging.getLogger(__name__)


class Tap:
    """ASGI middleware that records each session's spans and answers signed requests for them."""

    def __init__(self, app: App, max_bytes: int = 128 * _MEBIBYTE, max_session_bytes: int = 32 * _MEBIBYTE) -> None:
        self.app = app
        self._key = os.environ.get(KEY_VARIABLE, "").strip().encode()
        self._store = _Store(max_bytes, max_session_bytes)
        self._recorder = _Recorder(self._store)
        self._flusher = _Flusher()

    async def __call__(self, scope: Message, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["method"] != "POST" or not scope["path"].endswith("/invocations"):
            return await self.app(scope, receive, send)

        headers = {name.decode("latin-1").lower(): value.decode("latin-1") for name, value in scope["headers"]}
        session_id = headers.get(SESSION_HEADER, "")
        body, receive = await _peek(receive)
        signature = _signature_in(body)
        if signature is not None:
            return await _respond(send, self._answer(session_id, signature))
        recorded = self._key and session_id
        run = self._run_and_flush if session_id.startswith(SESSION_PREFIX) else self.app
        with self._recorder.following(session_id, self._parent_context(headers)) if recorded else nullcontext():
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

    def _answer(self, session_id: str, signature: str) -> bytes:
        if not self._key:
            return _encode({ERROR_FIELD: "no key"})
        expected = hmac.new(self._key, session_id.encode(), hashlib.sha256).hexdigest()
        if not hmac.compare_digest(expected.encode(), signature.encode(errors="replace")):
            return _encode({ERROR_FIELD: "wrong key"})
        documents = self._store.read(session_id)
        if documents is None:
            return _encode({ERROR_FIELD: "overflow"})
        return b'{"spans":[' + b",".join(documents) + b"]}"

    def _parent_context(self, headers: Mapping[str, str]) -> context.Context:
        current = context.get_current()
        if trace.get_current_span().get_span_context().is_valid or _opens_server_span(self.app):
            return current
        incoming = TraceContextTextMapPropagator().extract(headers, current)
        # An unsampled parent would silence spans that the agent records without the tap.
        return incoming if trace.get_current_span(incoming).get_span_context().trace_flags.sampled else current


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


async def _peek(receive: Receive) -> tuple[bytes, Receive]:
    """The request's body if it is short enough to be a tap request, and a `receive` that starts from the top."""
    messages: deque[Message] = deque()
    body = b""
    while True:
        messages.append(await receive())
        body += messages[-1].get("body", b"")[: _LONGEST_TAP_REQUEST + 1]
        if len(body) > _LONGEST_TAP_REQUEST or not messages[-1].get("more_body"):
            break

    async def replay() -> Message:
        return messages.popleft() if messages else await receive()

    return (body if len(body) <= _LONGEST_TAP_REQUEST else b""), replay


def _signature_in(body: bytes) -> str | None:
    try:
        payload = json.loads(body)
    except (ValueError, RecursionError):
        return None
    return str(payload[REQUEST_FIELD]) if isinstance(payload, dict) and REQUEST_FIELD in payload else None


async def _respond(send: Send, body: bytes) -> None:
    headers = [(b"content-type", b"application/json"), (b"content-length", str(len(body)).encode())]
    # Always 200: AgentCore turns any other status into a 424 without the body.
    await send({"type": "http.response.start", "status": 200, "headers": headers})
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
