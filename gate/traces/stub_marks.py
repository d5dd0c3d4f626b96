"""The marks on the spans of stubbed calls. They are attributes, so saved traces keep them."""

from collections.abc import Sequence
from typing import NamedTuple

from gate.model.calls import ToolCall
from gate.model.values import Document, Value, section

STUB = "stub.id"
STUBBED = "stub.answered"
_CLOCK_SLACK = 1_000_000  # nanoseconds; some instrumentations round their times


class StubbedCall(Value):
    """The tap's record of a call to a stubbed tool."""

    tool: str
    stub: str | None  # None if no stub matched, and the call was refused
    passthrough: bool
    failed: bool
    span: str  # the span that was current, which is the tool's own in most frameworks
    time: int


class Marked(NamedTuple):
    """A session's documents with their stub marks added."""

    documents: list[Document]
    unplaced: list[StubbedCall]  # those that no tool span accounts for


def with_stub_marks(documents: list[Document], calls: Sequence[ToolCall], records: Sequence[StubbedCall]) -> Marked:
    """Mark, for each record, one span of that tool that was under way at the time."""
    spans = {document["spanId"]: document for document in documents if document.get("endTimeUnixNano")}
    free = {call.span_id: call for call in calls if call.span_id in spans}
    marks: dict[str | None, Document] = {}
    unplaced = []
    for record in sorted(records, key=lambda record: (record.span not in free, record.time)):
        fitting = [
            (call.span_id != record.span, call.failed != record.failed, spans[span]["endTimeUnixNano"], span)
            for span, call in free.items()
            if call.name == record.tool and _was_under_way(spans[span], record.time)
        ]
        if not fitting:
            unplaced.append(record)
            continue
        span = free.pop(min(fitting)[-1]).span_id
        marks[span] = {STUB: record.stub or "", STUBBED: not record.passthrough}
    marked = [
        document | {"attributes": section(document, "attributes") | mark}
        if (mark := marks.get(document["spanId"]))
        else document
        for document in documents
    ]
    return Marked(marked, unplaced)


def _was_under_way(span: Document, time: int) -> bool:
    return int(span.get("startTimeUnixNano") or 0) - _CLOCK_SLACK <= time <= int(span["endTimeUnixNano"]) + _CLOCK_SLACK
