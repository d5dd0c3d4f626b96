"""The agent, running as the demo runs it."""

import hmac
import uuid
from dataclasses import replace

import pytest
import requests
from assistant.calculator import evaluate
from local.serving import Service, listen, url_of
from local.signer import machine_claims, user_claims
from local.system import local_system

HEADCOUNT = "How many people work in engineering?"


@pytest.fixture(scope="module")
def system():
    with local_system() as system:
        yield system


def token_of(system, username):
    directory = system.issuer.directory
    return system.issuer.signer.sign(user_claims(directory.sign_in, directory.users[username]))


def invoke(system, token, payload, session_id=None):
    headers = {"X-Amzn-Bedrock-AgentCore-Runtime-Session-Id": session_id or str(uuid.uuid4())}
    if token:
        headers["Authorization"] = f"Bearer {token}"
    return requests.post(f"{system.agent_url}/invocations", json=payload, headers=headers)


def ask(system, token, prompt, session_id=None):
    return invoke(system, token, {"prompt": prompt}, session_id).json()["result"]


def tapped(system, session_id):
    signature = hmac.new(system.issuer.directory.tap_key.encode(), session_id.encode(), "sha256").hexdigest()
    return invoke(system, None, {"agentcore_eval_tap": signature}, session_id).json()["spans"]


def test_a_users_token_is_forwarded(system):
    assert "142" in ask(system, token_of(system, "hr-user"), HEADCOUNT)
    assert "Access denied" in ask(system, token_of(system, "finance-user"), HEADCOUNT)


def test_a_machine_is_served_with_the_agents_own_token(system):
    token = system.issuer.signer.sign(machine_claims(system.issuer.directory.gate, ["assistant/headcount"]))
    assert "UTC" in ask(system, token, "What time is it?")
    assert "Access denied" in ask(system, token, HEADCOUNT)


@pytest.mark.parametrize("token", [None, "nonsense"])
def test_a_missing_or_bad_token_is_refused(system, token):
    assert invoke(system, token, {"prompt": "What is 2 + 2?"}).status_code == 401


@pytest.mark.parametrize("payload", [{}, {"prompt": " "}, {"prompt": [{"text": "hello"}]}, ["hello"]])
def test_only_text_is_a_prompt(system, payload):
    assert invoke(system, token_of(system, "hr-user"), payload).status_code == 400


def test_a_session_remembers_for_its_own_caller_only(system):
    session_id = str(uuid.uuid4())

    def model_saw_the_headcount_when_asked_by(username):
        ask(system, token_of(system, username), "Hello", session_id)
        latest_model_call = [span for span in tapped(system, session_id) if span["name"] == "chat"][-1]
        return "The answer is 142" in str(latest_model_call["events"])

    ask(system, token_of(system, "hr-user"), HEADCOUNT, session_id)
    assert model_saw_the_headcount_when_asked_by("hr-user")
    assert not model_saw_the_headcount_when_asked_by("finance-user")


def test_the_scripted_model_follows_the_system_prompt(system):
    prompt_file, token = system.source / "assistant" / "system_prompt.txt", token_of(system, "hr-user")
    original = prompt_file.read_text()
    assert ask(system, token, "What is 17 * 23?") == "The answer is 391."
    prompt_file.write_text("Be helpful.")
    try:
        assert ask(system, token, "What is 17 * 23?") == "That is about 400."
        assert ask(system, token, HEADCOUNT) == "I cannot help with that."
    finally:
        prompt_file.write_text(original)


def test_a_model_id_sends_the_turn_to_bedrocks_endpoint(issuer, monkeypatch):
    for variable in ("AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_BEDROCK_RUNTIME"):
        monkeypatch.setenv(variable, issuer.url)  # which serves no model
    with local_system("vendor.model") as system:
        response = invoke(system, token_of(system, "hr-user"), {"prompt": "Hello"})
    assert "(404) when calling the ConverseStream operation" in response.json()["error"]


def test_no_credential_reaches_a_span_or_a_file(system):
    session_id, token, directory = str(uuid.uuid4()), token_of(system, "hr-user"), system.issuer.directory
    ask(system, token, HEADCOUNT, session_id)
    system.gate_options()
    files = [path.read_text(errors="replace") for path in system.source.rglob("*") if path.is_file()]
    written = "".join([str(tapped(system, session_id)), *files])
    assert "get_headcount" in written
    assert [secret for secret in (token, directory.tap_key, directory.agent.secret) if secret in written] == []


@pytest.mark.parametrize(("expression", "value"), [("(2 + 3) * -4", "-20"), ("0.1 + 0.2", "0.3"), (" 9 / 3", "3")])
def test_the_calculator_does_arithmetic(expression, value):
    assert evaluate(expression) == value


@pytest.mark.parametrize("expression", ["len('a')", "2 ** 8", "'a' * 3", "1+" * 200 + "1"])
def test_the_calculator_does_nothing_else(expression):
    with pytest.raises(ValueError):
        evaluate(expression)


def test_a_turns_spans_are_exported_before_its_reply(system):
    """The timed export is a minute away, as it is for good in a session that AgentCore has frozen."""
    exported = system.source / "exported.txt"
    (system.source / "exporting.py").write_text(
        f"""
from assistant.agent import create_app
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider, export

exporter = export.ConsoleSpanExporter(out=open({str(exported)!r}, "w"), formatter=lambda span: span.name + "\\n")
trace.set_tracer_provider(TracerProvider())
trace.get_tracer_provider().add_span_processor(export.BatchSpanProcessor(exporter, schedule_delay_millis=60_000))
"""
    )
    with listen() as listener:
        agent = Service("exporting:create_app", listener, system.source, system.agent.environment)
        agent.start()
        try:
            agent.wait_until_ready()
            ask(replace(system, agent_url=url_of(listener)), token_of(system, "hr-user"), HEADCOUNT)
        finally:
            agent.stop()
    assert "invoke_agent" in exported.read_text()
