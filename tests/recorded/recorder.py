"""What the record_*.py programs share. Import it first: it switches telemetry off and refuses the network.

A conversation is a generator that yields between its turns. Its spans are written to FOLDER/NAME.tap.json as the
tap gives them, and on request to NAME.split.json as ADOT splits them for CloudWatch.
"""

import json
import os
import runpy
import sys
from pathlib import Path


def refuse_the_network(event, _):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.gethostbyname", "socket.sendto", "subprocess.Popen"):
        raise PermissionError("A recording needs no network and no other program.")


sys.addaudithook(refuse_the_network)
os.environ |= {
    "AWS_EC2_METADATA_DISABLED": "true",
    "AWS_ACCESS_KEY_ID": "testing",
    "AWS_SECRET_ACCESS_KEY": "testing",
    "DO_NOT_TRACK": "1",
    "LANGSMITH_TRACING": "false",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
}

# ruff: noqa: E402 (the network is refused before any library is loaded)
from opentelemetry import trace
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

HERE = Path(__file__).parent
as_document = runpy.run_path(str(HERE.parents[1] / "gate/deploy/tap.py"))["_document"]
exporter, provider = InMemorySpanExporter(), TracerProvider(resource=Resource({}))
provider.add_span_processor(SimpleSpanProcessor(exporter))
trace.set_tracer_provider(provider)


class Records(list):
    """Stands in for the logger provider to which ADOT hands the text of spans."""

    def get_logger(self, _):
        return self

    def emit(self, record):
        ids = {"traceId": trace.format_trace_id(record.trace_id), "spanId": trace.format_span_id(record.span_id)}
        self.append(ids | {"scope": {"name": record.event_name}, "body": record.body})


def documents(spans):
    written = [as_document(span, "recorded") for span in spans]
    for event in (event for document in written for event in document.get("events", ())):
        event["attributes"].pop("exception.stacktrace", None)  # it names this machine's files
    return written


def as_adot_splits(spans):
    from amazon.opentelemetry.distro.llo_handler import LLOHandler

    records = Records()
    return documents(LLOHandler(records).process_spans(spans)) + records


def record(folder, conversations, split=False):
    server = provider.get_tracer("opentelemetry.instrumentation.starlette")
    (HERE / folder).mkdir(exist_ok=True)
    for name, conversation in conversations.items():
        unfinished = True
        while unfinished:
            with server.start_as_current_span("POST /invocations", kind=trace.SpanKind.SERVER):
                unfinished = next(conversation, "finished") is None
        spans = exporter.get_finished_spans()
        exporter.clear()
        layouts = {"tap": documents(spans)} | ({"split": as_adot_splits(spans)} if split else {})
        for layout, recorded in layouts.items():
            (HERE / folder / f"{name}.{layout}.json").write_text(
                "[\n" + ",\n".join(map(json.dumps, recorded)) + "\n]\n"
            )
