"""The support agent in LangGraph."""

import shop
from langchain.agents import create_agent
from langchain.agents.middleware import wrap_tool_call
from langchain.tools import tool
from langchain_aws import ChatBedrockConverse
from langchain_core.messages import AIMessageChunk, ToolMessage
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command, interrupt

if shop.MODEL_API == "bedrock":
    _model = ChatBedrockConverse(model=shop.BEDROCK_MODEL)
else:
    _model = ChatOpenAI(model=shop.MODEL, use_responses_api=False)
_billing = create_agent(_model, [tool(each) for each in shop.BILLING_TOOLS], system_prompt=shop.BILLING, name="billing")


async def ask_billing(question: str) -> str:
    """Ask the billing agent."""
    state = await _billing.ainvoke({"messages": [{"role": "user", "content": question}]})
    return str(state["messages"][-1].text)


def issue_refund(order_id: str, amount: int) -> str:
    """Pay an order back, if the customer approves."""
    return shop.issue_refund(order_id, amount) if "Yes" in interrupt(shop.APPROVE) else "The customer said no."


@wrap_tool_call
async def policy(request, handler):
    def error(text):
        return ToolMessage(text, tool_call_id=request.tool_call["id"], name=request.tool_call["name"], status="error")

    if request.tool_call["name"] == "change_address":
        return error(shop.NOT_ALLOWED)
    try:
        return await handler(request)
    except shop.UnknownOrder as mistake:
        return error(str(mistake))


def _support(**options):
    functions = [issue_refund if each is shop.issue_refund else each for each in shop.SUPPORT_TOOLS]
    tools = [tool(each) for each in (*functions, ask_billing)]
    return create_agent(
        _model, tools, system_prompt=shop.SUPPORT, middleware=[policy], checkpointer=InMemorySaver(), **options
    )


_talker, _summariser = _support(), _support(response_format=shop.Summary)


def _start(payload, context):
    """The graph, and the arguments to call it with."""
    graph = _summariser if shop.wants_summary(payload) else _talker
    config = {"configurable": {"thread_id": shop.conversation_id(payload, context)}}
    if graph.get_state(config).interrupts:
        return graph, (Command(resume=payload["prompt"]), config)
    return graph, ({"messages": [{"role": "user", "content": payload["prompt"]}]}, config)


async def whole(payload, context):
    result = await state(payload, context)
    if "__interrupt__" in result:
        return {"result": result["__interrupt__"][0].value}
    return {"result": result.get("structured_response") or result["messages"][-1].content}


async def state(payload, context):
    """The graph's whole state, with the conversation so far."""
    graph, arguments = _start(payload, context)
    return await graph.ainvoke(*arguments)


async def messages(payload, context):
    graph, arguments = _start(payload, context)
    async for chunk in graph.astream(*arguments, stream_mode="messages"):
        yield chunk


async def blocks(payload, context):
    """The model's content blocks with their node, as in the AgentCore CLI's template."""
    async for chunk, about in messages(payload, context):
        if isinstance(chunk, AIMessageChunk) and chunk.content_blocks:
            yield {"node": about["langgraph_node"], "content": chunk.content_blocks}


async def updates(payload, context):
    graph, arguments = _start(payload, context)
    async for update in graph.astream(*arguments, stream_mode="updates"):
        yield update


async def events(payload, context):
    graph, arguments = _start(payload, context)
    async for event in graph.astream_events(*arguments, version="v2"):
        yield event
