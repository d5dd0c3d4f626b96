"""One small reader for each convention by which frameworks and instrumentations write spans."""

import re
from functools import lru_cache

from gate.model.values import Document, section
from gate.traces.conventions import adot, openinference
from gate.traces.conventions.agentcore import ATTRIBUTES, AgentCoreSpan
from gate.traces.conventions.google_adk import GoogleAdkSpan
from gate.traces.conventions.openinference import OpenInferenceSpan
from gate.traces.conventions.pydantic_ai import PydanticAiSpan
from gate.traces.conventions.strands import StrandsSpan
from gate.traces.conventions.traceloop import TraceloopSpan
from gate.traces.documents import scope_of
from gate.traces.span import Span, SpanRole

# Clients and servers. Their spans repeat what the framework's own say, or are not about the agent at all.
_PLUMBING = re.compile(r"botocore|httpx|urllib|aiohttp|starlette|fastapi|asgi|requests|mcp|aws-sdk")
_ADOT = "amazon.opentelemetry.distro.instrumentation"
_BY_SCOPE: dict[str, type[Span]] = {  # by the start of the scope's name; the first that fits is taken
    "strands": StrandsSpan,
    "openinference.instrumentation.crewai": openinference.CrewAiSpan,
    "openinference.instrumentation.google_adk": openinference.OpenInferenceAdkSpan,
    "openinference.instrumentation.llama_index": openinference.LlamaIndexSpan,
    "openinference.instrumentation.openai_agents": openinference.OpenAiAgentsSpan,
    "openinference": OpenInferenceSpan,
    f"{_ADOT}.crewai": adot.AdotCrewAiSpan,
    f"{_ADOT}.langchain": adot.AdotLangChainSpan,
    f"{_ADOT}.llama_index": adot.AdotLlamaIndexSpan,
    f"{_ADOT}.openai_agents": adot.AdotOpenAiAgentsSpan,
    "gcp.vertex.agent": GoogleAdkSpan,
    "pydantic-ai": PydanticAiSpan,
    "opentelemetry.instrumentation.": TraceloopSpan,
}
_BY_ATTRIBUTE: dict[str, type[Span]] = {
    "openinference.span.kind": OpenInferenceSpan,
    "traceloop.span.kind": TraceloopSpan,
    "llm.request.type": TraceloopSpan,
}


class PlumbingSpan(Span):
    """A span of an HTTP, SDK or other library, which says nothing about the agent's work."""

    def read_role(self) -> SpanRole:
        return SpanRole.OTHER


def read_span(document: Document, records: list[Document]) -> Span:
    """The span, read by its own convention. One that follows no other is read by OpenTelemetry's gen_ai."""
    attributes = section(document, "attributes")
    if not attributes.keys().isdisjoint(ATTRIBUTES):
        return AgentCoreSpan(document, records)
    reader = _reader_of(scope_of(document))
    reader = reader or next((found for key, found in _BY_ATTRIBUTE.items() if key in attributes), Span)
    return reader(document, records)


def is_plumbing(scope: str) -> bool:
    return _reader_of(scope) is PlumbingSpan


@lru_cache(256)
def _reader_of(scope: str) -> type[Span] | None:
    if _PLUMBING.search(scope):
        return PlumbingSpan
    return next((reader for prefix, reader in _BY_SCOPE.items() if scope.startswith(prefix)), None)
