"""What the scripted model says next.

It keeps no state. The ticket in the prompt names the case, the system prompt names the agent that is asking, and the
tool calls in the conversation say how far that agent has come.
"""

import json
import re
import secrets
from typing import NamedTuple

from tests.conformance.cases import CASES, Step, call

OUT_OF_ORDER = "The model is out of order."

_TICKET = re.compile(r"\(ticket [\w-]+/([\w-]+)\)")
_ROLE = re.compile(r"You work as the shop's (\w+)")
_SUMMARY_TOOLS = ("Summary", "final_result", "set_model_response", "structured_output")
_PIECE = 7  # short enough to cut every phrase that a check looks for


class Call(NamedTuple):
    id: str
    name: str
    arguments: str


def next_reply(conversation, tools):
    """The step and its calls. `tools` has each tool's schema by name."""
    shown = json.dumps(conversation)
    step, label = _next_step(shown)
    step, ticket = _in_terms_of(step, tools), _TICKET.search(shown)[0]
    return step, [
        Call(f"{label}_{secrets.token_hex(4)}", name, json.dumps(arguments).replace("{ticket}", ticket))
        for name, arguments in step.calls
    ]


def pieces(text):
    return [text[start : start + _PIECE] for start in range(0, len(text), _PIECE)]


def _next_step(shown):
    """The step, and the label by which its tool calls are known again."""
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
        (parameter,) = tools["ask_billing"]["properties"]
        return call("ask_billing", **{parameter: step.consults + " {ticket}"})
    return step
