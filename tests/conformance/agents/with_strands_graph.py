"""The support agent as the last node of a Strands Graph."""

import shop
from strands.multiagent import GraphBuilder
from with_strands import new_agent, support_agent


def _graph():
    builder = GraphBuilder()
    builder.add_node(new_agent("triage", shop.TRIAGE), "triage")
    builder.add_node(support_agent(), "support")
    builder.add_edge("triage", "support")
    return builder.build()


def whole(payload, context):
    result = _graph()(shop.with_history(payload, context))
    return {"result": str(result.results["support"].result)}


async def events(payload, context):
    async for event in _graph().stream_async(shop.with_history(payload, context)):
        yield event
