"""The support agent in Pydantic AI."""

import shop
from pydantic_ai import Agent, AgentRunResultEvent, ModelRetry, PartDeltaEvent, PartStartEvent, TextPart, TextPartDelta
from pydantic_ai.models.openai import OpenAIChatModel

_model = OpenAIChatModel(shop.MODEL)
_billing = Agent(_model, name="billing", instructions=shop.BILLING, tools=shop.BILLING_TOOLS)
_others = [each for each in shop.SUPPORT_TOOLS if each is not shop.find_order]
_support = Agent(_model, name="support", instructions=shop.SUPPORT, tools=_others)
_histories = {}


@_support.tool_plain
def find_order(order_id: str, country: str) -> str:
    """Look up an order."""
    try:
        return shop.find_order(order_id, country)
    except shop.UnknownOrder as mistake:
        raise ModelRetry(str(mistake)) from mistake


@_support.tool_plain
async def ask_billing(question: str) -> str:
    """Ask the billing agent."""
    return (await _billing.run(question)).output


def _arguments(payload, context):
    return {
        "user_prompt": payload["prompt"],
        "message_history": _histories.get(shop.conversation_id(payload, context)),
        "output_type": shop.Summary if shop.wants_summary(payload) else str,
    }


async def whole(payload, context):
    result = await _support.run(**_arguments(payload, context))
    _histories[context.session_id] = result.all_messages()
    return {"result": result.output}


async def events(payload, context):
    async with _support.run_stream_events(**_arguments(payload, context)) as stream:
        async for event in stream:
            if isinstance(event, AgentRunResultEvent):
                _histories[context.session_id] = event.result.all_messages()
            yield event


async def text(payload, context):
    """Text deltas. `run_stream` is no use here: it takes words before a tool call for the final answer."""
    async for event in events(payload, context):
        if isinstance(event, PartStartEvent) and isinstance(event.part, TextPart):
            yield event.part.content
        elif isinstance(event, PartDeltaEvent) and isinstance(event.delta, TextPartDelta):
            yield event.delta.content_delta
