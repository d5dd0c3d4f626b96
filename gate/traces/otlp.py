"""OTLP JSON, as a collector's file exporter writes it, turned into the documents that CloudWatch stores."""

import base64
from collections.abc import Iterator

from gate.model.values import Document, Json, section

SIGNALS = {"resourceSpans": ("scopeSpans", "spans"), "resourceLogs": ("scopeLogs", "logRecords")}
_KINDS = dict(enumerate(("UNSPECIFIED", "INTERNAL", "SERVER", "CLIENT", "PRODUCER", "CONSUMER")))
_STATUSES = dict(enumerate(("UNSET", "OK", "ERROR")))
_TIMES = ("startTimeUnixNano", "endTimeUnixNano", "timeUnixNano")
_ID_LENGTHS = {"traceId": 32, "spanId": 16, "parentSpanId": 16}


class Malformed(Exception):
    """The JSON does not have the shape of an OTLP export request."""


def is_request(item: Document) -> bool:
    return not SIGNALS.keys().isdisjoint(item)


def documents(request: Document) -> list[Document]:
    """The spans and log records of an ExportTraceServiceRequest or an ExportLogsServiceRequest."""
    try:
        return list(_flattened(request))
    except (AttributeError, LookupError, RecursionError, TypeError, ValueError) as error:
        raise Malformed from error


def _flattened(request: Document) -> Iterator[Document]:
    for signal, (scopes, items) in SIGNALS.items():
        for group in request.get(signal, ()):
            resource = {"attributes": _mapping(section(group, "resource").get("attributes"))}
            for scoped in group.get(scopes, ()):
                scope = {key: value for key, value in section(scoped, "scope").items() if key in ("name", "version")}
                for item in scoped.get(items, ()):
                    yield {"resource": resource, "scope": scope} | _document(item)


def _document(item: Document) -> Document:
    """A span, one of its events, or a log record."""
    document: Document = {key: _hexadecimal(item[key], length) for key, length in _ID_LENGTHS.items() if item.get(key)}
    document |= {key: int(item[key]) for key in _TIMES if key in item}
    document["attributes"] = _mapping(item.get("attributes"))
    if "name" in item:
        document["name"] = item["name"]
    if "body" in item:
        document["body"] = _plain(item["body"])
    if "kind" in item:
        document["kind"] = _enum_name(item["kind"], _KINDS)
    if "status" in item:
        document["status"] = item["status"] | {"code": _enum_name(item["status"].get("code", 0), _STATUSES)}
    if "events" in item:
        document["events"] = [_document(event) for event in item["events"]]
    return document


def _hexadecimal(identifier: str, length: int) -> str:
    """OTLP writes ids in hexadecimal, and protobuf's own JSON printer writes them in base64."""
    return identifier.lower() if len(identifier) == length else base64.b64decode(identifier, validate=True).hex()


def _enum_name(value: int | str, names: dict[int, str]) -> str:
    return names[value] if isinstance(value, int) else value.rpartition("_")[2]


def _mapping(pairs: list[Document] | None) -> Document:
    return {pair["key"]: _plain(pair.get("value", {})) for pair in pairs or ()}


def _plain(value: Document) -> Json:
    if "kvlistValue" in value:
        return _mapping(value["kvlistValue"].get("values"))
    if "arrayValue" in value:
        return [_plain(member) for member in value["arrayValue"].get("values", ())]
    if "intValue" in value:
        return int(value["intValue"])
    return next(iter(value.values()), None)
