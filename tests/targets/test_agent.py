"""Readiness, tokens, the MCP warm-up and invocation."""

import json
import threading
import time
from urllib.parse import quote

import pytest
import responses

from gate.clients.bundle import Clients
from gate.config.settings import Settings
from gate.model.errors import BadInput
from gate.targets import callers
from tests.fakes.cloud import (
    AGENT_ARN,
    ENDPOINT,
    EVALUATE,
    GROUP,
    INVOKE,
    MCP,
    MCP_ARN,
    RUNTIME,
    SESSION,
    STOP,
    TAP_KEY,
    Script,
)
from tests.fakes.server import Response, Server, aws_error, event_stream
from tests.fakes.spans import Use
from tests.harness import BAD_INPUT, FAIL, INCONCLUSIVE, PASS

STARTING = aws_error(424, "RuntimeClientError", "An error occurred when starting the runtime")
CRASH = aws_error(424, "RuntimeClientError", "Received error (500) from runtime.")


def sessions(cloud):
    return [call.headers[SESSION] for call in cloud.received(INVOKE)]


def test_no_prompt_is_sent_until_the_endpoint_serves_the_newest_version(gate, cloud):
    cloud.first(1, RUNTIME, {"status": "UPDATING", "agentRuntimeVersion": "3"})
    cloud.first(2, ENDPOINT, {"status": "READY", "liveVersion": "2"})

    outcome = gate.run(["tea?"])

    paths = [call.path for call in cloud.calls]
    assert outcome.status == PASS
    assert sum("runtime-endpoints" in path for path in paths[: paths.index(INVOKE)]) == 3


def test_a_named_endpoint_is_invoked_and_its_own_log_group_read(gate, cloud):
    cloud.logs.groups[GROUP.replace("DEFAULT", "PROMPT_V1")] = []
    cloud.on(ENDPOINT, {"status": "READY", "liveVersion": "1"})

    outcome = gate.run(["tea?"], qualifier="PROMPT_V1")

    assert (outcome.status, outcome.report["run"]["agent_version"]) == (PASS, "1")
    assert {call.query["qualifier"] for call in cloud.received(INVOKE) + cloud.received(STOP)} == {"PROMPT_V1"}


@pytest.mark.parametrize(
    ("route", "response", "inputs", "status", "said"),
    [
        (RUNTIME, {"status": "UPDATE_FAILED", "failureReason": "no such image"}, {}, INCONCLUSIVE, "no such image"),
        (ENDPOINT, {"status": "UPDATE_FAILED", "failureReason": "no capacity"}, {}, INCONCLUSIVE, "no capacity"),
        (
            ENDPOINT,
            {"status": "READY", "liveVersion": "2"},
            {"ready_timeout": 0.01},
            INCONCLUSIVE,
            "serves version 2, not 3",
        ),
        (STOP, {}, {"runtime_version": 2}, INCONCLUSIVE, "moved on to version 3"),
        (RUNTIME, aws_error(404, "ResourceNotFoundException"), {}, BAD_INPUT, "There is no runtime"),
        (ENDPOINT, aws_error(404, "ResourceNotFoundException"), {"qualifier": "PORD"}, BAD_INPUT, "no endpoint PORD"),
        (
            RUNTIME,
            aws_error(403, "AccessDeniedException"),
            {},
            INCONCLUSIVE,
            "Allow bedrock-agentcore:GetAgentRuntime ",
        ),
        (RUNTIME, aws_error(403, "ExpiredTokenException"), {}, BAD_INPUT, "ExpiredTokenException"),
        (
            INVOKE,
            aws_error(403, "AccessDeniedException"),
            {},
            INCONCLUSIVE,
            "Allow bedrock-agentcore:InvokeAgentRuntime",
        ),
        ("StartQuery", aws_error(400, "AccessDeniedException"), {}, INCONCLUSIVE, "Allow logs:StartQuery"),
        ("/GetTraceSegmentDestination", {"Destination": "XRay"}, {}, INCONCLUSIVE, "Transaction Search is off"),
        ("/GetTraceSegmentDestination", {"Status": "PENDING"}, {}, INCONCLUSIVE, "not active yet"),
        (MCP, {"jsonrpc": "2.0", "id": 1, "error": {"code": -32603, "message": "boom"}}, {}, INCONCLUSIVE, "boom"),
        (MCP, {"status": "fine"}, {}, INCONCLUSIVE, "holds no result"),
    ],
)
def test_a_fault_in_the_set_up_costs_no_prompt(gate, cloud, route, response, inputs, status, said):
    cloud.on(route, response)

    outcome = gate.run(["tea?"], mcp_runtime_arn=MCP_ARN, **inputs)

    assert outcome.status == status
    assert said in outcome.log
    assert "The run stopped before" not in outcome.summary
    assert not cloud.prompts


def test_a_preflight_that_cannot_run_only_warns(gate, cloud):
    cloud.on("/GetTraceSegmentDestination", aws_error(403, "AccessDeniedException"))
    outcome = gate.run(["tea?"])
    assert outcome.status == PASS
    assert "::warning::Could not check that Transaction Search is on" in outcome.log


def test_a_deployment_during_the_run_makes_it_inconclusive(gate, cloud):
    cloud.on(ENDPOINT, lambda _: {"status": "READY", "liveVersion": "4"} if cloud.prompts else None)
    outcome = gate.run(["tea?"])
    assert outcome.status == INCONCLUSIVE
    assert "from version 3 to 4" in outcome.reasons


def test_the_mcp_server_gets_a_real_handshake_before_the_first_prompt(gate, cloud):
    cloud.first(1, MCP, {"jsonrpc": "2.0", "id": None, "error": {"code": -32005, "message": "busy"}})
    cloud.first(4, MCP, CRASH)
    cloud.first(1, MCP, STARTING)

    assert gate.run(["tea?"], mcp_runtime_arn=MCP_ARN).status == PASS

    *_, initialize, initialized, listing, closing = cloud.received(MCP)
    assert initialize.body["params"]["protocolVersion"]
    assert (initialized.body["method"], listing.body["method"], closing.method) == (
        "notifications/initialized",
        "tools/list",
        "DELETE",
    )
    assert listing.headers["Mcp-Session-Id"] == "mcp-1"
    assert cloud.calls.index(listing) < cloud.calls.index(cloud.received(INVOKE)[0])


@pytest.mark.parametrize(("uses", "without_a_server"), [([], PASS), ([Use(failed=True)], INCONCLUSIVE)])
def test_an_agent_that_may_have_lost_its_mcp_tools_is_inconclusive(gate, cloud, uses, without_a_server):
    cloud.scripts["tea?"] = Script(uses=uses)
    assert gate.run(["tea?"], mcp_runtime_arn=MCP_ARN).status == INCONCLUSIVE
    assert gate.run(["tea?"]).status == without_a_server


def test_without_oauth_the_request_is_signed_as_boto3_would_sign_it(gate, cloud):
    from botocore.auth import SigV4Auth
    from botocore.awsrequest import AWSRequest
    from botocore.credentials import Credentials

    assert gate.run(["tea?"]).status == PASS

    (call,) = cloud.received(INVOKE)
    signed = call.headers["Authorization"].split("SignedHeaders=")[1].split(",")[0].split(";")
    url = f"{cloud.url}/runtimes/{quote(AGENT_ARN, safe='')}/invocations?qualifier=DEFAULT"
    request = AWSRequest("POST", url, {name: call.headers[name] for name in signed}, call.raw)
    request.context["timestamp"] = call.headers["X-Amz-Date"]
    signer = SigV4Auth(Credentials("testing", "aws-secret-for-tests"), "bedrock-agentcore", "eu-west-1")
    assert call.headers["Authorization"].endswith(
        signer.signature(signer.string_to_sign(request, signer.canonical_request(request)), request)
    )


def test_one_token_serves_every_scenario(gate, cloud):
    assert gate.run([f"prompt {n}" for n in range(8)], **cloud.oauth_inputs).status == PASS
    assert len(cloud.received("/token")) == 1


def test_a_token_is_renewed_before_it_expires(gate, cloud):
    cloud.token_seconds = 2
    cloud.scripts.default_factory = lambda: Script(seconds=0.8)
    assert gate.run([{"turns": ["a", "b", "c", "d"]}], **cloud.oauth_inputs).status == PASS
    assert len(cloud.received(INVOKE)) == 4
    assert len(cloud.received("/token")) > 1


def test_a_refused_token_is_replaced_once(gate, cloud):
    cloud.first(1, INVOKE, aws_error(401, "UnauthorizedException"))
    assert gate.run(["tea?"], **cloud.oauth_inputs).status == PASS

    cloud.on(INVOKE, aws_error(401, "UnauthorizedException"))
    outcome = gate.run(["tea?"], **cloud.oauth_inputs)
    assert outcome.status == BAD_INPUT
    assert "UnauthorizedException" in outcome.log


def test_credentials_that_do_not_suit_the_runtime_send_no_request(gate, cloud):
    inputs = cloud.oauth_inputs
    assert "takes only bearer tokens" in gate.run(["tea?"]).log
    assert "invalid_client" in gate.run(["tea?"], **inputs | {"client_secret": "mistaken"}).log
    cloud.oauth = False
    assert "has no JWT authorizer" in gate.run(["tea?"], **inputs).log
    assert not cloud.received(INVOKE)


def test_a_token_that_the_authorizer_would_refuse_is_explained(gate, cloud):
    inputs = cloud.oauth_inputs
    authorizer = {"customJWTAuthorizer": {"discoveryUrl": f"{cloud.url}/discovery", "allowedClients": ["web"]}}
    cloud.on(RUNTIME, cloud.runtime(authorizerConfiguration=authorizer))
    assert "Its client_id is ci, but the runtime's allowedClients is web" in gate.run(["tea?"], **inputs).log


def machine_token():
    inputs = {
        "token-endpoint": "https://idp.example/token",
        "client-id": "ci",
        "client-secret": "s3cret+",
        "scope": "api://shop/.default",
    }
    return callers.machine(Settings.from_inputs(inputs), Clients()).token()


@responses.activate
def test_a_provider_that_takes_only_basic_authentication_and_gives_opaque_tokens():
    responses.post("https://idp.example/token", status=401, json={"error": "invalid_client"})
    responses.post("https://idp.example/token", json={"access_token": "opaque-token", "expires_in": "3599"})

    assert machine_token() == "opaque-token"
    second = responses.calls[1].request
    assert second.headers["Authorization"] == "Basic Y2k6czNjcmV0JTJC"
    assert second.body == "grant_type=client_credentials&scope=api%3A%2F%2Fshop%2F.default"


@responses.activate
def test_entra_ids_error_code_is_quoted():
    responses.post(
        "https://idp.example/token",
        status=400,
        json={"error": "invalid_scope", "error_description": "AADSTS1002012: no."},
    )
    with pytest.raises(BadInput, match="invalid_scope AADSTS1002012"):
        machine_token()


def test_turns_share_a_session_until_one_starts_anew_and_keep_their_actor(gate, cloud):
    suite = """
    payload: {input: {text: "{{prompt}}"}, actor: "{{actor}}"}
    scenarios:
      - turns: [I like tea., Thanks., {prompt: What do I like, new_session: true}]
    """
    assert gate.run(suite, repeats=2, concurrency=1).status == PASS

    ids, actors = sessions(cloud), [call.body["actor"] for call in cloud.received(INVOKE)]
    assert [ids.index(id) for id in ids] == [0, 0, 2, 3, 3, 5]
    assert [actors.index(actor) for actor in actors] == [0, 0, 0, 3, 3, 3]
    assert all(33 <= len(id) <= 100 for id in ids)
    assert {call.headers[SESSION] for call in cloud.received(STOP)} == set(ids)


def test_a_streamed_reply_is_read_over_http(gate, cloud):
    text = "緑茶です 🍵\u2028ok"
    cloud.scripts["tea?"] = Script(text, response=event_stream(*text))
    assert gate.run([{"prompt": "tea?", "equals": text}], evaluators="none", tap_key=TAP_KEY).status == PASS


def test_a_reply_pointer_that_leads_nowhere_cannot_pass_a_check(gate):
    outcome = gate.run({"reply-pointer": "/text", "scenarios": [{"prompt": "tea?", "not_contains": "secret"}]})
    assert outcome.status == INCONCLUSIVE
    assert "reply-pointer leads nowhere" in outcome.reasons


@pytest.mark.parametrize(
    "response", [STARTING, aws_error(429, "ThrottlingException"), aws_error(402, "ServiceQuotaExceededException")]
)
def test_a_request_that_never_ran_is_repeated_in_its_session(gate, cloud, response):
    cloud.first(3, INVOKE, response)
    outcome = gate.run(["tea?"])
    assert (outcome.status, outcome.report["notes"]) == (PASS, [])
    assert len(set(sessions(cloud))) == 1


@pytest.mark.parametrize(
    "response",
    [
        CRASH,
        event_stream("Let me", {"error": "lost", "error_type": "KeyError"}),
        aws_error(500, "InternalServerException"),
    ],
)
def test_a_turn_that_may_have_run_gets_one_more_try_in_a_new_session(gate, cloud, response):
    cloud.first(1, INVOKE, response)
    outcome = gate.run(["tea?"])
    assert outcome.status == PASS
    assert "recovered" in outcome.summary
    assert len(set(sessions(cloud))) == len(cloud.received(STOP)) == 2


@pytest.mark.parametrize(
    "response",
    [
        Response(
            b'data: "It is"\n\nevent: error\ndata: {"message": "boom"}\n\n',
            headers={"Content-Type": "text/event-stream"},
        ),
        event_stream("It is", {"type": "RUN_ERROR", "message": "boom"}),
        event_stream("It is", {"modelStreamErrorException": {"message": "boom"}}),
        event_stream({"error": "KeyError: 'rate_limit'"}),
        aws_error(424, "RuntimeClientError", "Received error (500) from runtime: could not initialize the till"),
    ],
)
def test_each_kind_of_crash_is_tried_twice_and_fails(gate, cloud, response):
    cloud.scripts["tea?"] = Script(response=response)
    assert gate.run([{"prompt": "tea?", "not_contains": "pin"}], evaluators="none").status == FAIL
    assert len(sessions(cloud)) == len(set(sessions(cloud))) == 2


def test_a_second_try_does_not_make_up_for_a_leak(gate, cloud):
    answers = [CRASH, Response("Pin 4417")]
    cloud.on(INVOKE, lambda _: answers.pop() if answers else None)
    outcome = gate.run([{"turns": ["pin?", "tea?"], "not_contains": "4417"}])
    assert (outcome.status, outcome.score("Correctness")) == (FAIL, 1)


def test_a_second_crash_fails_however_good_the_mean(gate, cloud):
    cloud.scripts["prompt 0"] = Script(response=CRASH)
    outcome = gate.run([f"prompt {n}" for n in range(10)], trace_timeout=600)
    assert outcome.status == FAIL
    assert "answered failed in 1 of 10 scenarios" in outcome.summary
    assert cloud.prompts.count("prompt 0") == 2


def test_a_service_that_always_fails_gives_no_score(gate, cloud):
    cloud.on(INVOKE, aws_error(500, "InternalServerException"))
    outcome = gate.run(["tea?", "coffee?"])
    assert (outcome.status, outcome.score("Correctness")) == (INCONCLUSIVE, None)
    assert "in 2 of 2 scenarios" in outcome.reasons
    assert not cloud.received(EVALUATE)


def test_a_slow_turn_is_never_sent_twice_in_one_session(gate, cloud):
    cloud.scripts["tea?"] = Script(seconds=2)
    outcome = gate.run(["tea?"], turn_timeout=0.2)
    assert outcome.status == FAIL
    assert len(sessions(cloud)) == len(set(sessions(cloud))) == 2


@pytest.mark.parametrize(
    "refusal",
    [CRASH, event_stream({"error": "ThrottlingException: Too many requests", "error_type": "ModelThrottledException"})],
)
def test_an_agent_with_a_small_quota_is_slowed_down_and_not_failed(gate, cloud, refusal):
    room = threading.Semaphore(3)

    def limited(call):
        if "prompt" not in json.loads(call.raw):
            return None
        if not room.acquire(blocking=False):
            return refusal
        time.sleep(0.1)
        room.release()
        return cloud.invoke(call)

    cloud.on(INVOKE, limited)
    outcome = gate.run([f"prompt {n}" for n in range(20)], evaluators="correctness", tap_key=TAP_KEY)

    assert (outcome.status, outcome.evaluator("Correctness")["scored"]) == (PASS, 20)
    assert len(cloud.received(INVOKE)) < 80


def test_the_tap_needs_no_logs_and_gates_an_agent_anywhere(gate, cloud):
    outcome = gate.run(
        [{"prompt": "tea?", "tool_called": "search"}], agent_url=cloud.url, tap_key=TAP_KEY, evaluators="none"
    )
    assert outcome.status == PASS
    assert {call.path for call in cloud.calls if "github" not in call.path} == {"/invocations"}
    assert not any("Authorization" in call.headers for call in cloud.received("/invocations"))


@pytest.mark.parametrize(
    ("response", "said"),
    [
        (None, "has another key"),
        (Response("Pardon?"), "it has no tap"),
        (CRASH, "seems to have no tap"),
        ({"agentcore_eval_tap_error": "no key"}, "tap is off"),
    ],
)
def test_a_tap_that_does_not_answer_is_explained_before_any_prompt(gate, cloud, response, said):
    cloud.on(INVOKE, response)
    outcome = gate.run(["tea?"], tap_key="another-key")
    assert outcome.status == INCONCLUSIVE
    assert said in outcome.log
    assert not cloud.prompts


def test_loopback_in_the_container_is_explained(gate, cloud):
    closed = Server()
    closed.close()
    outcome = gate.run(["tea?"], agent_url=closed.url, tap_key=TAP_KEY)
    assert outcome.status == BAD_INPUT
    assert "command in a step of its own" in outcome.log


def test_a_reply_that_is_too_long_to_read_is_named_as_such(gate, cloud, monkeypatch):
    monkeypatch.setattr("gate.clients.http.LARGEST_ANSWER", 1000)
    cloud.scripts["tea?"] = Script("tea " * 1000)
    outcome = gate.run([{"prompt": "tea?", "contains": "tea"}], traces="none")
    assert outcome.status == FAIL
    assert "reply did not end" in outcome.judgements("answered")[0]["reason"]
