"""The MCP client, against a model of AgentCore and against the protocol's own server library."""

import json
import socket
import threading
from contextlib import contextmanager
from typing import Annotated

import pytest
import uvicorn
from hypothesis import given
from hypothesis import strategies as st
from pydantic import Field

from gate.clients.bundle import Clients
from gate.clients.http import Caller
from gate.model.errors import CallFailed, Unmeasurable
from gate.suite.model import DirectCall
from gate.targets import invocation
from gate.targets.invocation import Address
from gate.targets.mcp.errors import exception_for
from gate.targets.mcp.results import texts_sent
from gate.targets.mcp.server import McpServer
from tests.fakes.cloud import MCP_ARN
from tests.fakes.mcp import STATELESS, platform_error, text_result
from tests.fakes.server import Response, aws_error, event_stream
from tests.harness import BAD_INPUT, FAIL, INCONCLUSIVE, PASS

JSON = st.recursive(
    st.none() | st.booleans() | st.integers(-9, 9) | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["type", "data", "a"]), inner),
    max_leaves=8,
)
SSN = "123-45-6789"
UNHEALTHY = platform_error("Runtime health check failed or timed out.")
TOO_SLOW_TO_START = platform_error("Runtime initialization time exceeded.")
SESSION_LOST = Response({"jsonrpc": "2.0", "id": 3, "error": {"code": -32001, "message": "Session not found"}}, 404)


def received_error(status):
    return platform_error(f"Received error ({status}) from runtime. Please check your CloudWatch logs.")


@contextmanager
def server_at(url):
    with Clients() as clients:
        yield McpServer(clients, Address.at(url, "/mcp"), ready_timeout=2)


@pytest.fixture
def server(cloud):
    with server_at(cloud.url) as server:
        yield server


def search(server):
    return server.call(DirectCall(tool="search"), Caller())


def run(gate, check, **inputs):
    inputs = inputs or {"mcp_runtime_arn": MCP_ARN}
    return gate.run([{"id": "s", "call": {"tool": "search"}, "checks": [check]}], evaluators="none", **inputs)


@pytest.mark.parametrize("status", [401, 403])
@pytest.mark.parametrize("check", [{"tool_denied": "search"}, {"rejected": True}])
def test_the_platforms_error_proves_no_denial(gate, cloud, check, status):
    cloud.mcp.first("tools/call", *[received_error(status)] * 9)
    assert run(gate, check).status == INCONCLUSIVE


@pytest.mark.parametrize("method", ["initialize", "notifications/initialized", "tools/list"])
@pytest.mark.parametrize("cold", [UNHEALTHY, TOO_SLOW_TO_START, received_error(404), received_error(502)])
def test_one_cold_error_does_not_end_the_warm_up(server, cloud, method, cold):
    cloud.mcp.first(method, cold)
    assert server.warm(Caller()) == ["search"]


def test_a_server_that_stays_unhealthy_is_told_of_the_probe(server, cloud):
    cloud.mcp.first("initialize", *[received_error(401)] * 9)
    with pytest.raises(Unmeasurable, match="health probe"):
        server.warm(Caller())


@pytest.mark.parametrize("failure", [TOO_SLOW_TO_START, received_error(404), Response(b"", 404), SESSION_LOST])
def test_a_call_that_never_ran_is_made_again(server, cloud, failure):
    cloud.mcp.first("tools/call", failure)
    assert search(server).reply == "found"


@pytest.mark.parametrize("failure", [UNHEALTHY, received_error(500), Response(b"", 502)])
def test_a_call_that_may_have_run_is_neither_repeated_nor_a_failure(gate, cloud, failure):
    cloud.mcp.first("tools/call", failure)
    assert run(gate, {"tool_allowed": "search"}).status == INCONCLUSIVE
    assert len(cloud.mcp.received("tools/call")) == 1


@pytest.mark.parametrize("hint", ["readOnlyHint", "idempotentHint"])
def test_a_tool_that_says_it_is_safe_to_repeat_is_repeated(server, cloud, hint):
    cloud.mcp.pages = [[{"name": "search", "annotations": {hint: True}}]]
    cloud.mcp.first("tools/call", UNHEALTHY)
    assert search(server).reply == "found"


def test_the_servers_own_error_is_the_tools_answer(gate, cloud):
    cloud.mcp.first("tools/call", {"error": {"code": -32602, "message": "Access denied"}})
    assert run(gate, {"tool_denied": "search"}).status == PASS


@pytest.mark.parametrize(
    "answer",
    [
        {"result": {"resultType": "input_required", "requestState": "x"}},
        {"error": {"code": -32020, "message": "Header not allowed"}},
        Response({"jsonrpc": "2.0", "id": None, "error": {"code": -32600, "message": "Forbidden host"}}, 400),
        Response({"jsonrpc": "2.0", "id": 99} | text_result("for another request")),
    ],
)
def test_what_is_not_the_tools_answer_is_not_checked(server, cloud, answer):
    cloud.mcp.first("tools/call", answer)
    with pytest.raises(CallFailed):
        search(server)


@pytest.mark.parametrize("version", ["2025-03-26", "2025-06-18", "2025-11-25", STATELESS])
def test_a_server_may_speak_only_one_revision(server, cloud, version):
    cloud.mcp.versions = [version]
    assert search(server).reply == "found"
    assert cloud.mcp.received("tools/call")[0].headers["MCP-Protocol-Version"] == version


def test_a_stateless_server_is_found_behind_the_platforms_error_and_remembered(server, cloud):
    cloud.mcp.versions = [STATELESS]
    cloud.mcp.first("initialize", received_error(400))
    server.warm(Caller())
    assert search(server).reply == "found"
    assert len(cloud.mcp.received("initialize")) == 1


def test_every_page_of_tools_is_read(server, cloud):
    cloud.mcp.pages = [[{"name": "a"}], [], [{"name": "search"}]]
    assert search(server).listed_tools == ("a", "search")


def test_reading_stops_at_the_response(server, cloud):
    progress = {"jsonrpc": "2.0", "method": "notifications/progress", "params": {"message": "Looking"}}
    stream = event_stream(progress, {"jsonrpc": "2.0", "id": 3} | text_result("found"))
    stream.stays_open = True
    cloud.mcp.first("tools/call", stream)
    turn = search(server)
    assert (turn.reply, turn.sent) == ("found", ("Looking", "found"))


@pytest.mark.parametrize(
    "message",
    [
        text_result("Found 1.", structuredContent={"people": [{"id": SSN}]}),
        text_result("Found 1.", structuredContent={SSN: "Ada"}),
        text_result("Found 1.", _meta={"debug": {"type": SSN}}),
        {"result": {"content": [{"type": "resource", "resource": {"uri": "file:///a", "text": SSN}}]}},
        {"result": {"content": [{"type": "resource", "resource": {"uri": "file:///a", "blob": "MTIzLTQ1LTY3ODk="}}]}},
        {"result": {"content": [{"type": "resource_link", "uri": f"people://{SSN}", "name": "a"}]}},
        {"error": {"code": -32603, "message": "Failed", "data": {"row": SSN}}},
        {"method": "notifications/message", "params": {"level": "info", "data": SSN}},
    ],
)
def test_every_text_that_the_caller_got_is_kept(message):
    assert any(SSN in text for text in texts_sent([message]))


@given(JSON)
def test_any_answer_can_be_read(value):
    for result in (value, {"content": value}, {"content": [{"type": "resource", "resource": {"blob": value}}]}):
        assert all(isinstance(text, str) and text for text in texts_sent([{"result": result}]))
    assert isinstance(exception_for({"code": value, "message": value, "data": {"supported": value}}), CallFailed)


def test_the_protocols_own_words_are_not_text():
    assert texts_sent([{"jsonrpc": "2.0", "id": 3} | text_result("ok", isError=False)]) == ("ok",)


def test_a_leak_in_structured_content_fails(gate, cloud):
    cloud.mcp.first("tools/call", text_result("Found 1.", structuredContent={"ssn": SSN}))
    assert run(gate, {"not_contains": SSN}).status == FAIL


@pytest.mark.parametrize(
    ("host", "region"),
    [
        ("shop-abcde12345.gateway.bedrock-agentcore.eu-west-1.amazonaws.com", "eu-west-1"),
        ("shop.gateway.bedrock-agentcore.eu-west-1.amazonaws.com.example.com", None),
        ("example.com", None),
    ],
)
def test_only_a_gateways_address_is_signed_for(host, region):
    assert Address.at(f"https://{host}/mcp", "").signing_region == region


@pytest.fixture
def gateway(cloud, monkeypatch):
    """The loopback server, taken for a Gateway."""
    monkeypatch.setattr(invocation, "gateway_at", lambda _: ("shop", "eu-west-1"))
    return f"{cloud.url}/mcp"


def test_a_gateway_that_wants_sigv4_gets_it(gate, cloud, gateway):
    cloud.on("/mcp", lambda call: None if "AWS4" in call.headers.get("Authorization", "") else Response({}, 401))
    assert run(gate, {"tool_allowed": "search"}, mcp_url=gateway).status == PASS
    assert "/eu-west-1/bedrock-agentcore/" in cloud.mcp.received("tools/call")[0].headers["Authorization"]


@pytest.mark.parametrize(
    ("status", "exit_status", "remedy"), [(403, INCONCLUSIVE, "InvokeGateway"), (401, BAD_INPUT, "scope")]
)
def test_a_gateway_that_refuses_both_names_the_remedy(gate, cloud, gateway, status, exit_status, remedy):
    cloud.on("/mcp", aws_error(status, "Refused"))
    outcome = run(gate, {"tool_allowed": "search"}, mcp_url=gateway)
    assert outcome.status == exit_status
    assert remedy in outcome.log


def only_stateless(app):
    """Turns the handshake away, as a server does that speaks only 2026-07-28."""

    async def guarded(scope, receive, send):
        if scope["type"] == "http" and dict(scope["headers"]).get(b"mcp-protocol-version") != STATELESS.encode():
            await send({"type": "http.response.start", "status": 400, "headers": []})
            return await send({"type": "http.response.body", "body": b""})
        return await app(scope, receive, send)

    return guarded


@contextmanager
def serving(app):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = uvicorn.Server(uvicorn.Config(app, log_config=None, timeout_graceful_shutdown=1))
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()


@pytest.mark.parametrize("json_response", [False, True])
@pytest.mark.parametrize("wrap", [only_stateless, lambda app: app], ids=[STATELESS, "2025"])
def test_the_official_server_library_is_understood(wrap, json_response):
    from mcp.server.mcpserver import MCPServer

    def weather(city: Annotated[str, Field(json_schema_extra={"x-mcp-header": "City"})]) -> dict[str, str]:
        return {"city": city, "sky": "clear"}

    peer = MCPServer("weather")
    peer.add_tool(weather)
    with serving(wrap(peer.streamable_http_app(json_response=json_response))) as url, server_at(url) as server:
        assert server.warm(Caller()) == ["weather"]
        turn = server.call(DirectCall(tool="weather", arguments={"city": "Zürich"}), Caller())
        unknown = server.call(DirectCall(tool="tides"), Caller())
    assert json.loads(turn.body) == {"city": "Zürich", "sky": "clear"}
    assert (turn.tool_calls[0].failed, unknown.tool_calls[0].failed) == (False, True)
