"""The agent: Strands on BedrockAgentCoreApp, with a calculator, the MCP server's tools and the tap."""

import json
import os
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import boto3
from agentcore_eval_tap import Tap, stub_strands_tools  # type: ignore[import-not-found]  # from bundle.py
from bedrock_agentcore.runtime import BedrockAgentCoreApp, RequestContext
from opentelemetry import trace
from opentelemetry._logs import get_logger_provider
from starlette.exceptions import HTTPException
from strands import Agent
from strands.models import BedrockModel, Model
from strands.tools.mcp import MCPClient
from strands.types.content import Messages

from assistant.authentication import RequireToken, caller_of
from assistant.calculator import calculator
from assistant.machine_token import MachineToken
from assistant.scripted_model import ScriptedModel
from assistant.tokens import TokenVerifier

SYSTEM_PROMPT = Path(__file__).with_name("system_prompt.txt")
FLUSH_MILLISECONDS = 5000


def create_app() -> BedrockAgentCoreApp:
    secret = _read_secret(os.environ["AGENT_SECRET_ID"])
    # Not set on the runtime itself, whose variables anyone with GetAgentRuntime can read.
    os.environ.setdefault("AGENTCORE_EVAL_TAP_KEY", secret.get("tap_key", ""))
    own_token = MachineToken(secret)

    app = BedrockAgentCoreApp()
    app.add_middleware(RequireToken, verifier=TokenVerifier.from_environment())
    app.add_middleware(Tap)
    stub_strands_tools()

    @app.entrypoint
    def invoke(payload: Any, context: RequestContext) -> dict[str, str]:
        prompt = payload.get("prompt") if isinstance(payload, dict) else None
        if not isinstance(prompt, str) or not prompt.strip() or not context.session_id:
            raise HTTPException(400, 'Send {"prompt": "..."} and a session id')
        caller = caller_of(context.request)
        token = caller.token if caller.is_user else own_token.current()
        try:
            return {"result": _reply(prompt, token, context.session_id, _history(context.session_id, caller.subject))}
        finally:
            _flush_telemetry()

    return app


def _reply(prompt: str, token: str, session_id: str, history: Messages) -> str:
    # One connection a turn, so that it never carries another caller's token.
    with MCPClient(url=os.environ["MCP_URL"], headers={"Authorization": f"Bearer {token}"}) as server:
        agent = Agent(
            model=_model(),
            system_prompt=SYSTEM_PROMPT.read_text(encoding="utf-8"),
            tools=[calculator, *server.list_tools_sync()],
            messages=list(history),
            trace_attributes={"session.id": session_id},
            callback_handler=None,
        )
        result = agent(prompt)
    history[:] = agent.messages
    return str(result).strip()


def _flush_telemetry() -> None:
    """Exports the turn's spans now. AgentCore may freeze the session once it has replied, before the next export."""
    # Spans go first, since exporting them is what writes their messages as log records.
    for provider in (trace.get_tracer_provider(), get_logger_provider()):
        if flush := getattr(provider, "force_flush", None):
            flush(FLUSH_MILLISECONDS)


@lru_cache(maxsize=1000)
def _history(session_id: str, subject: str) -> Messages:
    """A conversation so far. It is kept by caller too: someone else's session id must not reveal their data."""
    return []


@cache
def _model() -> Model:
    model_id = os.environ.get("BEDROCK_MODEL_ID")
    return BedrockModel(model_id=model_id) if model_id else ScriptedModel()


def _read_secret(secret_id: str) -> dict[str, str]:
    return dict(json.loads(boto3.client("secretsmanager").get_secret_value(SecretId=secret_id)["SecretString"]))
