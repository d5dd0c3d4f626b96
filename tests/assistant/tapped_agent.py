"""A Strands agent with the tap, run as a program by tests/deploy/test_tap_agent.py: TELEMETRY HANDLER DESCRIPTOR."""

import os
import sys
from collections import defaultdict

import uvicorn
from agentcore_eval_tap import Tap
from assistant.calculator import calculator
from assistant.scripted_model import ScriptedModel
from bedrock_agentcore.runtime import BedrockAgentCoreApp
from strands import Agent

telemetry, handler, descriptor = sys.argv[1:]
histories = defaultdict(list)


def export_with_plain_opentelemetry():
    from strands.telemetry import StrandsTelemetry

    StrandsTelemetry().setup_otlp_exporter()


def export_with_adot():
    """ADOT picks this exporter, which moves content out of spans, only for X-Ray's real address."""
    import botocore.session
    from amazon.opentelemetry.distro.exporter.otlp.aws.traces.otlp_aws_span_exporter import OTLPAwsSpanExporter
    from opentelemetry import trace
    from opentelemetry.sdk.trace.export import BatchSpanProcessor

    endpoint = os.environ["OTEL_EXPORTER_OTLP_ENDPOINT"] + "/v1/traces"
    exporter = OTLPAwsSpanExporter(aws_region="us-east-1", session=botocore.session.Session(), endpoint=endpoint)
    trace.get_tracer_provider().add_span_processor(BatchSpanProcessor(exporter))


def agent_for(session_id):
    return Agent(
        model=ScriptedModel(),
        system_prompt="Use the calculator tool.",
        tools=[calculator],
        messages=histories[session_id],
        callback_handler=None,
    )


def blocking(payload, context):
    return str(agent_for(context.session_id)(payload["prompt"]))


async def streaming(payload, context):
    async for event in agent_for(context.session_id).stream_async(payload["prompt"]):
        if "data" in event:
            yield event["data"]


if telemetry != "none":
    {"plain": export_with_plain_opentelemetry, "adot": export_with_adot}[telemetry]()

app = BedrockAgentCoreApp()
# Each handler is paired with one of the two ways to add the tap.
if handler == "blocking":
    app.entrypoint(blocking)
    app.add_middleware(Tap)
else:
    app.entrypoint(streaming)
    app = Tap(app)
uvicorn.run(app, fd=int(descriptor), log_level="warning")
