"""The support agent in Google's ADK."""

import shop
from google.adk.agents import Agent
from google.adk.agents.run_config import RunConfig, StreamingMode
from google.adk.models.lite_llm import LiteLlm
from google.adk.runners import Runner
from google.adk.sessions import InMemorySessionService
from google.adk.tools.agent_tool import AgentTool
from google.genai import types

_model = LiteLlm(f"openai/{shop.MODEL}", api_base=shop.MODEL_URL)
_sessions = InMemorySessionService()


def _before_tool(tool, args, tool_context):
    return {"error": shop.NOT_ALLOWED} if tool.name == "change_address" else None


def _on_tool_error(tool, args, tool_context, error):
    return {"error": str(error)} if isinstance(error, shop.UnknownOrder) else None


def _billing(name):
    return Agent(name=name, model=_model, instruction=shop.BILLING, tools=list(shop.BILLING_TOOLS))


def _run(payload, context, streaming):
    support = Agent(
        name="support",
        model=_model,
        instruction=shop.SUPPORT,
        tools=[*shop.SUPPORT_TOOLS, AgentTool(_billing("ask_billing"))],
        sub_agents=[_billing("billing")],
        before_tool_callback=_before_tool,
        on_tool_error_callback=_on_tool_error,
        output_schema=shop.Summary if shop.wants_summary(payload) else None,
    )
    runner = Runner(agent=support, app_name="shop", session_service=_sessions, auto_create_session=True)
    return runner.run_async(
        user_id="customer",
        session_id=shop.conversation_id(payload, context),
        new_message=types.Content(role="user", parts=[types.Part(text=payload["prompt"])]),
        run_config=RunConfig(streaming_mode=streaming),
    )


async def whole(payload, context):
    answer = None
    async for event in _run(payload, context, StreamingMode.NONE):
        if event.is_final_response() and event.content:
            answer = "".join(part.text for part in event.content.parts if part.text and not part.thought)
    return {"result": answer}


async def events(payload, context):
    async for event in _run(payload, context, StreamingMode.SSE):
        yield event.model_dump(mode="json", exclude_none=True)
