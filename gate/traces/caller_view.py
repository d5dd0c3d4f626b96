"""What the gate itself sent and received in each turn, kept in a saved trace as `agentcore_eval.*` attributes."""

from collections.abc import Iterable

from gate.model.breakdown import Breakdown
from gate.model.simulation import Simulation
from gate.model.turns import Turn
from gate.model.values import Document, section

PREFIX = "agentcore_eval."
_TEXTS = {
    "prompt": f"{PREFIX}prompt",
    "reply": f"{PREFIX}response",
    "body": f"{PREFIX}whole_response",
    "said": f"{PREFIX}said",
    "unread": f"{PREFIX}unread",
    "error": f"{PREFIX}error",
    "provisional": f"{PREFIX}provisional",
}
_SENT = f"{PREFIX}sent"
_INCOMPLETE = f"{PREFIX}incomplete"
_SIMULATION = f"{PREFIX}simulation"
_BREAKDOWN = f"{PREFIX}breakdown"
_REPEATS = f"{PREFIX}repeats"
_EMPTY_SPAN = {"traceId": "0" * 32, "spanId": "0" * 16, "name": f"{PREFIX}no_spans", "endTimeUnixNano": 1}


def with_caller_view(
    documents: Iterable[Document], turns: Iterable[Turn], *, incomplete: bool = False
) -> list[Document]:
    """The documents, with each turn's attributes on the first document of its trace.

    `incomplete` is kept too, because a turn that left no spans at all cannot be missed when they are read again.
    """
    unmarked = {turn.trace_id: turn for turn in turns}
    marked = [_marked(document, unmarked.pop(document["traceId"], None)) for document in documents]
    if incomplete and marked:
        marked[0] = marked[0] | {"attributes": section(marked[0], "attributes") | {_INCOMPLETE: True}}
    return marked


def was_saved_incomplete(documents: Iterable[Document]) -> bool:
    return any(_INCOMPLETE in section(document, "attributes") for document in documents)


def with_records(
    documents: list[Document], simulation: Simulation | None, breakdown: Breakdown | None, repeats: int = 1
) -> list[Document]:
    """The documents, with the records of their trial on the first. A crash may have left none to carry them."""
    records = {_REPEATS: str(repeats)} if repeats > 1 else {}
    if simulation:
        records[_SIMULATION] = simulation.model_dump_json(exclude={"tokens"})  # scoring it again spends none
    if breakdown:
        records[_BREAKDOWN] = breakdown.model_dump_json(exclude_defaults=True)
    if not records:
        return documents
    first, *others = documents or [_EMPTY_SPAN]
    return [first | {"attributes": section(first, "attributes") | records}, *others]


def simulation_in(documents: Iterable[Document]) -> Simulation | None:
    """The record of a simulated user. Raises ValueError if it cannot be read."""
    return next(map(Simulation.model_validate_json, _values_of(_SIMULATION, documents)), None)


def breakdown_in(documents: Iterable[Document]) -> Breakdown | None:
    """The record of failed tries. Raises ValueError if it cannot be read."""
    return next(map(Breakdown.model_validate_json, _values_of(_BREAKDOWN, documents)), None)


def repeats_in(documents: Iterable[Document]) -> int:
    """How many trials of each scenario the run that saved the documents had planned."""
    counts = map(str, _values_of(_REPEATS, documents))
    return max((int(count) for count in counts if count.isdecimal() and len(count) < 5), default=1)


def _values_of(attribute: str, documents: Iterable[Document]) -> Iterable[str]:
    return filter(None, (section(document, "attributes").get(attribute) for document in documents))


def _marked(document: Document, turn: Turn | None) -> Document:
    if not turn:
        return document
    view = {name: text for field, name in _TEXTS.items() if (text := getattr(turn, field)) is not None}
    if turn.sent:
        view[_SENT] = list(turn.sent)
    return document | {"attributes": section(document, "attributes") | view}


def caller_views(documents: Iterable[Document]) -> dict[str, Document]:
    """The attributes of each marked document, by trace id."""
    attributes = ((document["traceId"], section(document, "attributes")) for document in documents)
    return {trace_id: view for trace_id, view in attributes if _TEXTS["prompt"] in view}


def as_the_caller_saw_it(traced: Turn, view: Document | None) -> Turn:
    """The turn with the caller's prompt and reply in place of the trace's."""
    if not view:
        return traced
    texts = {field: str(view[name]) if name in view else None for field, name in _TEXTS.items()}
    return traced.replace(**texts, sent=tuple(map(str, view.get(_SENT) or ())))
