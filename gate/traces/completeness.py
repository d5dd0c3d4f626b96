"""Whether a trace is whole, told from its structure alone."""

import re
from collections import Counter
from collections.abc import Iterator

from gate.traces.documents import scope_of
from gate.traces.messages import ToolRequest
from gate.traces.spans import Role, Span, is_plumbing, this_turn
from gate.traces.trace import Trace

_RUNNABLE_NAME = re.compile(r"[\w.-]{1,64}")  # a request for anything else is turned down without a span


def parent_for(trace_id: str) -> str:
    """The span id that the gate names as the parent in its traceparent header."""
    return trace_id[-16:]


def is_rooted(trace: Trace) -> bool:
    """Whether the agent spans that seem outermost are sure to be: nothing is missing between them and the request."""
    tops = map(trace.top, trace.agents)
    return all(top.parent_id in (None, parent_for(trace.id)) or top.serves_a_request for top in tops)


def shows_tool_requests(trace: Trace) -> bool:
    if trace.models and all(model.has_output or model.errored for model in trace.models):
        return True
    return all(any(message.role == "user" for message in agent.outputs) for agent in trace.agents)


def gaps(trace: Trace) -> list[str]:
    """What is still missing, in words that hold no conversation text."""
    unavailable = [
        r for span_id, (r, *_) in trace.records.items() if span_id not in trace.spans and not is_plumbing(scope_of(r))
    ]
    found = [f"the spans of {len(unavailable)} text records"] if unavailable else []
    if not trace.agents:
        return ["the agent's span", *found]
    return [*found, *_missing_parents(trace), *_missing_text(trace), *_missing_steps(trace), *_missing_tools(trace)]


def _missing_parents(trace: Trace) -> Iterator[str]:
    above = {top.parent_id for top in map(trace.top, trace.agents) if not top.serves_a_request} - {None}
    if len(above) > 1:
        yield "the span that joins its agents"
    for span in trace.spans.values():
        if span.role in (Role.MODEL, Role.TOOL, Role.STEP) and not trace.owner(span, Role.AGENT):
            top = trace.top(span)
            if top.parent_id not in (None, parent_for(trace.id), *above) and not top.serves_a_request:
                yield f"the parent of the span {top.name!r}"
                return


def _missing_text(trace: Trace) -> Iterator[str]:
    framework = {agent.scope for agent in trace.agents}
    for span in trace.spans.values():
        if span in trace.agents:
            whole = trace.speaks_through_models(span) or (span.has_input and (span.has_output or span.errored))
        elif span.role is Role.TOOL:
            whole = span.has_input or span.has_output
        elif span.is_strands:
            whole = span.role not in (Role.MODEL, Role.AGENT) or span.has_output or span.errored or _groups_agents(span)
        elif span.role is Role.MODEL and span.scope in framework:
            whole = span.has_input or span.has_output or span.errored or not (trace.records or _needs_models(trace))
        else:
            whole = True
        if not whole:
            yield f"the text of the span {span.name!r}"


def _groups_agents(span: Span) -> bool:
    return span.role is Role.AGENT and span.attributes.get("gen_ai.operation.name") != "invoke_agent"


def _needs_models(trace: Trace) -> bool:
    return any(map(trace.speaks_through_models, trace.agents))


def _missing_steps(trace: Trace) -> Iterator[str]:
    """Strands nests its spans strictly, so a cycle that has not arrived leaves a hole."""
    cycles = {None, *(span.attributes.get("event_loop.cycle_id") for span in trace.spans.values())}
    with_a_call = {trace.owner(model, Role.STEP) for model in trace.models}
    last_calls = {trace.owner(model, Role.AGENT): model for model in trace.models}
    for span in trace.spans.values():
        if not span.is_strands or span.errored:
            continue
        if span.attributes.get("event_loop.parent_cycle_id") not in cycles:
            yield f"the cycle before {span.name!r}"
        # Only a turn that resumes an interrupted tool, and so has no prompt, starts without the model.
        elif span.role is Role.STEP and span not in with_a_call and trace.turn.prompt:
            yield f"the model call inside {span.name!r}"
        elif span.role is Role.AGENT and not _groups_agents(span):
            last = last_calls.get(span)
            if not last or (span.ended_its_turn and any(message.requests for message in last.outputs)):
                yield f"the last model call of {span.name!r}"


def _missing_tools(trace: Trace) -> Iterator[str]:
    tools = trace.having(Role.TOOL)
    ids = {tool.call_id for tool in tools}
    handed_off = any(span.is_handoff for span in trace.spans.values())
    unclaimed = Counter(tool.tool_name for tool in tools if not tool.call_id)
    for request in _requests(trace):
        name = request.name
        if (request.id and request.id in ids) or (name and not _RUNNABLE_NAME.fullmatch(name)):
            continue
        if name and handed_off and name.startswith("transfer_to_"):
            continue
        unclaimed[name or ""] -= 1
        if unclaimed[name or ""] < 0 and (
            request.id or not any(tool.tool_name == name for tool in tools if tool.call_id)
        ):
            yield f"the span of the call to {name or 'a tool'}"


def _requests(trace: Trace) -> list[ToolRequest]:
    seen = [request for model in trace.models for message in model.outputs for request in message.requests]
    seen += [r for agent in trace.agents for message in this_turn(agent.outputs) for r in message.requests if r.id]
    return list({request.id or object(): request for request in seen}.values())
