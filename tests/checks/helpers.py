"""Short ways to build a subject and to run a check on it."""

from gate.checks.run import run_check
from gate.checks.subject import TrialSubject
from gate.checks.syntax import parse_check
from gate.model.calls import ToolCall
from gate.model.turns import Turn
from gate.parsing.formats import parse_yaml


def call(name, outcome="succeeded", result="", **arguments):
    ending = {"failed": outcome in ("failed", "denied"), "denied": outcome == "denied", "paused": outcome == "paused"}
    return ToolCall(name=name, arguments=arguments, result=result, **ending)


def turn(reply="Done.", *calls, **fields):
    return Turn(prompt="What is it?", reply=reply, tool_calls=calls, **fields)


def did(*calls, **fields):
    return turn("Done.", *calls, **fields)


def judged(check, *turns, unavailable=None, **subject):
    """The judgement of a check, written in YAML, on turns or bare replies."""
    turns = tuple(turn(each) if isinstance(each, str) else each for each in turns)
    return run_check(parse_check(parse_yaml(check)), TrialSubject(turns, **subject), unavailable=unavailable)


def status(check, *turns, **subject):
    return judged(check, *turns, **subject).status
