"""Plain requests to a deployed stage. They bypass the gate, so that they show what the services themselves do."""

import hmac
import json
import secrets
import threading
import time
import uuid
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import quote

import boto3
import requests

Document = dict[str, Any]
T = TypeVar("T")

SESSION_HEADER = "X-Amzn-Bedrock-AgentCore-Runtime-Session-Id"
REQUEST_TIMEOUT = 180
TRIES = 6  # for a runtime that is starting


@dataclass(frozen=True)
class Timing:
    """Seconds to wait. The first two together must stay under a session's idle timeout of 15 minutes."""

    ingestion: float = 360
    mcp_idle: float = 180
    batch: float = 1200
    pause: float = 10

    def poll(self, attempt: Callable[[], T], seconds: float) -> T:
        """The first result that is not empty, or the last one when the time is up."""
        deadline = time.monotonic() + seconds
        while not (result := attempt()) and time.monotonic() < deadline:
            time.sleep(self.pause)
        return result


@dataclass(frozen=True)
class Conversation:
    session_id: str
    trace_ids: tuple[str, ...]  # as sent, one for each turn


def new_session_id() -> str:
    return f"proof-{uuid.uuid4()}"


def is_agent_span(span: Document) -> bool:
    return str(span.get("name", "")).startswith("invoke_agent")


class Stage:
    """The agent and the MCP server that CDK's outputs file names."""

    def __init__(self, outputs_file: Path, timing: Timing) -> None:
        (outputs,) = json.loads(outputs_file.read_bytes()).values()
        self.outputs: dict[str, str] = outputs
        self.timing = timing
        self.agent_arn = self.outputs["RuntimeArn"]
        _, self.partition, _, self.region, self.account, resource = self.agent_arn.split(":")
        runtime_id = resource.removeprefix("runtime/")
        self.service_name = f"{runtime_id.rpartition('-')[0]}.DEFAULT"
        self.log_groups = ["aws/spans", f"/aws/bedrock-agentcore/runtimes/{runtime_id}-DEFAULT"]
        self._aws, self._lock = boto3.Session(region_name=self.region), threading.Lock()
        self._endpoint = self.client("bedrock-agentcore").meta.endpoint_url
        self._started = time.time()

    def client(self, service: str, **credentials: str) -> Any:
        with self._lock:  # a client may be shared between threads, but a session may not
            return self._aws.client(service, **credentials)

    @cached_property
    def secret(self) -> dict[str, str]:
        """The gate's OAuth client and tap key."""
        stored = self.client("secretsmanager").get_secret_value(SecretId=self.outputs["SecretId"])
        return dict(json.loads(stored["SecretString"]))

    @cached_property
    def _token(self) -> str:
        answer = requests.post(
            self.secret["token_endpoint"],
            data={"grant_type": "client_credentials", "scope": self.secret["scope"]},
            auth=(self.secret["client_id"], self.secret["client_secret"]),
            timeout=REQUEST_TIMEOUT,
        )
        answer.raise_for_status()
        return str(answer.json()["access_token"])

    def post(
        self, arn: str, body: Document, headers: Mapping[str, str], path: str = "invocations"
    ) -> requests.Response:
        return requests.post(
            f"{self._endpoint}/runtimes/{quote(arn, safe='')}/{path}?qualifier=DEFAULT",
            json=body,
            headers={"Authorization": f"Bearer {self._token}", **headers},
            timeout=REQUEST_TIMEOUT,
        )

    def ask_tap(self, session_id: str) -> list[requests.Response]:
        """Every answer to the tap's request, which runs no turn and so can be repeated while it gets a 424."""
        signature = hmac.digest(self.secret["tap_key"].encode(), session_id.encode(), "sha256").hex()
        answers: list[requests.Response] = []
        for _ in range(TRIES):
            answers.append(self.post(self.agent_arn, {"agentcore_eval_tap": signature}, {SESSION_HEADER: session_id}))
            if answers[-1].status_code != 424:
                break
            time.sleep(self.timing.pause)
        return answers

    def tapped_spans(self, session_id: str) -> list[Document]:
        answer = self.ask_tap(session_id)[-1]
        answer.raise_for_status()
        return list(answer.json()["spans"])

    def converse(self, *prompts: str) -> Conversation:
        """Send the prompts in a new session, with the tracing headers that the gate sends."""
        session_id = new_session_id()
        self.ask_tap(session_id)  # starts the microVM
        trace_ids = tuple(f"{int(time.time()):08x}{secrets.token_hex(12)}" for _ in prompts)
        for prompt, trace_id in zip(prompts, trace_ids, strict=True):
            parent = secrets.token_hex(8)
            headers = {
                SESSION_HEADER: session_id,
                "traceparent": f"00-{trace_id}-{parent}-01",
                "X-Amzn-Trace-Id": f"Root=1-{trace_id[:8]}-{trace_id[8:]};Parent={parent};Sampled=1",
                "baggage": f"session.id={session_id}",
            }
            self.post(self.agent_arn, {"prompt": prompt}, headers).raise_for_status()
        return Conversation(session_id, trace_ids)

    def reaches_cloudwatch(self, conversation: Conversation) -> bool:
        """Wait until CloudWatch has the agent span of every turn, and say whether it came to that."""

        def has_every_turn() -> bool:
            spans = [span for group in self.log_groups for span in self._search(group, conversation.session_id)]
            return len({span["spanId"] for span in spans if is_agent_span(span)}) >= len(conversation.trace_ids)

        return self.timing.poll(has_every_turn, self.timing.ingestion)

    def _search(self, group: str, session_id: str) -> list[Document]:
        logs = self.client("logs")
        try:
            query = logs.start_query(
                logGroupName=group,
                startTime=int(self._started) - 60,
                endTime=int(time.time()) + 60,
                queryString=f'fields @message | filter @message like "{session_id}" and ispresent(spanId)',
            )
        except logs.exceptions.ResourceNotFoundException:
            return []

        def finished() -> Document:
            answer = logs.get_query_results(queryId=query["queryId"])
            return {} if answer["status"] in ("Scheduled", "Running") else dict(answer)

        rows = self.timing.poll(finished, REQUEST_TIMEOUT).get("results", ())
        return [json.loads(field["value"]) for row in rows for field in row if field["field"] == "@message"]
