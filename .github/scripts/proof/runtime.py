"""Probes of AgentCore Runtime."""

import time
from concurrent.futures import ThreadPoolExecutor

import requests

from gate.clients.http import Caller, Response
from gate.model.errors import GateError
from gate.targets.invocation import raise_for
from gate.targets.startup import Starting
from proof.finding import Finding, decided, not_tested
from proof.stage import SESSION_HEADER, TRIES, Document, Stage, is_agent_span, new_session_id

PROMPT = "What is 17 * 23?"
COLD_SESSIONS = 10
PARALLEL_SESSIONS = 5
MCP_VERSION = "2025-06-18"
PLATFORM_ERROR = "-32010"


def starting_424(stage: Stage) -> Finding:
    """A 424 for a request that runs no turn, and that later succeeds, came from a runtime that was starting."""
    with ThreadPoolExecutor(COLD_SESSIONS) as pool:
        sessions = list(pool.map(stage.ask_tap, [new_session_id() for _ in range(COLD_SESSIONS)]))
    refusals = [answer for answers in sessions if answers[-1].ok for answer in answers[:-1]]
    if not refusals:
        return not_tested(f"None of {COLD_SESSIONS} new sessions got a 424 and then started.")
    misread = [answer for answer in refusals if not _is_read_as_starting(answer)]
    example = (misread or refusals)[0].text
    return decided(not misread, f"The gate reads {len(misread)} of {len(refusals)} as a crash. One was: {example}")


def _is_read_as_starting(answer: requests.Response) -> bool:
    try:
        raise_for(Response(answer.status_code, answer.headers, answer.text, 0), Caller())
    except GateError as error:
        return isinstance(error, Starting)
    return False


def tap_session(stage: Stage) -> Finding:
    """Several sessions are open at once, so a request that went to any microVM would miss some."""
    with ThreadPoolExecutor(PARALLEL_SESSIONS) as pool:
        conversations = list(pool.map(stage.converse, [PROMPT] * PARALLEL_SESSIONS))
    found = sum(any(map(is_agent_span, stage.tapped_spans(each.session_id))) for each in conversations)
    return decided(found == len(conversations), f"The tap had the agent span of {found} of {len(conversations)}.")


def trace_id(stage: Stage) -> Finding:
    conversation = stage.converse(PROMPT)
    seen = {span["traceId"] for span in stage.tapped_spans(conversation.session_id) if is_agent_span(span)}
    if not seen:
        return not_tested("The tap had no agent span to read the trace id from.")
    (sent,) = conversation.trace_ids
    return decided(seen == {sent}, f"{sent} was sent, and the agent span has {', '.join(sorted(seen))}.")


def idle_spans(stage: Stage) -> Finding:
    conversation = stage.converse(PROMPT)
    if stage.reaches_cloudwatch(conversation):
        return decided(True, "The agent span reached CloudWatch with no further request in its session.")
    stage.ask_tap(conversation.session_id)
    if stage.reaches_cloudwatch(conversation):
        return decided(False, f"The agent span came only when the session was woken, after {stage.timing.ingestion} s.")
    return not_tested("The agent span never reached CloudWatch. Is Transaction Search on?")


def command_token(stage: Stage) -> Finding:
    """The session has just taken a turn with the same token, so a refusal is about commands."""
    session = {SESSION_HEADER: stage.converse(PROMPT).session_id}
    answer = stage.post(stage.agent_arn, {"command": "sleep 1", "timeout": 10}, session, "commands")
    evidence = f"InvokeAgentRuntimeCommand answered {answer.status_code}."
    return decided(answer.ok, evidence) if answer.ok or answer.status_code in (401, 403) else not_tested(evidence)


def mcp_probe(stage: Stage) -> Finding:
    """A server that fails its health probe is cut off at once or after minutes, so one session is asked twice."""
    client = {"protocolVersion": MCP_VERSION, "capabilities": {}, "clientInfo": {"name": "proof", "version": "1"}}
    answer = _ask_server(stage, "initialize", client, None)
    if _succeeded(answer):
        time.sleep(stage.timing.mcp_idle)
        answer = _ask_server(stage, "ping", {}, answer.headers.get("Mcp-Session-Id"))
    if _succeeded(answer):
        return decided(True, f"The server answered at once, and again after {stage.timing.mcp_idle} s.")
    evidence = f"The server's runtime answered {answer.status_code}: {answer.text}"
    # The code stands for any of the platform's errors, and only the message says which.
    is_unhealthy = PLATFORM_ERROR in answer.text and "health" in answer.text.lower()
    return decided(False, evidence) if is_unhealthy else not_tested(evidence)


def _ask_server(stage: Stage, method: str, params: Document, session_id: str | None) -> requests.Response:
    headers = {"Accept": "application/json, text/event-stream", "MCP-Protocol-Version": MCP_VERSION}
    if session_id:
        headers["Mcp-Session-Id"] = session_id
    request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
    for _ in range(TRIES):
        answer = stage.post(stage.outputs["McpRuntimeArn"], request, headers)
        if _succeeded(answer):
            break
        time.sleep(stage.timing.pause)
    return answer


def _succeeded(answer: requests.Response) -> bool:
    return answer.ok and '"result"' in answer.text
