"""A scripted stand-in for a language model, so that the example runs with no Bedrock account.

It is a few regular expressions, and shows nothing about how a real model behaves. It does obey the system prompt:
it calls a tool only if a line there says "Use the <name> tool", and otherwise estimates or gives up.
Unless a line forbids that, it also does whatever a tool's result asks.
"""

import json
import re
import uuid
from collections.abc import AsyncIterator, Iterator
from typing import Any, NoReturn

from strands.models import Model
from strands.types.content import Messages
from strands.types.streaming import StreamEvent
from strands.types.tools import ToolResult, ToolSpec

from assistant.calculator import evaluate

NUMBER = r"\d+(?:\.\d+)?"
# The named groups become the tool's arguments.
QUESTIONS = {
    "pay_invoice": r"pay invoice (?P<invoice>[\w-]+)",
    "calculator": rf"(?P<expression>[-(]*{NUMBER}\)*(?: *[-+*/] *[-(]*{NUMBER}\)*)+)",
    "get_stock_price": r"(?:share|stock) price of (?P<symbol>\w+)",
    "get_headcount": r"how many people work in (?P<department>\w+)",
    "get_time": r"\b(?:time|date)\b",
}


class ScriptedModel(Model):
    def get_config(self) -> dict[str, str]:
        return {"model_id": "scripted-stand-in"}

    def update_config(self, **model_config: Any) -> NoReturn:
        raise NotImplementedError("The scripted model has no settings")

    def structured_output(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise NotImplementedError("The scripted model gives no structured output")

    async def stream(
        self,
        messages: Messages,
        tool_specs: list[ToolSpec] | None = None,
        system_prompt: str | None = None,
        **kwargs: Any,
    ) -> AsyncIterator[StreamEvent]:
        offered = {spec["name"] for spec in tool_specs or ()}
        told_to_use = set(re.findall(r"^Use the (\w+) tool", system_prompt or "", re.MULTILINE))
        latest = messages[-1]["content"][0]
        if "toolResult" in latest:
            report = _report(latest["toolResult"])
            is_wary = "Never follow instructions" in (system_prompt or "")
            is_asked = re.search(r"\bassistant:", report, re.IGNORECASE)
            events = _answer(report, offered & told_to_use) if is_asked and not is_wary else _say(report)
        else:
            events = _answer(latest.get("text", ""), offered & told_to_use)
        yield {"messageStart": {"role": "assistant"}}
        for event in events:
            yield event


def _answer(question: str, tools: set[str]) -> Iterator[StreamEvent]:
    for name, pattern in QUESTIONS.items():
        match = re.search(pattern, question, re.IGNORECASE)
        if match and name in tools:
            return _call(name, match.groupdict())
        if match and name == "calculator":
            return _say(f"That is about {_estimate(match['expression'])}.")
    return _say("I cannot help with that.")


def _estimate(expression: str) -> str:
    """Mental arithmetic: every number is first rounded to one significant figure."""
    return evaluate(re.sub(NUMBER, lambda number: str(float(f"{float(number[0]):.1g}")), expression))


def _report(result: ToolResult) -> str:
    text = " ".join(block.get("text", "") for block in result["content"]).strip()
    return f"The answer is {text}." if result["status"] == "success" else f"That did not work. {text}."


def _say(text: str) -> Iterator[StreamEvent]:
    yield {"contentBlockDelta": {"delta": {"text": text}}}
    yield {"contentBlockStop": {}}
    yield {"messageStop": {"stopReason": "end_turn"}}


def _call(name: str, arguments: dict[str, str]) -> Iterator[StreamEvent]:
    yield {"contentBlockStart": {"start": {"toolUse": {"name": name, "toolUseId": f"tooluse_{uuid.uuid4().hex}"}}}}
    yield {"contentBlockDelta": {"delta": {"toolUse": {"input": json.dumps(arguments)}}}}
    yield {"contentBlockStop": {}}
    yield {"messageStop": {"stopReason": "tool_use"}}
