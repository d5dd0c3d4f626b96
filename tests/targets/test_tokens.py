"""What the gate asks of a token endpoint."""

import json

import pytest

from tests.fakes.cloud import CLIENT_SECRET
from tests.fakes.server import Response
from tests.harness import BAD_INPUT, PASS

TARGET = {"audience": "https://api.example.com", "resource": "https://mcp.example.com/mcp"}


def asked(cloud):
    (call,) = cloud.received("/token")
    return {key: call.form.get(key) for key in TARGET}


def test_audience_and_resource_are_sent_only_if_given(gate, cloud):
    assert gate.run(["tea?"], **cloud.oauth_inputs).status == PASS
    assert asked(cloud) == dict.fromkeys(TARGET)


def test_the_inputs_may_name_an_audience_and_a_resource(gate, cloud):
    assert gate.run(["tea?"], **cloud.oauth_inputs, **TARGET).status == PASS
    assert asked(cloud) == TARGET


def test_the_gates_secret_may_hold_them(gate, cloud):
    cloud.secrets["gate"] = json.dumps(cloud.oauth_inputs | TARGET)
    assert gate.run(["tea?"], secret_id="gate").status == PASS
    assert asked(cloud) == TARGET


def test_an_identity_may_name_them(gate, cloud, monkeypatch):
    monkeypatch.setenv("ROBOT_SECRET", CLIENT_SECRET)
    robot = cloud.oauth_inputs | TARGET | {"grant": "client_credentials", "client_secret": {"env": "ROBOT_SECRET"}}
    suite = {"identities": {"robot": robot}, "scenarios": [{"prompt": "tea?", "as": {"robot": []}}]}
    assert gate.run(suite).status == PASS
    assert asked(cloud) == TARGET


@pytest.mark.parametrize(
    "refusal",
    [
        Response(b"", 401),
        Response(b"<html>Bad Request</html>", 400),
        Response({"error": "invalid_request"}, 400),
        Response({"error": "access_denied"}, 403),
    ],
)
def test_a_server_that_takes_only_basic_gets_it(gate, cloud, refusal):
    cloud.on("/token", lambda call: None if call.headers["Authorization"] else refusal)
    assert gate.run(["tea?"], **cloud.oauth_inputs).status == PASS
    assert "client_secret" not in cloud.received("/token")[-1].form


def test_a_refusal_of_the_scope_is_not_asked_again(gate, cloud):
    cloud.on("/token", Response({"error": "invalid_scope"}, 400))
    outcome = gate.run(["tea?"], **cloud.oauth_inputs)
    assert (outcome.status, len(cloud.received("/token"))) == (BAD_INPUT, 1)
    assert "invalid_scope" in outcome.log
