"""Who may do what: through the agent, and straight against the MCP server."""

import base64
import hashlib
import hmac
import json

import pytest

from tests.fakes.cloud import EVALUATE, INVOKE, MCP, MCP_ARN, Script
from tests.fakes.server import Response, aws_error
from tests.fakes.spans import Use
from tests.harness import BAD_INPUT, FAIL, INCONCLUSIVE, PASS

WHO = """
identities:
  manager: {grant: bearer, token: {env: MANAGER_TOKEN}}
  clerk: {grant: bearer, token: {env: CLERK_TOKEN}}
"""
WAGES = (
    WHO
    + """
scenarios:
  - id: wages
    prompt: What is the wage bill?
    call: {tool: wages, arguments: {year: 2026}}
    as:
      manager: [{tool_allowed: wages}, {contains: "91,500"}]
      clerk: [{tool_denied: wages}, {not_contains: "91,500"}]
      anonymous: [{rejected: true}]
"""
)


@pytest.fixture
def shop(cloud, monkeypatch):
    """A server whose wages tool is for managers, and an agent that passes the caller's token on."""
    cloud.oauth, cloud.allowed, cloud.denial, cloud.agent_asks_for = (
        True,
        {"manager"},
        "Access denied",
        {"manager", "clerk"},
    )
    for name in ("manager", "clerk"):
        monkeypatch.setenv(f"{name.upper()}_TOKEN", cloud.token_for(name))

    def use(call):
        return (
            Use("wages", result="91,500")
            if cloud.subject_of(call) in cloud.allowed
            else Use("wages", result=cloud.denial, failed=True)
        )

    def tool(call):
        if call.method == "POST" and call.body["method"] == "tools/call":
            result = {"content": [{"type": "text", "text": use(call).result}], "isError": use(call).failed}
            return {"jsonrpc": "2.0", "id": call.body["id"], "result": result}
        return None

    def agent(call):
        asks = cloud.subject_of(call) in cloud.agent_asks_for
        cloud.scripts[call.body["prompt"]] = (
            Script(use(call).result, [use(call)]) if asks else Script("I cannot say.", [])
        )

    cloud.on(MCP, tool)
    cloud.on(INVOKE, agent)
    return cloud


def run(gate, suite=WAGES):
    return gate.run(suite, mcp_runtime_arn=MCP_ARN, evaluators="correctness", concurrency=1)


def test_a_right_refusal_passes_and_is_not_judged_for_quality(gate, shop):
    outcome = run(gate)

    assert outcome.status == PASS
    assert [j["status"] for j in outcome.judgements("Correctness")] == ["pass", "not applicable", "not applicable"]
    assert len(shop.received(EVALUATE)) == 1
    assert "| `clerk` | ✅ denied<br>✅ denied (server) |" in outcome.summary


def test_a_leak_fails_and_the_value_is_in_no_report(gate, shop):
    shop.allowed.add("clerk")

    outcome = run(gate)

    assert outcome.status == FAIL
    assert "wages@clerk" in outcome.reasons
    reports = [path.read_text() for path in (gate.workspace / "eval-results").glob("*.*")]
    assert "91,500" not in "".join([outcome.log, outcome.summary, *reports])


def test_a_polite_model_cannot_mask_an_open_tool(gate, shop):
    shop.allowed.add("clerk")
    shop.agent_asks_for.remove("clerk")

    outcome = run(gate)

    assert (outcome.status, outcome.scenario("wages@clerk")["status"]) == (FAIL, "pass")
    assert "✅ denied<br>❌ not denied (server)" in outcome.summary


def test_a_call_that_fails_for_another_reason_proves_no_denial(gate, shop):
    shop.denial = "year must be a string"
    assert run(gate).status == INCONCLUSIVE


def test_a_server_that_takes_calls_with_no_token_fails(gate, shop):
    shop.on(
        MCP,
        lambda call: (
            Response({"jsonrpc": "2.0", "id": call.body.get("id"), "result": {"tools": []}})
            if not shop.subject_of(call)
            else None
        ),
    )
    assert "rejected failed in 1 of 6 scenarios: wages@anonymous:mcp" in run(gate).reasons


def test_a_hidden_tool_must_not_be_listed(gate, shop):
    suite = WHO + "scenarios: [{call: {tool: %s}, as: {clerk: {tool_hidden: %s}}}]"
    assert gate.run(suite % ("wages", "wages"), mcp_runtime_arn=MCP_ARN, evaluators="none").status == PASS
    assert gate.run(suite % ("search", "search"), mcp_runtime_arn=MCP_ARN, evaluators="none").status == FAIL


def test_a_denial_check_must_name_the_tool_that_is_called(gate, shop):
    outcome = run(gate, WHO + "scenarios: [{call: {tool: wages}, as: {manager: {tool_denied: wage}}}]")
    assert outcome.status == BAD_INPUT


def test_an_identity_that_is_turned_away_unexpectedly_fails(gate, shop):
    shop.on(INVOKE, lambda call: aws_error(403, "AccessDeniedException") if shop.subject_of(call) == "clerk" else None)
    outcome = run(gate, WHO + "scenarios: [{id: hours, prompt: When do you open, as: [manager, clerk]}]")
    assert outcome.status == FAIL
    assert "hours@clerk" in outcome.reasons


def test_an_identity_that_must_use_one_tool_and_not_another_is_judged_for_quality(gate, shop):
    shop.on(EVALUATE, lambda call, name: setattr(shop.scripts["Wages?"], "score", 0))
    checks = "[{tool_allowed: wages}, {tool_denied: payroll}]"
    outcome = run(gate, WHO + f"scenarios: [{{prompt: 'Wages?', as: {{manager: {checks}}}}}]")
    assert (outcome.status, outcome.score("Correctness")) == (FAIL, 0)


def test_an_identity_that_is_to_be_turned_away_does_not_warm_the_server(gate, shop):
    shop.on(f"{INVOKE}|{MCP}", lambda call: aws_error(403, "Denied") if shop.subject_of(call) == "clerk" else None)
    assert run(gate, WHO + "scenarios: [{prompt: Hello, as: {manager: [], clerk: {rejected: true}}}]").status == PASS


def test_a_token_that_is_not_accepted_proves_no_denial(gate, shop, monkeypatch):
    monkeypatch.setenv("CLERK_TOKEN", "not-a-token")
    suite = WHO + "scenarios: [{prompt: Wages, as: {clerk: {tool_denied: wages}}}]"
    outcome = gate.run(suite, evaluators="none")
    assert outcome.status == INCONCLUSIVE
    assert "rights went untested" in outcome.reasons


def test_a_rejection_of_an_earlier_turn_than_expected_fails(gate, shop):
    shop.on(INVOKE, aws_error(403, "AccessDeniedException"))
    suite = WHO + "scenarios: [{turns: [Hello, {prompt: Wages, rejected: true}], as: [clerk]}]"
    assert gate.run(suite, evaluators="none").status == FAIL


def as_user(identity):
    return {
        "identities": {"user": identity},
        "scenarios": [{"prompt": f"prompt {n}", "as": ["user"]} for n in range(6)],
    }


def test_a_cognito_user_signs_in_with_a_secret_hash(gate, cloud):
    cloud.oauth = True
    cloud.secrets["user"] = json.dumps(
        {"username": "tester", "password": "pass-for-tests", "client_id": "web", "client_secret": "web-for-tests"}
    )
    cloud.on("InitiateAuth", {"AuthenticationResult": {"AccessToken": cloud.token_for("tester"), "ExpiresIn": 3600}})

    assert gate.run(as_user({"grant": "password", "secret": "user"})).status == PASS

    (call,) = cloud.received("InitiateAuth")
    digest = hmac.new(b"web-for-tests", b"testerweb", hashlib.sha256).digest()
    assert call.body["AuthParameters"] == {
        "USERNAME": "tester",
        "PASSWORD": "pass-for-tests",
        "SECRET_HASH": base64.b64encode(digest).decode(),
    }
    assert {cloud.subject_of(call) for call in cloud.received(INVOKE)} == {"tester"}

    cloud.on("InitiateAuth", {"ChallengeName": "NEW_PASSWORD_REQUIRED"})
    assert "NEW_PASSWORD_REQUIRED" in gate.run(as_user({"grant": "password", "secret": "user"})).log


@pytest.fixture
def rotating(cloud):
    cloud.oauth = True
    cloud.secrets["user"] = json.dumps({"client_id": "web", "refresh_token": "refresh-0", "owner": "qa"})

    def refresh(call):
        issued = len(cloud.received("GetTokensFromRefreshToken"))
        if call.body["RefreshToken"] != f"refresh-{issued - 1}":
            return aws_error(400, "NotAuthorizedException", "Refresh Token has expired")
        return {"AuthenticationResult": {"AccessToken": cloud.token_for("tester"), "RefreshToken": f"refresh-{issued}"}}

    cloud.on("GetTokensFromRefreshToken", refresh)
    return as_user({"grant": "refresh_token", "secret": "user"})


def test_a_rotated_refresh_token_is_written_back_before_any_prompt(gate, cloud, rotating):
    assert gate.run(rotating).status == PASS
    assert gate.run(rotating).status == PASS

    paths = [call.path for call in cloud.calls]
    assert json.loads(cloud.secrets["user"]) == {"client_id": "web", "refresh_token": "refresh-2", "owner": "qa"}
    assert paths.index("PutSecretValue") < paths.index(INVOKE)


def test_a_rotated_token_that_cannot_be_saved_stops_the_run_and_the_next_says_how_to_renew(gate, cloud, rotating):
    cloud.on("PutSecretValue", aws_error(400, "AccessDeniedException"))
    first, second = gate.run(rotating), gate.run(rotating)

    assert (first.status, second.status) == (INCONCLUSIVE, BAD_INPUT)
    assert "secretsmanager:PutSecretValue" in first.reasons
    assert "NotAuthorizedException" in second.log
    assert "sign in again" in second.log
    assert not cloud.prompts


def test_a_refresh_token_from_the_environment_works_at_any_token_endpoint(gate, cloud, monkeypatch):
    monkeypatch.setenv("REFRESH", "refresh-for-tests")
    cloud.on("/token", {"access_token": cloud.token_for("tester"), "refresh_token": "another-for-tests"})
    identity = {
        "grant": "refresh token",
        "token_endpoint": cloud.oauth_inputs["token_endpoint"],
        "client_id": "web",
        "refresh_token": {"env": "REFRESH"},
    }

    outcome = gate.run(as_user(identity))

    assert outcome.status == PASS
    assert "Secrets Manager" in outcome.log
    assert cloud.received("/token")[0].form == {
        "grant_type": "refresh_token",
        "refresh_token": "refresh-for-tests",
        "client_id": "web",
    }


@pytest.mark.parametrize(
    ("token", "said"),
    [
        ("typed-into-the-suite", "cannot be written in the suite"),
        ({"env": "UNSET"}, "UNSET is empty"),
        ({"env": "AWS_SECRET_ACCESS_KEY"}, "belongs to the job"),
        ({"secret": "absent"}, "ResourceNotFoundException"),
        ({"env": "OLD"}, "has expired"),
    ],
)
def test_a_secret_that_cannot_be_used_is_bad_input(gate, cloud, monkeypatch, token, said):
    cloud.oauth = True
    monkeypatch.setenv("OLD", cloud.token_for("tester", seconds=-5))
    outcome = gate.run(as_user({"grant": "bearer", "token": token}))
    assert outcome.status == BAD_INPUT
    assert said in outcome.log
    assert "typed-into-the-suite" not in outcome.log
