"""The MCP server, over HTTP, with keys fetched from the local issuer."""

import json
import time

import jwt
import pytest
from assistant.access import RULES
from assistant.server import create_app
from assistant.tokens import TokenVerifier
from local.signer import KEY_ID, Signer, id_claims, machine_claims, user_claims
from starlette.testclient import TestClient

ARGUMENTS = {
    "get_time": {},
    "get_stock_price": {"symbol": "ACME"},
    "get_headcount": {"department": "engineering"},
    "pay_invoice": {"invoice": "INV-1"},
}


def verifier_for(issuer, jwks_url=None):
    return TokenVerifier(issuer.url, jwks_url or issuer.jwks_url, frozenset(issuer.directory.clients))


@pytest.fixture(scope="module")
def server(issuer):
    with TestClient(create_app(verifier_for(issuer))) as client:
        yield client


@pytest.fixture
def hr(issuer):
    return user_claims(issuer.directory.sign_in, issuer.directory.users["hr-user"])


def rpc(server, token, method, **params):
    headers = {"Accept": "application/json, text/event-stream"}
    if token is not None:
        headers["Authorization"] = f"Bearer {token}"
    return server.post("/mcp", json={"jsonrpc": "2.0", "id": 1, "method": method, "params": params}, headers=headers)


def call(server, token, tool="get_headcount"):
    return rpc(server, token, "tools/call", name=tool, arguments=ARGUMENTS[tool])


def usable_tools(server, token):
    results = {tool: call(server, token, tool).json()["result"] for tool in ARGUMENTS}
    assert all("Access denied" in result["content"][0]["text"] for result in results.values() if result["isError"])
    return {tool for tool, result in results.items() if not result["isError"]}


def test_an_hr_user_gets_the_headcount(server, issuer, hr):
    assert call(server, issuer.signer.sign(hr)).json()["result"]["content"][0]["text"] == "142"


@pytest.mark.parametrize(
    ("groups", "tools"),
    [
        (["hr"], {"get_time", "get_headcount"}),
        (["finance"], {"get_time", "get_stock_price", "pay_invoice"}),
        (["finance", "hr"], set(ARGUMENTS)),
        (["hr-alumni"], set()),
        ([], set()),
    ],
)
def test_a_user_may_call_the_tools_of_their_roles(server, issuer, hr, groups, tools):
    assert usable_tools(server, issuer.signer.sign(hr | {"cognito:groups": groups})) == tools


@pytest.mark.parametrize(
    ("scopes", "tools"),
    [
        (["assistant/clock"], {"get_time"}),
        (["assistant/clock", "assistant/headcount"], {"get_time", "get_headcount"}),
        (["hr", "assistant/headcounts"], set()),
        ([], set()),
    ],
)
def test_a_machine_may_call_the_tools_of_its_scopes(server, issuer, scopes, tools):
    assert usable_tools(server, issuer.signer.sign(machine_claims(issuer.directory.gate, scopes))) == tools


def test_a_scope_is_no_substitute_for_a_users_role(server, issuer, hr):
    token = issuer.signer.sign(hr | {"cognito:groups": [], "scope": "assistant/headcount"})
    assert usable_tools(server, token) == set()


def test_a_tool_with_no_rule_is_hidden_and_denied(issuer, hr):
    token = issuer.signer.sign(hr)
    with TestClient(create_app(verifier_for(issuer), {"get_time": RULES["get_time"]})) as server:
        assert [tool["name"] for tool in rpc(server, token, "tools/list").json()["result"]["tools"]] == ["get_time"]
        assert usable_tools(server, token) == {"get_time"}


def unsigned(token):
    return jwt.encode(jwt.decode(token, options={"verify_signature": False}), None, "none", {"kid": KEY_ID})


BAD_TOKENS = {
    "missing": lambda issuer, hr: None,
    "not a JWT": lambda issuer, hr: "nonsense",
    "expired": lambda issuer, hr: issuer.signer.sign(hr | {"exp": int(time.time()) - 60}),
    "wrongly signed": lambda issuer, hr: Signer(issuer.url).sign(hr),
    "unsigned": lambda issuer, hr: unsigned(issuer.signer.sign(hr)),
    "wrong issuer": lambda issuer, hr: issuer.signer.sign(hr | {"iss": f"{issuer.url}/another-pool"}),
    "wrong client": lambda issuer, hr: issuer.signer.sign(hr | {"client_id": "another-app"}),
    "wrong audience": lambda issuer, hr: issuer.signer.sign(hr | {"aud": "another-api"}),
    "ID token": lambda issuer, hr: issuer.signer.sign(
        id_claims(issuer.directory.sign_in, issuer.directory.users["hr-user"])
    ),
    "ID token by its use alone": lambda issuer, hr: issuer.signer.sign(hr | {"token_use": "id"}),
}


@pytest.mark.parametrize("fault", BAD_TOKENS)
def test_a_bad_token_can_neither_list_nor_call(server, issuer, hr, fault):
    token = BAD_TOKENS[fault](issuer, hr)
    for response in (rpc(server, token, "tools/list"), call(server, token)):
        assert response.status_code == 401
        assert response.headers["WWW-Authenticate"] == "Bearer"


def test_unavailable_keys_are_an_outage_and_not_a_refusal(issuer, hr):
    with TestClient(create_app(verifier_for(issuer, f"{issuer.url}/gone"))) as server:
        assert call(server, issuer.signer.sign(hr)).status_code == 503


PING = {"jsonrpc": "2.0", "method": "ping", "params": None, "id": 4}


@pytest.mark.parametrize("path", ["/mcp/", "/mcp"])
def test_agentcores_health_probe_needs_no_token(server, path):
    response = server.post(path, json=PING, headers={"Accept": "application/json"}, follow_redirects=False)
    assert (response.status_code, response.json()) == (200, {"jsonrpc": "2.0", "id": 4, "result": {}})


@pytest.mark.parametrize(
    "body",
    [
        json.dumps(PING | {"method": "initialize"}),
        json.dumps(PING | {"method": "tools/call", "params": {"name": "ping"}}),
        json.dumps([PING, PING | {"method": "tools/list"}]),
        json.dumps(PING | {"padding": "x" * 2000}),
        "[" * 1000,
        "ping",
        "",
    ],
    ids=lambda body: body[:40],
)
def test_nothing_but_a_ping_is_answered_without_a_token(server, body):
    assert server.post("/mcp/", content=body).status_code == 401


def test_a_call_to_the_path_with_a_slash_is_not_redirected(server, issuer, hr):
    headers = {"Accept": "application/json, text/event-stream", "Authorization": f"Bearer {issuer.signer.sign(hr)}"}
    listing = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}
    response = server.post("/mcp/", json=listing, headers=headers, follow_redirects=False)
    assert len(response.json()["result"]["tools"]) == len(ARGUMENTS)
