"""The ways to have a framework's spans recorded. None of them exports anything."""

import os
from importlib import import_module

_OPENINFERENCE = {
    "langgraph": {"langchain": "LangChainInstrumentor"},
    "openai_agents": {"openai_agents": "OpenAIAgentsInstrumentor"},
    "google_adk": {"google_adk": "GoogleADKInstrumentor"},
    "llamaindex": {"llama_index": "LlamaIndexInstrumentor"},
    "crewai": {"crewai": "CrewAIInstrumentor", "openai": "OpenAIInstrumentor"},
}
# ADOT's usual list, and the other makers' instrumentors that share an environment with it here.
_NOT_WITH_ADOT = "http,sqlite3,urllib3,requests,system_metrics,jinja2,langchain,openai_agents,llama_index,crewai,openai"


def native(agent):
    """The framework's own spans, in the provider that the tap installs."""
    if agent == "pydantic_ai":
        from pydantic_ai import Agent

        Agent.instrument_all()
    if agent == "google_adk":
        os.environ["OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"] = "SPAN_ONLY"


def schema1(_agent):
    """Google ADK's own spans in their older form, which has the text without being asked."""
    os.environ["ADK_TELEMETRY_SCHEMA_VERSION_OPT_IN"] = "1"


def openinference(agent):
    _keep_openai_traces_here(agent)
    for module, name in _OPENINFERENCE[agent].items():
        getattr(import_module(f"openinference.instrumentation.{module}"), name)().instrument()


def traceloop(_agent):
    from opentelemetry.instrumentation.langchain import LangchainInstrumentor

    LangchainInstrumentor().instrument()


def adot(agent):
    """What `opentelemetry-instrument` does. That command's own sitecustomize would stand in front of the guard."""
    from opentelemetry.instrumentation.auto_instrumentation import initialize

    _keep_openai_traces_here(agent)
    os.environ.update(
        OTEL_PYTHON_DISTRO="aws_distro",
        OTEL_PYTHON_CONFIGURATOR="aws_configurator",
        OTEL_PYTHON_DISABLED_INSTRUMENTATIONS=_NOT_WITH_ADOT,
        AWS_GENAI_INSTRUMENTATION="enabled",
    )
    initialize(swallow_exceptions=False)


def _keep_openai_traces_here(agent):
    """Drops the SDK's exporter. Switching its tracing off would silence the instrumentors too."""
    if agent == "openai_agents":
        from agents import set_trace_processors

        set_trace_processors([])
