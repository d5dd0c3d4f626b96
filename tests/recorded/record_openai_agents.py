"""Records an OpenAI Agents SDK agent whose tool needs approval. Run it in the conformance suite's environment for it.

Its one argument is the instrumentation: openinference or adot.
"""

import recorder  # isort: skip (it must come first)

import sys
from importlib import import_module

import agents
import httpx2
from openai import AsyncOpenAI

INSTRUMENTORS = {
    "openinference": "openinference.instrumentation.openai_agents",
    "adot": "amazon.opentelemetry.distro.instrumentation.openai_agents",
}
CALL = {"id": "call-1", "type": "function", "function": {"name": "stock", "arguments": '{"item": "lamp"}'}}


def script(request):
    said = {"content": "We have 14 lamps."} if b"call-1" in request.content else {"tool_calls": [CALL]}
    choice = {"index": 0, "finish_reason": "stop", "message": {"role": "assistant"} | said}
    return httpx2.Response(200, json={"id": "1", "model": "script", "choices": [choice]})


@agents.function_tool(needs_approval=True)
def stock(item: str) -> str:
    """Count an item."""
    return "14"


def conversation(approved):
    transport = httpx2.AsyncClient(transport=httpx2.MockTransport(script))
    client = AsyncOpenAI(api_key="testing", base_url="http://127.0.0.1:9", http_client=transport)
    agent = agents.Agent("shop", tools=[stock], model=agents.OpenAIChatCompletionsModel("script", client))
    paused = agents.Runner.run_sync(agent, "How many lamps?")
    if approved:
        yield
        state = paused.to_state()
        state.approve(paused.interruptions[0])
        agents.Runner.run_sync(agent, state)


agents.set_trace_processors([])  # the SDK's own exporter
import_module(INSTRUMENTORS[sys.argv[1]]).OpenAIAgentsInstrumentor().instrument()
conversations = {"unapproved": conversation(False)}
if sys.argv[1] == "adot":  # OpenInference records nothing of a resumed run
    conversations["hook-interrupt"] = conversation(True)
recorder.record(f"openai-agents-{sys.argv[1]}", conversations)
