"""The Strands support agent behind Strands' own executor, on an A2A 0.3 server."""

from a2a.types import AgentCapabilities, AgentCard
from bedrock_agentcore.runtime.a2a import build_a2a_app
from strands.multiagent.a2a.executor import StrandsA2AExecutor
from with_strands import served_agent


def _app(*, streams, chunks):
    executor = StrandsA2AExecutor(agent_factory=lambda _: served_agent(), enable_a2a_compliant_streaming=chunks)
    card = AgentCard(
        name="support",
        description="The shop's support agent.",
        url="http://localhost:9000/",
        version="1",
        capabilities=AgentCapabilities(streaming=streams),
        default_input_modes=["text"],
        default_output_modes=["text"],
        skills=[],
    )
    return build_a2a_app(executor, card)


def whole():
    return _app(streams=False, chunks=False)


def events():
    """Strands' default: the text streams as status messages, and one artifact follows."""
    return _app(streams=True, chunks=False)


def chunks():
    return _app(streams=True, chunks=True)


def joined():
    """The artifact's chunks, which the server gathers because the agent's card says that it does not stream."""
    return _app(streams=False, chunks=True)
