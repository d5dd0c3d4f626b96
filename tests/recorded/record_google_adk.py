"""Records a Google ADK agent whose tool needs confirmation. Run it in the conformance suite's environment for it."""

import recorder  # isort: skip (it must come first)

import asyncio
import os

from google.adk.agents import Agent
from google.adk.models import BaseLlm, LlmResponse
from google.adk.runners import InMemoryRunner
from google.adk.tools import FunctionTool
from google.genai.types import Content, FunctionResponse, Part


class Script(BaseLlm):
    async def generate_content_async(self, llm_request, stream=False):
        call = Part.from_function_call(name="stock", args={"item": "lamp"})
        part = call if len(llm_request.contents) == 1 else Part(text="We have 14 lamps.")
        yield LlmResponse(content=Content(role="model", parts=[part]))


def stock(item: str) -> str:
    """Count an item."""
    return "14"


def conversation(approved):
    tool = FunctionTool(stock, require_confirmation=True)
    runner = InMemoryRunner(Agent(name="shop", model=Script(model="script"), tools=[tool]))
    runner.auto_create_session = True

    async def send(part):
        events = runner.run_async(user_id="u", session_id="recorded", new_message=Content(role="user", parts=[part]))
        return [call async for event in events for call in event.get_function_calls()]

    asked = asyncio.run(send(Part(text="How many lamps?")))[-1]
    if approved:
        yield
        asyncio.run(send(Part(function_response=FunctionResponse(id=asked.id, name=asked.name, response=YES))))


YES = {"confirmed": True}
conversations = {"hook-interrupt": conversation(True), "unapproved": conversation(False)}
os.environ["OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"] = "SPAN_ONLY"
recorder.record("google-adk", conversations)
del os.environ["OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"]
recorder.record("google-adk", {"without-text": conversation(False)})
