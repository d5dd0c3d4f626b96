"""Stored traces in OTLP JSON. The requests are checked against OpenTelemetry's own protobuf definitions."""

import base64
import json
from contextlib import closing

import pytest
from google.protobuf.json_format import MessageToDict, ParseDict
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from gate.model.errors import BadInput
from gate.sources.files import StoredTraces
from gate.traces.session import read_session
from tests.harness import RECORDED

IDS = ("traceId", "spanId", "parentSpanId")


def any_value(value):
    if isinstance(value, dict):
        return {"kvlistValue": {"values": pairs(value)}}
    if isinstance(value, list):
        return {"arrayValue": {"values": list(map(any_value, value))}}
    return {{str: "stringValue", int: "intValue", float: "doubleValue", bool: "boolValue"}[type(value)]: value}


def pairs(mapping):
    return [{"key": key, "value": any_value(value)} for key, value in mapping.items()]


def printed_by_protobuf(document, **options):
    item = {key: base64.b64encode(bytes.fromhex(document[key])).decode() for key in IDS if key in document}
    item["attributes"] = pairs(document.get("attributes", {}))
    scoped = {"scope": document["scope"]}
    if "body" in document:
        logs = [scoped | {"logRecords": [item | {"body": any_value(document["body"])}]}]
        return MessageToDict(ParseDict({"resourceLogs": [{"scopeLogs": logs}]}, ExportLogsServiceRequest()), **options)
    item |= {key: document[key] for key in ("name", "startTimeUnixNano", "endTimeUnixNano")}
    item["kind"] = f"SPAN_KIND_{document['kind']}"
    item["status"] = document["status"] | {"code": f"STATUS_CODE_{document['status']['code']}"}
    item["events"] = [event | {"attributes": pairs(event["attributes"])} for event in document.get("events", ())]
    spans = [scoped | {"spans": [item]}]
    return MessageToDict(ParseDict({"resourceSpans": [{"scopeSpans": spans}]}, ExportTraceServiceRequest()), **options)


def as_a_collector_writes(document):
    text = json.dumps(printed_by_protobuf(document, use_integers_for_enums=True))
    for identifier in (document[key] for key in IDS if key in document):
        text = text.replace(base64.b64encode(bytes.fromhex(identifier)).decode(), identifier)
    return text


def one_document(documents):
    requests = list(map(printed_by_protobuf, documents))
    signals = ("resourceSpans", "resourceLogs")
    return json.dumps({key: [group for r in requests for group in r.get(key, ())] for key in signals}, indent=2)


def lines(documents):
    return "\n".join(map(as_a_collector_writes, documents)) + "\n"


@pytest.mark.parametrize("layout", ["tap", "split"])
@pytest.mark.parametrize(("name", "write"), [("a.json", lines), ("a.jsonl", lines), ("a.json", one_document)])
def test_otlp_reads_as_the_same_documents_do_from_cloudwatch(tmp_path, layout, name, write):
    documents = json.loads((RECORDED / "strands" / f"tool-raises.{layout}.json").read_text())
    (tmp_path / name).write_text(write(documents))
    with closing(StoredTraces([str(tmp_path)])) as traces:
        assert traces.ids == ["recorded"]
        session = traces.read("recorded")
    assert (session.gaps, session.turns) == ((), read_session("recorded", documents).turns)


@pytest.mark.parametrize("text", ['{"resourceSpans": [7]}', '{"resourceSpans": [{"scopeSpans": []}]}\n{"resourceSp'])
def test_broken_otlp_is_bad_input(tmp_path, text):
    (tmp_path / "a.json").write_text(text)
    with pytest.raises(BadInput, match="Export it again"):
        StoredTraces([str(tmp_path)])
