"""A session's saved form: its spans with forbidden text replaced by stand-ins, as the input `traces` reads them."""

import re

import orjson

from gate.model.breakdown import Breakdown
from gate.model.calls import ToolCall
from gate.model.redaction import Redaction, Redactor
from gate.model.turns import Turn
from gate.model.values import Document, Json, section
from gate.suite.cases import Case
from gate.traces import caller_view
from gate.traces.session import Session

FOLDER = "traces"
_MADE_BY_THE_SDK = re.compile(
    r"traceId|spanId|parentSpanId|\w*[tT]imeUnixNano|durationNano|kind|flags|scope|code|severity\w+|dropped\w+Count"
)
_HOLDS_PARTS = ("events", "links", "resource", "status")
_ID_OR_COUNT = re.compile(r"session\.id|stub\.id|gen_ai\.usage\.\w+|llm\.token_count\.[\w.]+")
_NAMING_ATTRIBUTE = re.compile(r"[._](?:name|kind|type|role|status|reasons?|system|model)$")
_TOOL_NAME_ATTRIBUTES = ("gen_ai.tool.name", "tool.name")


def serialised(session: Session, case: Case, redactor: Redactor, repeats: int = 1) -> str:
    """The JSON to save for a session. Each stand-in fails the same check again, so rescoring cannot turn green."""
    documents = caller_view.with_caller_view(session.documents, session.turns, incomplete=bool(session.gaps))
    redaction = redactor.within(case.id, _tools_in(session), stand_ins=True)
    if redactor.values or redaction.patterns:
        documents = [_part(document, redaction) for document in documents]
    breakdown = session.breakdown and _breakdown(session.breakdown, redaction)
    documents = caller_view.with_records(documents, session.simulation, breakdown, repeats)
    return redactor.secrets.scrub(orjson.dumps({session.id: documents}).decode())


def _tools_in(session: Session) -> set[str]:
    """The agent's tools. An incomplete session may have tool spans and no turns."""
    attributes = [section(document, "attributes") for document in session.documents]
    tools = {str(each[key]) for each in attributes for key in _TOOL_NAME_ATTRIBUTES if key in each}
    for turn in session.turns:
        tools.update((call.name for call in turn.tool_calls), turn.offered_tools or ())
    return tools


def _breakdown(breakdown: Breakdown, redaction: Redaction) -> Breakdown:
    judgement = breakdown.judgement
    return breakdown.replace(
        abandoned=tuple(tuple(_turn(turn, redaction) for turn in turns) for turns in breakdown.abandoned),
        last_try=tuple(_turn(turn, redaction) for turn in breakdown.last_try),
        judgement=judgement and judgement.replace(reason=redaction.text(judgement.reason)),
    )


def _turn(turn: Turn, redaction: Redaction) -> Turn:
    """As much of a turn as checks read. A field that is not named here is left out, so it cannot leak."""
    texts = turn.model_dump(include={"prompt", "reply", "body", "said", "error"}, exclude_none=True)
    return Turn(
        **{field: redaction.text(text) for field, text in texts.items()},
        **turn.model_dump(include={"unread", "provisional", "paused", "seconds", "tokens"}),
        sent=tuple(map(redaction.text, turn.sent)),
        handoffs=tuple(map(redaction.identifier, turn.handoffs)),
        tool_calls=tuple(_call(call, redaction) for call in turn.tool_calls),
    )


def _call(call: ToolCall, redaction: Redaction) -> ToolCall:
    return call.replace(
        name=redaction.identifier(call.name),
        arguments=redaction.data(call.arguments),
        result=redaction.data(call.result),
    )


def _part(part: Json, redaction: Redaction) -> Json:
    """A span or a record, or one of its events, links, resource and status."""
    if isinstance(part, list):
        return [_part(member, redaction) for member in part]
    if not isinstance(part, dict):
        return redaction.data(part)
    return {redaction.identifier(key): _member(key, value, redaction) for key, value in part.items()}


def _member(key: str, value: Json, redaction: Redaction) -> Json:
    if _MADE_BY_THE_SDK.fullmatch(key):
        return value
    if key in _HOLDS_PARTS:
        return _part(value, redaction)
    if key == "attributes" and isinstance(value, dict):
        return _attributes(value, redaction)
    if key in ("name", "eventName") and isinstance(value, str):
        return redaction.name(value)
    return redaction.data(value)


def _attributes(attributes: Document, redaction: Redaction) -> Document:
    return {redaction.identifier(key): _attribute(key, value, redaction) for key, value in attributes.items()}


def _attribute(key: str, value: Json, redaction: Redaction) -> Json:
    if _ID_OR_COUNT.fullmatch(key):
        return value
    if isinstance(value, list):
        return [_attribute(key, member, redaction) for member in value]
    if isinstance(value, str) and key.startswith(caller_view.PREFIX):
        return redaction.text(value)  # exactly as checks read it, even if it is JSON
    if isinstance(value, str) and _NAMING_ATTRIBUTE.search(key):
        return redaction.name(value)
    return redaction.data(value)
