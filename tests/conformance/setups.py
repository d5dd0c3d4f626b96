"""The set-ups: a framework, what traces it, and the way in which its handler replies."""

from dataclasses import dataclass

from tests.conformance.cases import CASES


@dataclass(frozen=True)
class Setup:
    agent: str  # agents/with_AGENT.py
    tracing: str  # a function of agents/tracing.py
    handler: str  # a function of the agent's module
    features: frozenset[str]

    @property
    def name(self):
        return "-".join(part for part in (self.agent, self.tracing, self.handler) if part != "native").replace("_", "-")

    @property
    def environment(self):
        """The name of its requirements file, and of its virtual environment."""
        return "strands" if self.agent.startswith("strands") else self.agent.replace("_", "-")

    @property
    def cases(self):
        return [case for case in CASES.values() if case.needs is None or case.needs in self.features]

    def prompt(self, case, turn):
        return f"{turn.prompt} (ticket {self.name}/{case.name})"


def _setups(agent, features, **handlers_by_tracing):
    # A handler that sends only text deltas has nothing to send when the model answers through an output tool.
    textual = {("strands", "text"), ("strands", "model_events"), ("pydantic_ai", "text")}
    for tracing, handlers in handlers_by_tracing.items():
        for handler in handlers.split():
            lacking = {"structure"} if (agent, handler) in textual else set()
            yield Setup(agent, tracing, handler, frozenset(features.split()) - lacking)


SETUPS = {
    setup.name: setup
    for setup in (
        *_setups("strands", "structure hook interrupt nesting", native="whole events model_events text", adot="whole"),
        *_setups("strands_graph", "hook nesting", native="whole events"),
        *_setups("strands_swarm", "hook nesting", native="whole events"),
        *_setups(
            "langgraph",
            "structure hook interrupt nesting",
            traceloop="whole messages updates",
            openinference="whole messages state events",
            adot="whole messages blocks",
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
        *_setups("llamaindex", "nesting hand-off", openinference="whole events text", adot="whole text"),
        *_setups("crewai", "structure nesting", openinference="whole chunks", adot="whole chunks"),
    )
}
