"""An agent on AgentCore, with its token endpoint, MCP server, logs and evaluators."""

import base64
import hmac
import threading
import time
from collections import defaultdict, deque
from dataclasses import dataclass, field
from functools import partial

import jwt

from tests.fakes.github import GitHub
from tests.fakes.logs import Logs
from tests.fakes.mcp import Mcp
from tests.fakes.server import Response, Server, aws_error
from tests.fakes.spans import StrandsTurn, Use

AGENT_ID, MCP_ID = "shop-0123456789", "stock-9876543210"
AGENT_ARN, MCP_ARN = (f"arn:aws:bedrock-agentcore:eu-west-1:111122223333:runtime/{id}" for id in (AGENT_ID, MCP_ID))
GROUP = f"/aws/bedrock-agentcore/runtimes/{AGENT_ID}-DEFAULT"
CLIENT_SECRET, TAP_KEY = "client-secret-for-tests", "tap-key-for-tests"
SESSION = "X-Amzn-Bedrock-AgentCore-Runtime-Session-Id"
# Patterns for Server.on and Server.received.
INVOKE, MCP = f"/runtimes/{AGENT_ARN}/invocations", f"/runtimes/{MCP_ARN}/invocations"
STOP, EVALUATE = "/runtimes/.*/stopruntimesession", "/evaluations/evaluate/(.*)"
COMMAND = f"/runtimes/{AGENT_ARN}/commands"
RUNTIME, ENDPOINT = f"/runtimes/{AGENT_ID}/", f"/runtimes/{AGENT_ID}/runtime-endpoints/[^/]+/"


@dataclass
class Script:
    """What the agent does with one prompt, and what the judges make of it."""

    reply: str = "Here you are."
    uses: list = field(default_factory=lambda: [Use()])
    score: float = 1
    results: dict = field(default_factory=dict)  # by evaluator: a result's fields, or a list of them
    seconds: float = 0
    lag: float = 0
    text_lag: float = 0
    lost: bool = False
    freezes: bool = False  # the agent's own span is exported only when the session next runs
    response: Response | None = None  # in place of the reply as a JSON string


class Cloud(Server):
    def __init__(self):
        super().__init__()
        self.scripts = defaultdict(Script)
        self.split = self.keeps_trace_ids = True
        self.oauth = False
        self.token_seconds = 3600
        self.cold_start = self.judge_seconds = self.judged = self.throttled = 0
        self.evaluations_a_minute = 1200
        self.turns = defaultdict(list)  # by session
        self._frozen = defaultdict(list)  # exports, by session
        self.evaluators, self.secrets = {}, {}
        self.logs, self.github = Logs(self, ["aws/spans", GROUP]), GitHub(self)
        self._judged_at, self._lock = deque(), threading.Lock()
        self.on("/token", self._token)
        self.on("/GetTraceSegmentDestination", {"Destination": "CloudWatchLogs", "Status": "ACTIVE"})
        self.on("/runtimes/[^/]+/", lambda _: self.runtime())
        self.on("/runtimes/[^/]+/runtime-endpoints/[^/]+/", {"status": "READY", "liveVersion": "3"})
        self.on(f"(?:{INVOKE}|/invocations)", self.invoke)
        self.mcp = Mcp(self, f"(?:{MCP}|/mcp)", self._unauthorised)
        self.on(STOP, {})
        self.on(COMMAND, self._run_command)
        self.on("/evaluators", lambda _: {"evaluators": [{"evaluatorId": name} for name in self.evaluators]})
        self.on(
            "/evaluators/(.*)", lambda _, name: self.evaluators.get(name) or aws_error(404, "ResourceNotFoundException")
        )
        self.on(EVALUATE, self.evaluate)
        self.on("GetSecretValue", self._get_secret)
        self.on(
            "PutSecretValue", lambda call: self.secrets.update({call.body["SecretId"]: call.body["SecretString"]}) or {}
        )

    @property
    def environment(self):
        return {
            "AWS_ENDPOINT_URL": self.url,
            "AWS_ACCESS_KEY_ID": "testing",
            "AWS_SECRET_ACCESS_KEY": "aws-secret-for-tests",
            "AWS_DEFAULT_REGION": "eu-west-1",
            "AWS_EC2_METADATA_DISABLED": "true",
        }

    @property
    def oauth_inputs(self):
        self.oauth = True
        return {"token_endpoint": f"{self.url}/token", "client_id": "ci", "client_secret": CLIENT_SECRET}

    @property
    def prompts(self):
        return [turn.prompt for turns in self.turns.values() for turn in turns]

    def runtime(self, **changes):
        authorizer = {"authorizerConfiguration": {"customJWTAuthorizer": {"discoveryUrl": f"{self.url}/discovery"}}}
        return {"status": "READY", "agentRuntimeVersion": "3"} | (authorizer if self.oauth else {}) | changes

    def add_evaluator(self, name, config=None, level="TRACE"):
        described = {"evaluatorId": name, "level": level, "status": "ACTIVE"}
        self.evaluators[name] = described | ({"evaluatorConfig": config} if config else {})

    def token_for(self, subject, seconds=None):
        claims = {"sub": subject, "exp": time.time() + (seconds or self.token_seconds), "client_id": "ci"}
        return jwt.encode(claims, "signing-key-for-tests-of-32-bytes")

    def subject_of(self, call):
        try:
            token = call.headers.get("Authorization", "").removeprefix("Bearer ")
            return jwt.decode(token, "signing-key-for-tests-of-32-bytes", ["HS256"])["sub"]
        except jwt.PyJWTError:
            return None

    def _token(self, call):
        if call.form.get("client_secret") != CLIENT_SECRET and call.headers.get("Authorization") is None:
            return Response({"error": "invalid_client"}, 400)
        if "client_secret" not in call.form and not self.accepts_basic(call):
            return Response({"error": "invalid_client"}, 401)
        return {"access_token": self.token_for("machine"), "expires_in": self.token_seconds}

    @staticmethod
    def accepts_basic(call):
        return base64.b64decode(call.headers["Authorization"].split()[1]).decode() == f"ci:{CLIENT_SECRET}"

    def _get_secret(self, call):
        secret = self.secrets.get(call.body["SecretId"])
        return {"SecretString": secret} if secret else aws_error(400, "ResourceNotFoundException")

    def _unauthorised(self, call):
        return aws_error(401, "UnauthorizedException") if self.oauth and not self.subject_of(call) else None

    def invoke(self, call):
        if refusal := self._unauthorised(call):
            return refusal
        session, body = call.headers[SESSION], call.body
        if "agentcore_eval_tap" in body:
            time.sleep(0 if session in self.turns else self.cold_start)
            if body["agentcore_eval_tap"] != hmac.digest(TAP_KEY.encode(), session.encode(), "sha256").hex():
                return {"agentcore_eval_tap_error": "wrong key"}
            return {"spans": [document for turn in self.turns.get(session, ()) for document in turn.documents]}
        prompt = body.get("prompt") or body["input"]["text"]
        script = self.scripts[prompt]
        time.sleep(script.seconds + (0 if session in self.turns else self.cold_start))
        trace_id = call.headers.get("traceparent", "")[3:35] if self.keeps_trace_ids else None
        turn = StrandsTurn(session, prompt, script.reply, script.uses, trace_id=trace_id, split=self.split)
        self.turns[session].append(turn)
        group = GROUP.replace("DEFAULT", call.query.get("qualifier", "DEFAULT"))
        for document in [] if script.lost else turn.documents:
            is_text = "body" in document
            its_group = group if is_text or not self.split else "aws/spans"
            export = partial(self.logs.put, its_group, document, script.text_lag if is_text else script.lag)
            if script.freezes and (document["spanId"] == turn.agent_span or document.get("kind") == "SERVER"):
                self._frozen[session].append(export)
            else:
                export()
        return script.response or Response(script.reply)

    def _run_command(self, call):
        for export in self._frozen.pop(call.headers[SESSION], ()):
            export()
        return {}

    def evaluate(self, call, name):
        body = call.body
        documents, chosen = body["evaluationInput"]["sessionSpans"], body.get("evaluationTarget", {})
        sessions = {document.get("attributes", {}).get("session.id") for document in documents}
        if len(sessions) != 1 or any("scope" not in document for document in documents):
            return aws_error(400, "ValidationException", "The spans are not those of one session")
        (session,) = sessions
        turns, contexts = self.turns.get(session, []), [{}]
        if chosen:
            ((key, ids),) = chosen.items()
            contexts = [{key[:-1]: target} for target in ids[-10:]]
        if not self._within_quota(len(contexts)):
            return aws_error(429, "ThrottlingException", "Rate exceeded")
        time.sleep(self.judge_seconds)
        return {
            "evaluationResults": [
                result for context in contexts for result in self._results(name, session, turns, context)
            ]
        }

    def _within_quota(self, count):
        with self._lock:
            while self._judged_at and self._judged_at[0] < time.time() - 60:
                self._judged_at.popleft()
            allowed = len(self._judged_at) + count <= self.evaluations_a_minute
            self._judged_at.extend([time.time()] * count * allowed)
            self.judged += count * allowed
            self.throttled += not allowed
            return allowed

    def _results(self, name, session, turns, context):
        about = [
            t for t in turns if not context or t.trace_id in context.values() or context.get("spanId") in t.tool_spans
        ]
        script = min((self.scripts[turn.prompt] for turn in about), key=lambda script: script.score, default=Script())
        usual = {"value": script.score, "label": "Judged", "explanation": f"The judge gives {script.score}."}
        fields = script.results.get(
            name, usual | {"tokenUsage": {"inputTokens": 500, "outputTokens": 50, "totalTokens": 550}}
        )
        common = {"evaluatorId": name, "context": {"spanContext": {"sessionId": session} | context}}
        return [common | each for each in (fields if isinstance(fields, list) else [fields])]
