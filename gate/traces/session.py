"""A session as its spans record it: the turns in order, and whatever keeps them from being judged."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from gate.model.breakdown import Breakdown
from gate.model.errors import listing
from gate.model.simulation import Simulation
from gate.model.turns import Turn
from gate.model.values import Document
from gate.traces import completeness
from gate.traces.caller_view import (
    breakdown_in,
    caller_views,
    simulation_in,
    was_saved_incomplete,
)
from gate.traces.calls import EarlierCalls
from gate.traces.completeness import repeats
from gate.traces.documents import cleaned, identity, is_telemetry, scope_of
from gate.traces.span import SpanRole
from gate.traces.trace import Trace
from gate.traces.turn import TracedTurn, stored_turn, with_traces

MOST_DOCUMENTS = 20_000  # what Evaluate takes in one call
# For a source whose spans are exported on a timer, to add when a session `lacks_agent_span` for good.
FROZEN_SPANS = (
    "the agent's last spans were probably frozen in its idle microVM before they were exported; "
    "flush the tracer provider at the end of each turn, or add the tap, which does so"
)
_NOT_ROOTED = "The span above the agent's is not stored, so nothing proves that the agent is the outermost one."


@dataclass(frozen=True)
class Session:
    """A session's turns and spans, and what is missing from them."""

    id: str
    turns: tuple[Turn, ...] = ()  # if there are gaps, these hold only the tool calls that were seen
    documents: tuple[Document, ...] = ()
    gaps: tuple[str, ...] = ()  # while there are any, no judge may see the session
    notes: tuple[str, ...] = ()
    lacks_agent_span: bool = False  # a turn has no outermost agent span, which is the last to be exported
    simulation: Simulation | None = None  # of the conversation that it belongs to, if its user was simulated
    breakdown: Breakdown | None = None  # of that conversation's failed tries, if it had any

    def lacking(self, gap: str) -> "Session":
        return replace(self, gaps=(gap, *self.gaps))


def read_session(session_id: str, documents: Iterable[Document], sent: Sequence[Turn] | None = None) -> Session:
    """Read a session from its spans and records. `sent` holds the turns as the gate saw them, if it sent them."""
    try:
        return _read(session_id, documents, sent)
    except (AttributeError, LookupError, OverflowError, TypeError, ValueError) as error:
        gap = f"its spans are not in OpenTelemetry's shape ({type(error).__name__})"
        return Session(session_id, tuple(sent or ()), gaps=(gap,))


def _read(session_id: str, documents: Iterable[Document], sent: Sequence[Turn] | None) -> Session:
    distinct = list({identity(document): document for document in documents if is_telemetry(document)}.values())
    if len(distinct) > MOST_DOCUMENTS:
        return Session(session_id, tuple(sent or ()), gaps=(f"it has more than {MOST_DOCUMENTS:,} spans and records",))
    scoped = [cleaned(document, session_id) for document in distinct if scope_of(document)]
    history = EarlierCalls()
    readings = [TracedTurn(trace, history) for trace in _traces(scoped) if _is_a_turn(trace, counted=sent is not None)]
    session = _as_stored(session_id, readings, distinct) if sent is None else _as_sent(session_id, readings, sent)
    if not any(reading.trace.agents or reading.trace.records for reading in readings):
        scopes = listing(sorted(set(map(scope_of, scoped))), 8)
        no_spans = "it has no spans (docs/frameworks.md says what each framework needs)"
        gap = f"it has no agent span; the scopes found are {scopes}" if scopes else no_spans
        return replace(session, gaps=(gap,), lacks_agent_span=True)

    notes = [f"Records without a scope were left out: {len(distinct) - len(scoped)}."] * (len(scoped) < len(distinct))
    if not session.gaps:
        notes += [note for reading in readings for note in completeness.notes(reading)]
    kept = tuple(document for reading in readings for document in reading.trace.documents)
    return replace(session, documents=kept, notes=tuple(dict.fromkeys((*notes, *session.notes))))


def _traces(documents: list[Document]) -> list[Trace]:
    by_trace = defaultdict(list)
    for document in documents:
        by_trace[document["traceId"]].append(document)
    return sorted((Trace(*item) for item in by_trace.items()), key=lambda trace: (trace.start, trace.id))


def _is_a_turn(trace: Trace, *, counted: bool) -> bool:
    """Whether a trace is an agent's work. Health checks and the tap's own requests leave traces too."""
    if trace.stray_records or any(span.role not in (SpanRole.MODEL, SpanRole.OTHER) for span in trace.spans.values()):
        return True
    # Where nobody counted the turns, a request is the only sign of one whose other spans were lost.
    return not counted and any(span.name.endswith("/invocations") for span in trace.spans.values())


def _gaps_of_turn(number: int, lacks: list[str]) -> list[str]:
    return [f"turn {number} lacks {listing(lacks, 4)}"] if lacks else []


def _as_stored(session_id: str, readings: list[TracedTurn], documents: list[Document]) -> Session:
    views = caller_views(documents)
    turns, gaps = [], []
    for number, reading in enumerate(readings, 1):
        turn = stored_turn(reading, views.get(reading.trace.id))
        gaps += _gaps_of_turn(number, completeness.gaps(reading, turn.reply))
        if reading.trace.agents or turn.tool_calls:
            turns.append(turn)
    if not gaps and was_saved_incomplete(documents):
        gaps.append("it was incomplete when it was saved")
    traces = [reading.trace for reading in readings]
    return Session(
        session_id,
        tuple(turns),
        gaps=tuple(gaps),
        notes=() if all(map(completeness.is_rooted, traces)) else (_NOT_ROOTED,),
        lacks_agent_span=not all(trace.agents for trace in traces),
        simulation=simulation_in(documents),
        breakdown=breakdown_in(documents),
    )


def _as_sent(session_id: str, readings: list[TracedTurn], sent: Sequence[Turn]) -> Session:
    """Each turn that was sent, with what its traces add."""
    groups, by_id = _grouped(readings, sent)
    traced = sum(map(bool, groups))
    gaps = [] if traced == len(groups) == len(sent) else [_miscount(readings, traced, len(sent))]
    # Where only their order ties traces to turns, prompts that the agent passes on unchanged confirm it.
    confirm = not by_id and bool(readings and sent) and repeats(readings[0].prompt, sent[0].prompt)
    for number, (turn, group) in enumerate(zip(sent, groups, strict=False), 1):
        lacks = [gap for reading in group for gap in completeness.gaps(reading, turn.reply)]
        gaps += _gaps_of_turn(number, lacks or (_mismatches(turn, group[0], confirm=confirm) if group else []))
    if sent:
        groups[len(sent) - 1 :] = [[reading for group in groups[len(sent) - 1 :] for reading in group]]
    return Session(
        session_id,
        tuple(map(with_traces, sent, groups)),
        gaps=tuple(gaps),
        lacks_agent_span=not all(group and group[0].trace.agents for group in groups),
    )


def _miscount(readings: list[TracedTurn], traced: int, sent: int) -> str:
    gap = f"it has spans for {traced} turns, and {sent} were sent"
    advice = (agent.AFTER_A_PAUSE for reading in readings if reading.paused for agent in reading.trace.agents)
    return next((f"{gap} ({remedy})" for remedy in advice if remedy), gap)


def _grouped(readings: list[TracedTurn], sent: Sequence[Turn]) -> tuple[list[list[TracedTurn]], bool]:
    """The traces of each turn, and whether they were found by their ids or only by their order."""
    places = {turn.trace_id: place for place, turn in enumerate(sent)}
    if not any(reading.trace.id in places for reading in readings):
        return [[reading] for reading in readings] + [[] for _ in sent[len(readings) :]], False
    groups: list[list[TracedTurn]] = [[] for _ in sent]
    strays: list[TracedTurn] = []
    current = strays
    for reading in readings:
        # A trace with another id is that of an agent which ran in a trace of its own during the turn.
        current = groups[places[reading.trace.id]] if reading.trace.id in places else current
        current.append(reading)
    return [*groups, strays] if strays else groups, True


def _mismatches(sent: Turn, reading: TracedTurn, *, confirm: bool) -> list[str]:
    """What keeps a complete trace from being taken for the turn that was sent."""
    same_start = reading.calls.resumes or repeats(reading.prompt, sent.prompt)
    if confirm and not same_start:
        return ["a trace that holds its prompt"]
    if completeness.is_rooted(reading.trace) or (same_start and _ends_alike(sent, reading)):
        return []
    return ["the request's span above the agent's"]


def _ends_alike(sent: Turn, reading: TracedTurn) -> bool:
    if reading.answer is None:
        return reading.paused or bool(sent.error and reading.trace.error)
    return any(repeats(text, reading.answer) for text in (sent.reply, sent.said, *sent.sent))
