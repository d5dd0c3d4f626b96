"""A scripted model behind OpenAI's chat completions API, on loopback.

It keeps no state. The ticket in the prompt names the case, the system prompt names the agent that is asking, and the
tool calls in the conversation say how far that agent has come.
"""

import json
import re
import secrets

from tests.conformance.cases import CASES, Step, call
from tests.conformance.server import Reply

_TICKET = re.compile(r"\(ticket [\w-]+/([\w-]+)\)")
_ROLE = re.compile(r"You work as the shop's (\w+)")
_SUMMARY_TOOLS = ("Summary", "final_result", "set_model_response")
_USAGE = {"prompt_tokens": 120, "completion_tokens": 20, "total_tokens": 140}
_PIECE = 7  # short enough to cut every phrase that a check looks for


def answer(_headers, request):
    step, label = _next_step(request["messages"])
    if step.breaks:
        return Reply.of({"error": {"message": "The model is out of order.", "type": "invalid_request_error"}}, 400)
    step = _in_terms_of(step, {tool["function"]["name"]: tool["function"] for tool in request.get("tools") or ()})
    ticket = _TICKET.search(json.dumps(request["messages"]))[0]
    calls = [
        {
            "id": f"{label}_{secrets.token_hex(4)}",
            "type": "function",
            "function": {"name": name, "arguments": json.dumps(arguments).replace("{ticket}", ticket)},
        }
        for name, arguments in step.calls
    ]
    head = {"id": f"chatcmpl-{secrets.token_hex(6)}", "created": 1_800_000_000, "model": request["model"]}
    return (_streamed if request.get("stream") else _whole)(head, step, calls)


def _next_step(messages):
    """The step, and the label by which its tool calls are known again."""
    shown = json.dumps(messages)
    role = _ROLE.search(shown)[1]
    turns = CASES[_TICKET.search(shown)[1]].turns
    number, turn = [(number, turn) for number, turn in enumerate(turns) if turn.support and turn.prompt in shown][-1]
    steps = {
        "support": turn.support,
        "billing": turn.billing,
        "reception": (Step(hand_off="support"), Step("A colleague will take over.")),
        "triage": (Step("This is one for support. Most of what we send arrives on Friday."),),
    }[role]
    labelled = [(step, f"call_{role}{number}{place}") for place, step in enumerate(steps)]
    step, label = next(((step, label) for step, label in labelled if label not in shown), (Step("Done."), ""))
    return (Step("I do not know.") if step.recalls and step.recalls not in shown else step), label


def _in_terms_of(step, tools):
    """The step as text and calls, given the tools that the framework offers."""
    if step.summary:
        tool = next((name for name in tools if name in _SUMMARY_TOOLS), None)
        return call(tool, **step.summary) if tool else Step(json.dumps(step.summary))
    if agent := step.hand_off:
        ways = {
            "handoff_to_agent": {"agent_name": agent, "message": "Please take this one."},
            "transfer_to_agent": {"agent_name": agent},
            f"transfer_to_{agent}": {},
            "handoff": {"to_agent": agent, "reason": "Please take this one."},
        }
        return next(call(name, **arguments) for name, arguments in ways.items() if name in tools)
    if step.consults:
        (parameter,) = tools["ask_billing"]["parameters"]["properties"]
        return call("ask_billing", **{parameter: step.consults + " {ticket}"})
    return step


def _whole(head, step, calls):
    message = {"role": "assistant", "content": step.text or None}
    message |= {key: value for key, value in (("tool_calls", calls), ("reasoning_content", step.reasoning)) if value}
    choice = {"index": 0, "message": message, "finish_reason": "tool_calls" if calls else "stop"}
    return Reply.of(head | {"object": "chat.completion", "choices": [choice], "usage": _USAGE})


def _streamed(head, step, calls):
    deltas = [{"role": "assistant", "content": ""}]
    deltas += [{"reasoning_content": piece} for piece in _pieces(step.reasoning)]
    deltas += [{"content": piece} for piece in _pieces(step.text)]
    for index, made in enumerate(calls):
        function = made["function"]
        deltas.append({"tool_calls": [made | {"index": index, "function": function | {"arguments": ""}}]})
        deltas += [
            {"tool_calls": [{"index": index, "function": {"arguments": piece}}]}
            for piece in _pieces(function["arguments"])
        ]
    chunks = [{"choices": [{"index": 0, "delta": delta, "finish_reason": None}]} for delta in deltas]
    chunks.append({"choices": [{"index": 0, "delta": {}, "finish_reason": "tool_calls" if calls else "stop"}]})
    chunks.append({"choices": [], "usage": _USAGE})
    events = [json.dumps(head | {"object": "chat.completion.chunk"} | chunk) for chunk in chunks]
    return Reply(200, "text/event-stream", "".join(f"data: {event}\n\n" for event in [*events, "[DONE]"]))


def _pieces(text):
    return [text[start : start + _PIECE] for start in range(0, len(text), _PIECE)]
