"""What each agent framework needs before it emits spans."""

from typing import NamedTuple


class Tracing(NamedTuple):
    """The package and the lines that switch a framework's spans on."""

    framework: str
    package: str | None
    lines: tuple[str, ...]


def _openinference(framework: str, module: str, instrumentor: str) -> Tracing:
    lines = (f"from openinference.instrumentation.{module} import {instrumentor}", f"{instrumentor}().instrument()")
    return Tracing(framework, f"openinference-instrumentation-{module.replace('_', '-')}", lines)


# By a pattern of the module that an agent imports. The first that fits counts, and Strands needs nothing.
TRACING: dict[str, Tracing | None] = {
    "strands": None,
    "crewai": _openinference("CrewAI", "crewai", "CrewAIInstrumentor"),
    r"google\.adk": _openinference("Google ADK", "google_adk", "GoogleADKInstrumentor"),
    "llama_index": _openinference("LlamaIndex", "llama_index", "LlamaIndexInstrumentor"),
    "pydantic_ai": Tracing("Pydantic AI", None, ("from pydantic_ai import Agent", "Agent.instrument_all()")),
    "langgraph|langchain": _openinference("LangGraph", "langchain", "LangChainInstrumentor"),
    r"agents import [^\n]*Runner": _openinference("OpenAI Agents", "openai_agents", "OpenAIAgentsInstrumentor"),
}
