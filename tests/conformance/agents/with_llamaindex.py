"""The support agent in LlamaIndex."""

import shop
from llama_index.core.agent.workflow import AgentStream, AgentWorkflow, FunctionAgent
from llama_index.core.memory import Memory
from llama_index.llms.openai_like import OpenAILike

_model = OpenAILike(
    model=shop.MODEL,
    api_base=shop.MODEL_URL,
    is_chat_model=True,
    is_function_calling_model=True,
    context_window=128_000,
)


def _agent(name, instructions, tools):
    return FunctionAgent(name=name, description=f"For {name}.", llm=_model, system_prompt=instructions, tools=[*tools])


async def ask_billing(question: str) -> str:
    """Ask the billing agent."""
    return str(await _agent("billing", shop.BILLING, shop.BILLING_TOOLS).run(question))


_support = _agent("support", shop.SUPPORT, [*shop.SUPPORT_TOOLS, ask_billing])
_team = AgentWorkflow([_support, _agent("billing", shop.BILLING, shop.BILLING_TOOLS)], root_agent="support")
_memories = {}


def _run(payload, context):
    workflow = _team if "/hand-off)" in payload["prompt"] else _support
    key = shop.conversation_id(payload, context)
    if key not in _memories:
        _memories[key] = Memory.from_defaults(session_id=key)
    return workflow.run(payload["prompt"], memory=_memories[key])


async def whole(payload, context):
    return {"result": str(await _run(payload, context))}


async def events(payload, context):
    run = _run(payload, context)
    async for event in run.stream_events():
        yield event
    await run


async def text(payload, context):
    async for event in events(payload, context):
        if isinstance(event, AgentStream):
            yield event.delta
