"""The session model: turns in order, and whatever keeps them from being judged."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from gate.model.errors import listing
from gate.model.text import folded
from gate.model.turns import Turn, Usage
from gate.model.values import Document
from gate.traces import completeness
from gate.traces.caller_view import as_the_caller_saw_it, caller_views
from gate.traces.documents import cleaned, identity, is_telemetry, scope_of
from gate.traces.spans import Role, is_plumbing
from gate.traces.trace import Trace

MOST_DOCUMENTS = 20_000  # what Evaluate takes in one call


@dataclass(frozen=True)
class Session:
    id: str
    turns: tuple[Turn, ...] = ()
    documents: tuple[Document, ...] = ()
    gaps: tuple[str, ...] = ()  # while there are any, no judge may see the session
    notes: tuple[str, ...] = ()
    crashed: bool = False  # an agent's span ended in an error, with no reply

    def lacking(self, gap: str) -> "Session":
        return replace(self, gaps=(gap, *self.gaps))


def read_session(session_id: str, documents: Iterable[Document], sent: Sequence[Turn] | None = None) -> Session:
    """`sent` holds the turns as the gate saw them, if it held this conversation itself."""
    try:
        return _read(session_id, documents, sent)
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        return Session(session_id, gaps=(f"its spans are not in OpenTelemetry's shape ({type(error).__name__})",))


def _read(session_id: str, documents: Iterable[Document], sent: Sequence[Turn] | None) -> Session:
    distinct = {identity(document): document for document in documents if is_telemetry(document)}
    if len(distinct) > MOST_DOCUMENTS:
        return Session(session_id, gaps=(f"it has more than {MOST_DOCUMENTS:,} spans and records",))
    by_trace = defaultdict(list)
    for document in filter(scope_of, distinct.values()):
        by_trace[document["traceId"]].append(cleaned(document, session_id))
    unscoped = len(distinct) - sum(map(len, by_trace.values()))
    everything = sorted((Trace(*item) for item in by_trace.items()), key=lambda trace: (trace.start, trace.id))
    traces = [trace for trace in everything if _is_a_turn(trace, counted=sent is not None)]
    if not any(trace.agents or trace.records for trace in traces):
        scopes = listing(sorted({scope_of(document) for document in distinct.values()} - {""}), 8)
        return Session(
            session_id, gaps=(f"it has no agent span; the scopes found are {scopes}" if scopes else "it has no spans",)
        )

    gaps = [
        f"turn {n} lacks {listing(lacks, 4)}"
        for n, trace in enumerate(traces, 1)
        if (lacks := completeness.gaps(trace))
    ]
    answered = [trace for trace in traces if trace.agents]
    views = caller_views(distinct.values())
    turns = [as_the_caller_saw_it(trace.turn, views.get(trace.id)) for trace in answered]
    notes = [f"Records without a scope were left out: {unscoped}."] if unscoped else []
    if not gaps and not all(map(completeness.shows_tool_requests, answered)):
        notes.append("The framework does not record tool requests, so nothing proves that every tool span arrived.")
    if sent is None and not all(map(completeness.is_rooted, answered)):
        notes.append("The span above the agent's is not stored, so nothing proves that the agent is the outermost one.")
    if sent is not None and not gaps:
        turns, gaps = _aligned(answered, sent)
    kept = tuple(document for trace in traces for document in trace.documents)
    crashed = any(trace.turn.reply is None and any(agent.errored for agent in trace.agents) for trace in answered)
    return Session(session_id, tuple(turns), kept, tuple(gaps), tuple(notes), crashed)


def _is_a_turn(trace: Trace, *, counted: bool) -> bool:
    """Health checks and the tap's own requests leave traces too."""
    if any(span.role in (Role.AGENT, Role.TOOL, Role.STEP) for span in trace.spans.values()):
        return True
    if any(
        span_id not in trace.spans and not is_plumbing(scope_of(record))
        for span_id, (record, *_) in trace.records.items()
    ):
        return True
    # Where nobody counted the turns, a request is the only sign of one whose other spans were lost.
    return not counted and any(span.name.endswith("/invocations") for span in trace.spans.values())


def _aligned(traces: list[Trace], sent: Sequence[Turn]) -> tuple[list[Turn], list[str]]:
    """Each turn that was sent, with its trace's tool calls: by trace id, or by order where the id was not kept."""
    ours = {turn.trace_id for turn in sent}
    by_id = any(trace.id in ours for trace in traces)
    groups: list[list[Trace]] = []
    for trace in traces:
        if groups and by_id and trace.id not in ours:
            groups[-1].append(trace)  # an agent that ran in a trace of its own during that turn
        else:
            groups.append([trace])
    if len(groups) != len(sent) or (by_id and {group[0].id for group in groups} != ours):
        return [], [f"it has agent spans for {len(groups)} turns, and {len(sent)} were sent"]
    gaps = []
    passes_prompts_on = _repeats(groups[0][0].turn.prompt, sent[0].prompt)
    for number, (turn, (trace, *_)) in enumerate(zip(sent, groups, strict=True), 1):
        same_prompt = _repeats(trace.turn.prompt, turn.prompt)
        if not by_id and passes_prompts_on and not same_prompt:
            gaps.append(f"turn {number} lacks a trace that holds its prompt")
        elif not completeness.is_rooted(trace) and not (same_prompt and _repeats(turn.reply, trace.turn.reply)):
            gaps.append(f"turn {number} lacks the request's span above the agent's")
    return [_joined(turn, group) for turn, group in zip(sent, groups, strict=True)], gaps


def _repeats(whole: str | None, part: str | None) -> bool:
    return whole is not None and part is not None and folded(part) in folded(whole)


def _joined(sent: Turn, traces: list[Trace]) -> Turn:
    calls = sorted(
        (call for trace in traces for call in trace.tool_calls(traces[0].start)), key=lambda call: call.start
    )
    tokens = Usage.of(trace.turn.tokens for trace in traces)
    return sent.replace(tool_calls=tuple(calls), trace_id=traces[0].id, tokens=tokens, model=traces[0].turn.model)
