"""A small agent in this process, with the real tap, on loopback."""

import json
import socket
import threading
from pathlib import Path

import pytest
import uvicorn
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from starlette.applications import Starlette
from starlette.responses import JSONResponse
from starlette.routing import Route

import gate
from gate.deploy import tap

KEY = "a-key-for-tests"


def _said(role, text):
    return json.dumps([{"role": role, "parts": [{"type": "text", "content": text}]}])


class Shop:
    """Takes each word of a prompt that is digits for an order to refund, and replies with what the tool said."""

    def __init__(self, tracer):
        self.prompts, self.refunded, self.url = [], [], None
        self.catches, self.after_turn = True, lambda: None
        self._tracer = tracer
        self.refund = tap.stubbable(self.really_refund, name="refund")
        self.bare_app = Starlette(routes=[Route("/invocations", self._invoke, methods=["POST"])])
        self.app = tap.Tap(self.bare_app)

    def really_refund(self, order):
        self.refunded.append(order)
        return "Really refunded"

    async def __call__(self, scope, receive, send):
        await self.app(scope, receive, send)

    async def _invoke(self, request):
        self.prompts.append(prompt := (await request.json()).get("prompt", ""))
        attributes = {"gen_ai.operation.name": "invoke_agent", "gen_ai.input.messages": _said("user", prompt)}
        try:
            with self._tracer.start_as_current_span("agent", attributes=attributes) as span:
                reply = " ".join(["Done:", *(self._call(word) for word in prompt.split() if word.isdigit())])
                span.set_attribute("gen_ai.output.messages", _said("assistant", reply))
        except Exception as error:
            return JSONResponse({"error": str(error)}, 500)
        self.after_turn()
        return JSONResponse({"result": reply})

    def _call(self, order):
        attributes = {
            "gen_ai.operation.name": "execute_tool",
            "gen_ai.tool.name": "refund",
            "gen_ai.tool.call.arguments": json.dumps({"order": order}),
        }
        try:
            with self._tracer.start_as_current_span("tool", attributes=attributes) as span:
                span.set_attribute("gen_ai.tool.call.result", result := str(self.refund(order)))
                return result
        except tap.StubError as error:
            if not self.catches:
                raise
            return f"Sorry. {error}"

    def evaluate(self, scenario, suite={}, **inputs):  # noqa: B006
        scenarios = scenario if isinstance(scenario, list) else [{"id": "s", "contains": "Done"} | scenario]
        Path("suite.json").write_text(json.dumps({"scenarios": scenarios} | suite))
        usual = {"dataset": "suite.json", "evaluators": "none", "agent_url": self.url, "tap_key": KEY}
        return gate.evaluate(**usual | {"trace_timeout": 1} | inputs)


@pytest.fixture
def shop(monkeypatch, folder):
    provider = TracerProvider(shutdown_on_exit=False)
    monkeypatch.setattr(trace, "get_tracer_provider", lambda: provider)
    monkeypatch.setattr(tap, "_stubs", tap._Stubs())
    monkeypatch.setenv(tap.KEY_VARIABLE, KEY)
    agent = Shop(provider.get_tracer("shop"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        agent.url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        server = uvicorn.Server(uvicorn.Config(agent, lifespan="off", log_config=None, interface="asgi3"))
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        yield agent
        server.should_exit = True
        thread.join()
