"""The support agent in a Strands Swarm, where a colleague hands it every question."""

import shop
from strands.multiagent import Swarm
from with_strands import new_agent, support_agent


def _swarm():
    return Swarm([new_agent("reception", shop.RECEPTION), support_agent()])


def whole(payload, context):
    result = _swarm()(shop.with_history(payload, context))
    return {"result": str(result.results[result.node_history[-1].node_id].result)}


async def events(payload, context):
    async for event in _swarm().stream_async(shop.with_history(payload, context)):
        yield event
