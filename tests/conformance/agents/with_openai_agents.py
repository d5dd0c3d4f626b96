"""The support agent in the OpenAI Agents SDK."""

import shop
from agents import Agent, Runner, SQLiteSession, function_tool, set_default_openai_api

set_default_openai_api("responses" if shop.MODEL_API == "responses" else "chat_completions")

_billing = Agent(
    name="billing", model=shop.MODEL, instructions=shop.BILLING, tools=[*map(function_tool, shop.BILLING_TOOLS)]
)
_support = Agent(
    name="support",
    model=shop.MODEL,
    instructions=shop.SUPPORT,
    tools=[*map(function_tool, shop.SUPPORT_TOOLS), _billing.as_tool("ask_billing", "Ask the billing agent.")],
    handoffs=[_billing],
)
_sessions = {}


def _arguments(payload, context):
    key = shop.conversation_id(payload, context)
    if key not in _sessions:
        _sessions[key] = SQLiteSession(key)
    agent = _support.clone(output_type=shop.Summary) if shop.wants_summary(payload) else _support
    return {"starting_agent": agent, "input": payload["prompt"], "session": _sessions[key]}


async def whole(payload, context):
    result = await Runner.run(**_arguments(payload, context))
    return {"result": result.final_output}


async def events(payload, context):
    """The model's events, in the form of OpenAI's Responses API."""
    async for event in Runner.run_streamed(**_arguments(payload, context)).stream_events():
        if event.type == "raw_response_event":
            yield event.data


async def text(payload, context):
    async for event in events(payload, context):
        if event.type == "response.output_text.delta":
            yield event.delta
