"""The agent's side of the tap: first as bare ASGI middleware, then in a real Strands agent."""

import ast
import asyncio
import hmac
import json
import os
import secrets
import shutil
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import requests
from opentelemetry import context, trace
from opentelemetry.instrumentation.asgi import OpenTelemetryMiddleware
from opentelemetry.sdk.trace import SpanProcessor, TracerProvider

from gate.deploy import tap
from gate.deploy.tap import Tap
from gate.traces.ids import Ids
from gate.traces.session import read_session
from tests.assistant.collector import collecting

KEY = "a-key-for-tests"
TRACE_ID, PARENT_ID = "ab" * 16, "cd" * 8


def signed(session_id, key=KEY):
    return {"agentcore_eval_tap": hmac.new(key.encode(), session_id.encode(), "sha256").hexdigest()}


async def exchange(app, session_id, payload, chunk=2**20, **headers):
    body = payload if isinstance(payload, bytes) else json.dumps(payload).encode()
    starts = range(0, len(body) or 1, chunk)
    incoming = [{"type": "http.request", "body": body[i : i + chunk], "more_body": i != starts[-1]} for i in starts]
    sent = []

    async def receive():
        return incoming.pop(0)

    async def send(message):
        sent.append(message)

    headers[tap.SESSION_HEADER] = session_id
    encoded = [(name.encode(), value.encode()) for name, value in headers.items()]
    await app({"type": "http", "method": "POST", "path": "/invocations", "headers": encoded}, receive, send)
    assert sent[0]["status"] == 200
    return sent[1]["body"]


def post(app, session_id, payload=b"{}", **options):
    return asyncio.run(exchange(app, session_id, payload, **options))


def read(app, session_id):
    return json.loads(post(app, session_id, signed(session_id)))


def names(app, session_id):
    return [span["name"] for span in read(app, session_id)["spans"]]


class Echo:
    """An app that does some work inside a span, and replies with the request's body."""

    def __init__(self, tracer):
        self.tracer = tracer
        self.work = lambda span: None
        self.calls = 0

    async def __call__(self, scope, receive, send):
        self.calls += 1
        body, more = b"", True
        while more:
            message = await receive()
            body, more = body + message["body"], message["more_body"]
        with self.tracer.start_as_current_span("turn", attributes={"body": body.decode(errors="replace")}) as span:
            await asyncio.sleep(0)
            self.work(span)
        await send({"type": "http.response.start", "status": 200, "headers": []})
        await send({"type": "http.response.body", "body": body})


@pytest.fixture
def provider(monkeypatch):
    provider = TracerProvider(shutdown_on_exit=False)
    monkeypatch.setattr(trace, "get_tracer_provider", lambda: provider)
    monkeypatch.setenv(tap.KEY_VARIABLE, KEY)
    return provider


@pytest.fixture
def echo(provider):
    return Echo(provider.get_tracer("tests", "1.0"))


def in_a_bare_thread(work):
    """Runs `work` with no OpenTelemetry context, even if something has instrumented threading."""

    def run():
        token = context.attach(context.Context())
        work()
        context.detach(token)

    thread = threading.Thread(target=run)
    thread.start()
    thread.join()


def test_it_imports_only_the_standard_library_and_opentelemetry():
    nodes = list(ast.walk(ast.parse(Path(tap.__file__).read_text())))
    modules = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    modules += [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
    assert {module.partition(".")[0] for module in modules} - sys.stdlib_module_names == {"opentelemetry"}


def test_a_fresh_session_is_empty_and_the_handler_sees_no_tap_request(echo):
    assert read(Tap(echo), "fresh") == {"spans": []}
    assert echo.calls == 0


@pytest.mark.parametrize(
    "payload",
    [signed("one", "another key"), signed("two"), *({"agentcore_eval_tap": odd} for odd in (None, 7, "é\ud800", KEY))],
)
def test_a_wrong_signature_gets_no_spans(echo, payload):
    app = Tap(echo)
    post(app, "one")
    assert json.loads(post(app, "one", payload)) == {"agentcore_eval_tap_error": "wrong key"}
    assert echo.calls == 1


def test_without_a_key_it_says_so_and_leaves_tracing_alone(echo, monkeypatch):
    monkeypatch.setenv(tap.KEY_VARIABLE, "")
    app, parents = Tap(echo), []
    echo.work = lambda span: parents.append(span.parent)
    post(app, "one", traceparent=f"00-{TRACE_ID}-{PARENT_ID}-01")
    assert json.loads(post(app, "one", signed("one", ""))) == {"agentcore_eval_tap_error": "no key"}
    assert parents == [None]


@pytest.mark.parametrize("chunk", [7, 2**20])
@pytest.mark.parametrize(
    "body",
    [b"", b"\xff\x00", b"[" * 4000, b'["agentcore_eval_tap"]', b'{"prompt": "agentcore_eval_tap"}', b"x" * 10_000],
    ids=["empty", "binary", "nested", "list", "mention", "long"],
)
def test_other_requests_reach_the_handler_unchanged(echo, body, chunk):
    assert post(Tap(echo), "one", body, chunk=chunk) == body


def test_a_tap_request_may_arrive_in_pieces(echo):
    assert json.loads(post(Tap(echo), "one", signed("one"), chunk=5)) == {"spans": []}


def test_documents_have_cloudwatchs_shape_and_reading_does_not_drain(echo):
    def work(span):
        span.add_event("gen_ai.choice", {"message": "你好"}, timestamp=5)
        span.set_attributes({"session.id": "its own", "list": [1, 2], "ratio": float("nan"), "cut": "a\ud83d"})
        span.set_status(trace.StatusCode.ERROR, "Access denied")

    app, echo.work = Tap(echo), work
    post(app, "one", traceparent=f"00-{TRACE_ID}-{PARENT_ID}-01")
    (span,) = read(app, "one")["spans"]
    assert read(app, "one") == {"spans": [span]}
    assert span.pop("resource")["attributes"]["telemetry.sdk.language"] == "python"
    assert span.pop("durationNano") == span.pop("endTimeUnixNano") - span.pop("startTimeUnixNano") > 0
    assert len(span.pop("spanId")) == 16
    assert span == {
        "scope": {"name": "tests", "version": "1.0"},
        "traceId": TRACE_ID,
        "parentSpanId": PARENT_ID,
        "name": "turn",
        "kind": "INTERNAL",
        "attributes": {"body": "{}", "session.id": "one", "list": [1, 2], "ratio": "nan", "cut": "a?"},
        "events": [{"timeUnixNano": 5, "name": "gen_ai.choice", "attributes": {"message": "你好"}}],
        "status": {"code": "ERROR", "message": "Access denied"},
    }


@pytest.mark.parametrize("traceparent", [f"00-{TRACE_ID}-{PARENT_ID}-00", "nonsense"])
def test_an_unusable_traceparent_does_not_silence_the_agent(echo, traceparent):
    app = Tap(echo)
    post(app, "one", traceparent=traceparent)
    assert names(app, "one") == ["turn"]


@pytest.mark.parametrize("tap_is_outside", [True, False])
def test_opentelemetrys_server_span_is_kept_as_it_is(echo, provider, tap_is_outside):
    def instrumented(app):
        return OpenTelemetryMiddleware(app, tracer_provider=provider, exclude_spans=["receive", "send"])

    app = Tap(instrumented(echo)) if tap_is_outside else instrumented(Tap(echo))
    post(app, "one", traceparent=f"00-{TRACE_ID}-{PARENT_ID}-01")
    server, turn = read(app, "one")["spans"]
    assert (server["kind"], server["traceId"], server["parentSpanId"]) == ("SERVER", TRACE_ID, PARENT_ID)
    assert turn["parentSpanId"] == server["spanId"]


def test_concurrent_sessions_stay_apart_even_in_one_trace(echo):
    app, sessions = Tap(echo), [f"session-{number}" for number in range(200)]

    async def all_at_once():
        traceparent = f"00-{TRACE_ID}-{PARENT_ID}-01"
        await asyncio.gather(*(exchange(app, name, name.encode(), traceparent=traceparent) for name in sessions))

    asyncio.run(all_at_once())
    for name in sessions:
        assert [span["attributes"]["body"] for span in read(app, name)["spans"]] == [name]


def test_spans_outside_the_requests_context_are_found_by_parent_or_attribute(echo):
    def work(span):
        start = echo.tracer.start_span
        in_a_bare_thread(lambda: start("child", trace.set_span_in_context(span)).end())
        in_a_bare_thread(lambda: start("labelled", attributes={"session.id": "one"}).end())
        in_a_bare_thread(lambda: start("unrelated").end())
        start("new root", context.Context()).end()

    app, echo.work = Tap(echo), work
    post(app, "one")
    assert names(app, "one") == ["turn", "child", "labelled", "new root"]


def test_a_span_that_outlives_its_request_appears_once_it_ends(echo):
    app, late = Tap(echo), []
    echo.work = lambda span: late.append(echo.tracer.start_span("late"))
    post(app, "one")
    assert names(app, "one") == ["turn"]
    late[0].end()
    assert names(app, "one") == ["turn", "late"]


def test_content_is_copied_before_an_earlier_exporter_can_strip_it(echo, provider):
    class Stripper(SpanProcessor):
        def on_end(self, span):
            span._events, span._attributes = [], {}

    provider.add_span_processor(Stripper())
    app, echo.work = Tap(echo), lambda span: span.add_event("gen_ai.choice")
    post(app, "one")
    assert [event["name"] for event in read(app, "one")["spans"][0]["events"]] == ["gen_ai.choice"]


def test_the_longest_idle_session_is_dropped_whole_and_never_comes_back_in_part(echo):
    app = Tap(echo, max_bytes=50_000)
    for session_id in ("busy", "idle", "busy", "new", "new"):
        post(app, session_id, b"x" * 10_000)
    post(app, "idle")
    assert read(app, "idle") == {"agentcore_eval_tap_error": "overflow"}
    assert names(app, "busy") == names(app, "new") == ["turn", "turn"]


def test_an_oversized_session_does_not_push_the_others_out(echo):
    app = Tap(echo, max_bytes=50_000, max_session_bytes=20_000)
    post(app, "small")
    post(app, "huge", b"x" * 60_000)
    assert read(app, "huge") == {"agentcore_eval_tap_error": "overflow"}
    assert names(app, "small") == ["turn"]


def test_memory_stays_bounded_however_many_sessions_pass(echo):
    app = Tap(echo, max_bytes=20_000)

    async def one_after_another():
        for number in range(1000):
            await exchange(app, str(number), b"{}")

    asyncio.run(one_after_another())
    assert len(app._store._recordings) == len(app._store._owners) < 20
    assert read(app, "0") == {"agentcore_eval_tap_error": "overflow"}
    assert read(app, "fresh") == {"spans": []}


class Flushed(SpanProcessor):
    """Notes each flush in a list of events."""

    def __init__(self, events, name, work=lambda: None):
        self.events, self.name, self.work = events, name, work

    def force_flush(self, timeout_millis=None):
        self.work()
        self.events.append(self.name)
        return True


def respond(events, session_id, headers=()):
    """Sends a response in two pieces through a tap, and notes each piece that reaches the server."""

    async def app(scope, receive, send):
        await send({"type": "http.response.start", "status": 200, "headers": headers})
        await send({"type": "http.response.body", "body": b"first", "more_body": True})
        await send({"type": "http.response.body", "body": b"last"})

    async def receive():
        return {"type": "http.request", "body": b"{}"}

    async def send(message):
        events.append(message.get("body", b"start").decode())

    named = [(tap.SESSION_HEADER.encode(), session_id.encode())]
    asyncio.run(Tap(app)({"type": "http", "method": "POST", "path": "/invocations", "headers": named}, receive, send))


@pytest.mark.parametrize("key", [KEY, ""])
@pytest.mark.parametrize(
    ("headers", "order"),
    [
        ([], "start first spans logs last spans logs"),
        ([(b"content-length", b"9")], "spans logs start first last spans logs"),
    ],
)
def test_spans_and_then_logs_are_flushed_before_the_response_is_complete(provider, monkeypatch, key, headers, order):
    events = []
    provider.add_span_processor(Flushed(events, "spans"))
    monkeypatch.setattr(tap._logs, "get_logger_provider", lambda: Flushed(events, "logs"))
    monkeypatch.setenv(tap.KEY_VARIABLE, key)
    respond(events, Ids().session(), headers)
    assert events == order.split()


def test_other_callers_do_not_wait_for_a_flush(provider):
    events = []
    provider.add_span_processor(Flushed(events, "spans"))
    respond(events, "a-customer")
    assert events == ["start", "first", "last"]


def test_an_exporter_that_hangs_stops_neither_the_event_loop_nor_the_response(provider, monkeypatch):
    events, released = [], threading.Event()
    provider.add_span_processor(Flushed(events, "spans", lambda: released.wait(10)))
    monkeypatch.setattr(tap, "LONGEST_FLUSH_SECONDS", 0.02)
    respond(events, Ids().session())
    assert events == ["start", "first", "last"]
    released.set()


ROOT = Path(__file__).parents[2]
# Without the first of these, ADOT would look for EC2's metadata service.
ADOT_SETTINGS = {
    "AGENT_OBSERVABILITY_ENABLED": "true",
    "OTEL_PYTHON_DISTRO": "aws_distro",
    "OTEL_PYTHON_CONFIGURATOR": "aws_configurator",
    "OTEL_TRACES_EXPORTER": "none",
    "OTEL_METRICS_EXPORTER": "none",
}
PROMPTS = ["What is 17 * 23?", "Hello, 世界", "What is 1 / 0?"]


class RunningAgent:
    def __init__(self, url, exported):
        self.url = url
        self.exported = exported

    def post(self, session_id, payload):
        """Sends only the session header and a traceparent, since AgentCore may forward nothing else."""
        trace_id = secrets.token_hex(16)
        headers = {tap.SESSION_HEADER: session_id, "traceparent": f"00-{trace_id}-{PARENT_ID}-01"}
        response = requests.post(f"{self.url}/invocations", json=payload, headers=headers, timeout=60)
        response.raise_for_status()
        return trace_id, response

    def converse(self, session_id, prompts):
        return [self.post(session_id, {"prompt": prompt})[0] for prompt in prompts]

    def tapped(self, session_id):
        return self.post(session_id, signed(session_id))[1].json()["spans"]


@pytest.fixture(scope="module")
def agent(request, tmp_path_factory):
    telemetry, handler = request.param.split()
    beside_the_agent = tmp_path_factory.mktemp("agent")
    shutil.copy(tap.__file__, beside_the_agent / "agentcore_eval_tap.py")
    with collecting() as (collector, exported), socket.create_server(("127.0.0.1", 0)) as listener:
        environment = {
            "PATH": os.environ["PATH"],
            "PYTHONPATH": os.pathsep.join([str(beside_the_agent), str(ROOT / "examples" / "assistant")]),
            "AWS_ACCESS_KEY_ID": "testing",
            "AWS_SECRET_ACCESS_KEY": "testing",
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_ENDPOINT_URL": collector,
            "OTEL_EXPORTER_OTLP_ENDPOINT": collector,
            "OTEL_EXPORTER_OTLP_PROTOCOL": "http/protobuf",
            "OTEL_BSP_SCHEDULE_DELAY": "20",
            "OTEL_BLRP_SCHEDULE_DELAY": "20",
            tap.KEY_VARIABLE: KEY,
        }
        command = [sys.executable, ROOT / "tests/assistant/tapped_agent.py", telemetry, handler, str(listener.fileno())]
        if telemetry == "adot":
            environment |= ADOT_SETTINGS
            command.insert(0, Path(sys.executable).with_name("opentelemetry-instrument"))
        with subprocess.Popen(command, env=environment, pass_fds=[listener.fileno()]) as process:
            url = f"http://127.0.0.1:{listener.getsockname()[1]}"
            listener.close()  # so that requests fail at once if the agent does not start
            try:
                yield RunningAgent(url, exported)
            finally:
                process.kill()


EXPORTING = [f"{telemetry} {handler}" for telemetry in ("plain", "adot") for handler in ("blocking", "streaming")]


@pytest.mark.parametrize("agent", [*EXPORTING, "none blocking", "none streaming"], indirect=True)
def test_a_strands_agent_gives_each_of_many_sessions_its_own_whole_trace(agent):
    def session_about(number):
        session_id = f"session-{number}"
        assert agent.tapped(session_id) == []
        trace_ids = agent.converse(session_id, [f"What is {number} * 2?", f"What is {number} * 3?"])
        documents = agent.tapped(session_id)
        assert {document["traceId"] for document in documents} == set(trace_ids)
        return read_session(session_id, documents)

    with ThreadPoolExecutor(12) as pool:
        sessions = list(pool.map(session_about, range(12)))
    for number, session in enumerate(sessions):
        assert not session.gaps
        assert [turn.reply.strip() for turn in session.turns] == [f"The answer is {number * n}." for n in (2, 3)]


@pytest.mark.parametrize("agent", EXPORTING, indirect=True)
def test_the_tap_and_an_exporter_give_the_same_session(agent):
    trace_ids = agent.converse("compared", PROMPTS)
    deadline = time.monotonic() + 10
    while True:
        # The exporter is read first, so that ADOT has stripped the spans by the time the tap is asked.
        exported = [document for document in agent.exported if document["traceId"] in trace_ids]
        tapped = agent.tapped("compared")
        same_spans = {span["spanId"] for span in tapped} == {span["spanId"] for span in exported if "name" in span}
        for document in exported:
            document["attributes"].setdefault("session.id", "compared")
        from_exporter = read_session("compared", exported)
        if (same_spans and not from_exporter.gaps) or time.monotonic() > deadline:
            break
        time.sleep(0.05)

    from_tap = read_session("compared", tapped)
    assert same_spans
    assert from_tap.gaps == from_exporter.gaps == ()
    assert from_tap.turns == from_exporter.turns
    assert [turn.prompt for turn in from_tap.turns] == PROMPTS
    calls = [[(call.name, call.failed) for call in turn.tool_calls] for turn in from_tap.turns]
    assert calls == [[("calculator", False)], [], [("calculator", True)]]
