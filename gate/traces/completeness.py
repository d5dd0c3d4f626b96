"""Whether a trace is complete, told from its structure alone.

Gaps and notes are shown in public, so they quote nothing from a span but the name of a tool that the agent offers.
"""

from collections.abc import Iterator

from gate.model.text import folded
from gate.traces.span import Span, SpanRole
from gate.traces.trace import Trace
from gate.traces.turn import TracedTurn

_SPANS = {SpanRole.AGENT: "an agent's span", SpanRole.MODEL: "a model call", SpanRole.TOOL: "a tool call"}


def parent_for(trace_id: str) -> str:
    """The span id that the gate names as the parent in its traceparent header."""
    return trace_id[-16:]


def is_rooted(trace: Trace) -> bool:
    """Whether the agent spans that seem outermost are sure to be: nothing is missing between them and the request."""
    return all(_starts_the_request(trace, trace.top(agent)) for agent in trace.agents)


def _starts_the_request(trace: Trace, span: Span) -> bool:
    return span.parent_id in (None, parent_for(trace.id)) or span.serves_a_request


def repeats(whole: str | None, part: str | None) -> bool:
    """Whether one text holds another, whatever their case and spacing."""
    return whole is not None and part is not None and folded(part).replace(" ", "") in folded(whole).replace(" ", "")


def gaps(reading: TracedTurn, reply: str | None) -> list[str]:
    """What is still missing from a turn. `reply` is what its caller got, if that is known."""
    trace = reading.trace
    found = [f"the spans of {trace.stray_records} text records"] if trace.stray_records else []
    if not trace.agents:
        return ["the agent's span", *found]
    found += [*_missing_parents(trace), *_missing_text(trace), *_missing_steps(trace), *_missing_tools(reading)]
    return list(dict.fromkeys(found or _missing_ending(reading, reply)))


def notes(reading: TracedTurn) -> Iterator[str]:
    """What the framework records too little to prove about a turn that has no gaps."""
    trace = reading.trace
    if not _shows_tool_requests(trace):
        yield "The trace does not show what every agent asked for, so nothing proves that every tool span arrived."
    if reading.calls.inferred:
        yield (
            "A tool that the model asked for has no span and no successful result, so it is taken not to have run. "
            "Frameworks record no span for a call that is denied or waits for approval, so nothing proves that."
        )
    if any(span.may_refuse_unseen for span in trace.spans.values()):
        yield (
            "A tool has a guardrail, and the trace does not say whether it refused the call, so nothing proves that "
            "the tool ran. Check the tool's result too, with `reply_quotes` or `at: /tool_calls`."
        )
    if any(agent.hides_its_members for agent in trace.having(SpanRole.AGENT)):
        yield "The framework does not record which agents of a team ran, so nothing proves that none is missing."
    if any(not agent.loops_until_it_answers for agent, _ in _ending_on_a_request(reading)):
        yield "The last model call asks for a tool, so nothing proves that no later model call is missing."


def _shows_tool_requests(trace: Trace) -> bool:
    if any(model is None and trace.owner(agent, SpanRole.TOOL) for agent, model in trace.last_models.items()):
        return False
    if trace.models and all(model.has_output or model.was_cut_short for model in trace.models):
        return True
    speakers = [agent for agent in trace.closing_agents if not agent.is_container]
    return bool(speakers) and any(message.is_prompt for message in speakers[0].outputs)


def _missing_parents(trace: Trace) -> Iterator[str]:
    above = {top.parent_id for top in map(trace.top, trace.agents) if not top.serves_a_request} - {None}
    if len(above) > 1:
        yield "the span that joins its agents"
    for span in trace.spans.values():
        if span.role not in (SpanRole.AGENT, SpanRole.OTHER) and not trace.owner(span, SpanRole.AGENT):
            top = trace.top(span)
            if top.parent_id not in above and not _starts_the_request(trace, top):
                yield "the parent of one of its spans"


def _missing_text(trace: Trace) -> Iterator[str]:
    framework = {agent.scope for agent in trace.having(SpanRole.AGENT)}
    own_models = [model for model in trace.models if model.scope in framework]
    lacking = [
        span for span in (*trace.having(SpanRole.AGENT), *own_models, *trace.having(SpanRole.TOOL)) if span.lacks_text
    ]
    lacking += [agent for agent in trace.agents if _awaits_its_record(trace, agent)]
    if not lacking and not _has_an_ending(trace):
        lacking = trace.own_models[-1:] or trace.closing_agents[-1:]
    if lacking:
        kinds = " and of ".join(dict.fromkeys(_SPANS[span.role] for span in lacking))
        yield f"the text of {kinds} (if it never arrives, {lacking[0].REMEDY})"


def _awaits_its_record(trace: Trace, agent: Span) -> bool:
    """Whether an empty agent span may still get its text from a log record. Some frameworks leave it empty."""
    if agent.is_container or agent.has_input or agent.has_output or agent.was_cut_short:
        return False
    return not trace.models or not all(model.has_output and not model.records for model in trace.models)


def _has_an_ending(trace: Trace) -> bool:
    """Whether some span says how the turn ended."""
    speakers = (*trace.closing_agents, *trace.own_models[-1:])
    return trace.paused or any(span.has_output or span.was_cut_short for span in speakers)


def _missing_steps(trace: Trace) -> Iterator[str]:
    """The steps that have not arrived, as far as a framework's strict nesting of spans shows that."""
    steps = trace.having(SpanRole.STEP)
    cycles = {None, *(step.attributes.get("event_loop.cycle_id") for step in steps)}
    with_a_call = {trace.owner(model, SpanRole.STEP) for model in trace.models}
    first_steps = {trace.owner(step, SpanRole.AGENT): step for step in reversed(steps)}
    for step in steps:
        agent = trace.owner(step, SpanRole.AGENT)
        # An agent that resumes a paused call has no prompt, and starts without the model.
        resumes = agent and first_steps[agent] is step and not agent.prompt
        if not resumes and step.attributes.get("event_loop.parent_cycle_id") not in cycles:
            yield "one of the agent's cycles"
        elif step.always_calls_a_model and not (step in with_a_call or step.was_cut_short or resumes):
            yield "a model call"


def _missing_tools(reading: TracedTurn) -> Iterator[str]:
    offered = reading.trace.offered_tools or {}
    for request in reading.calls.missing:
        advice = reading.trace.without_tool_span
        gap = f"the span of the call to {request.name if request.name in offered else 'a tool'}"
        yield f"{gap} ({advice})" if advice else gap


def _ending_on_a_request(reading: TracedTurn) -> Iterator[tuple[Span, Span | None]]:
    """The agents that finished although their last model call asks for a tool or is absent, each with that call."""
    trace = reading.trace
    if trace.error or trace.paused or reading.calls.waits_for_approval:
        return
    for agent, model in trace.last_models.items():
        asked = {request.name for message in model.outputs for request in message.open_requests} if model else set()
        if agent.error or any(message.is_prompt for message in agent.outputs):
            continue  # an output that holds the whole history shows every request
        if (asked and asked - reading.calls.answer_tools) if model else agent.always_calls_a_model:
            yield agent, model


def _missing_ending(reading: TracedTurn, reply: str | None) -> Iterator[str]:
    """What an agent's ending lacks. It may end on a tool call only if that tool's result is its answer."""
    trace = reading.trace
    for agent, model in _ending_on_a_request(reading):
        if agent.loops_until_it_answers:
            since = model.start if model else agent.end
            results = [e.call.result for e in reading.calls.entries if since <= e.start <= agent.end and e.call.result]
            tool = trace.owner(agent, SpanRole.TOOL)
            answers = (agent.answer, tool.result.text if tool else reply)
            if not any(repeats(answer, result) for answer in answers for result in results):
                yield "an agent's last model call"
