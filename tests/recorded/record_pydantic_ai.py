"""Records a Pydantic AI agent whose tool needs approval. Run it in the conformance suite's environment for it."""

import recorder  # isort: skip (it must come first)

from pydantic_ai import Agent, DeferredToolRequests, DeferredToolResults
from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import FunctionModel


def script(messages, _):
    asks = len(messages) == 1
    return ModelResponse([ToolCallPart("stock", {"item": "lamp"}, "call-1") if asks else TextPart("We have 14 lamps.")])


Agent.instrument_all()
agent = Agent(FunctionModel(script), output_type=[str, DeferredToolRequests])


@agent.tool_plain(requires_approval=True)
def stock(item: str) -> str:
    """Count an item."""
    return "14"


def conversation(approved):
    paused = agent.run_sync("How many lamps?")
    if approved:
        yield
        approval = DeferredToolResults(approvals={"call-1": True})
        agent.run_sync(message_history=paused.all_messages(), deferred_tool_results=approval)


recorder.record("pydantic-ai", {"hook-interrupt": conversation(True), "unapproved": conversation(False)})
