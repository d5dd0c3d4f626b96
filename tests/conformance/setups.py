"""The set-ups: a framework, what traces it, and the way in which its handler replies."""

from dataclasses import dataclass

from tests.conformance.cases import CASES


@dataclass(frozen=True)
class Setup:
    agent: str  # agents/with_AGENT.py
    tracing: str  # a function of agents/tracing.py
    handler: str  # a function of the agent's module
    features: frozenset[str]
    api: str  # through which it calls the scripted model

    @property
    def name(self):
        parts = (self.agent, self.api, self.tracing, self.handler)
        return "-".join(part for part in parts if part not in ("chat", "native")).replace("_", "-")

    @property
    def environment(self):
        """The name of its requirements file, and of its virtual environment."""
        return "strands" if self.agent in ("strands_graph", "strands_swarm") else self.agent.replace("_", "-")

    @property
    def protocol(self):
        return next((name for name in ("a2a", "agui") if name in self.agent), "http")

    @property
    def cases(self):
        return [case for case in CASES.values() if case.needs is None or case.needs in self.features]

    def prompt(self, case, turn):
        return f"{turn.prompt} (ticket {self.name}/{case.name})"


def _setups(agent, features, api="chat", **handlers_by_tracing):
    # A handler that sends only text deltas has nothing to send when the model answers through an output tool.
    textual = {("strands", "text"), ("strands", "model_events"), ("pydantic_ai", "text")}
    for tracing, handlers in handlers_by_tracing.items():
        for handler in handlers.split():
            lacking = {"structure"} if (agent, handler) in textual else set()
            yield Setup(agent, tracing, handler, frozenset(features.split()) - lacking, api)


SETUPS = {
    setup.name: setup
    for setup in (
        *_setups("strands", "structure hook interrupt nesting", native="whole events model_events text", adot="whole"),
        *_setups("strands", "structure hook interrupt nesting", "bedrock", adot="whole model_events"),
        *_setups("strands_a2a", "hook interrupt nesting", native="whole events chunks joined"),
        *_setups("strands_a2a_v1", "hook interrupt nesting", native="whole events strict_whole strict_events"),
        *_setups("strands_agui", "hook interrupt nesting", native="events"),
        *_setups("strands_graph", "hook nesting", native="whole events"),
        *_setups("strands_swarm", "hook nesting", native="whole events"),
        *_setups(
            "langgraph",
            "structure hook interrupt nesting",
            traceloop="whole messages updates",
            openinference="whole messages state events",
            adot="whole messages blocks",
        ),
        *_setups(
            "langgraph",
            "structure hook interrupt nesting",
            "bedrock",
            traceloop="whole",
            openinference="messages",
            adot="blocks",
        ),
        *_setups("pydantic_ai", "structure nesting", native="whole events text"),
        *_setups("openai_agents", "structure nesting hand-off", openinference="whole events text", adot="whole events"),
        *_setups(
            "google_adk",
            "structure hook nesting hand-off",
            native="whole events",
            schema1="whole",
            openinference="whole events",
        ),
        *_setups("openai_agents", "structure nesting hand-off", "responses", openinference="events", adot="whole"),
        *_setups("llamaindex", "nesting hand-off", openinference="whole events text", adot="whole text"),
        *_setups("crewai", "structure nesting", openinference="whole chunks", adot="whole chunks"),
        *_setups("crewai", "structure nesting", "bedrock", openinference="whole", adot="whole"),
    )
}
