"""Records Strands agents whose models follow a script. Run it with this project's Python.

Run it again with OTEL_SEMCONV_STABILITY_OPT_IN=gen_ai_latest_experimental for Strands' newer conventions.
"""

import recorder  # isort: skip (it must come first)

import asyncio
import contextlib
import itertools
import json
import os

from pydantic import BaseModel
from strands import Agent, tool
from strands.hooks import BeforeToolCallEvent
from strands.models import Model
from strands.multiagent import GraphBuilder, Swarm

PROMPT, ANSWER, CALL = "How many lamps?", "We have 14 lamps.", ("stock", {"item": "lamp"})
call_numbers = itertools.count(1)


class Script(Model):
    """Each step is one reply of the model: texts, (tool, arguments) pairs, a raw delta or an exception."""

    def __init__(self, steps):
        self.steps = list(steps)

    def get_config(self):
        return {"model_id": "script"}

    def update_config(self, **_):
        pass

    def structured_output(self, *_, **__):
        raise NotImplementedError

    async def stream(self, *_, **__):
        blocks = self.steps.pop(0)
        yield {"messageStart": {"role": "assistant"}}
        for block in blocks:
            if isinstance(block, Exception):
                raise block
            if isinstance(block, tuple):
                use = {"name": block[0], "toolUseId": f"call-{next(call_numbers)}"}
                yield {"contentBlockStart": {"start": {"toolUse": use}}}
                block = {"toolUse": {"input": json.dumps(block[1])}}
            yield {"contentBlockDelta": {"delta": {"text": block} if isinstance(block, str) else block}}
            yield {"contentBlockStop": {}}
        yield {"messageStop": {"stopReason": "tool_use" if any(isinstance(b, tuple) for b in blocks) else "end_turn"}}


@tool
def stock(item: str) -> str:
    """Count an item."""
    if item != "lamp":
        raise LookupError("no such item")
    return "14"


@tool(context=True)
def order(item: str, tool_context) -> str:
    """Order an item, once a person has approved."""
    tool_context.interrupt("approval", reason="May I order?")
    return "ordered"


class Count(BaseModel):
    count: int


def agent(*steps, before_tool=None, tools=(stock, order), **options):
    made = Agent(model=Script(steps), tools=list(tools), callback_handler=None, **options)
    if before_tool:
        made.hooks.add_callback(BeforeToolCallEvent, before_tool)
    return made


def cancel(event):
    event.cancel_tool = "Not allowed."


def ask(event):
    event.interrupt("approval", reason="May I look?")


def ask_and_cancel(event):
    ask(event)
    cancel(event)


def resumed(paused):
    interrupt = paused(PROMPT).interrupts[0]
    yield
    paused([{"interruptResponse": {"interruptId": interrupt.id, "response": "yes"}}])


def once(run):
    with contextlib.suppress(Exception):
        run(PROMPT)
    yield from ()


def graph():
    team = GraphBuilder()
    team.add_node(agent([CALL], ["Counted."], name="counter"), "counter")
    team.add_node(agent([ANSWER], name="writer"), "writer")
    team.add_edge("counter", "writer")
    return team.build()


def swarm():
    handoff = ("handoff_to_agent", {"agent_name": "writer", "message": "Count the lamps."})
    return Swarm([agent([handoff], ["Passed on."], name="front"), agent([CALL], [ANSWER], name="writer")])


async def stop_at_the_result(prompt):
    async with contextlib.aclosing(agent([CALL], [ANSWER]).stream_async(prompt)) as events:
        async for event in events:
            if "result" in event:
                break


@tool
def expert(question: str) -> str:
    """Ask another agent."""
    return str(agent([CALL], ["Fourteen."], name="expert")(question))


THOUGHT = {"reasoningContent": {"text": "I should count."}}
CONVERSATIONS = {
    "graph": once(graph()),
    "swarm": once(swarm()),
    "cancelled": once(agent([CALL], ["I may not look."], before_tool=cancel)),
    "hook-interrupt": resumed(agent([CALL], [ANSWER], before_tool=ask)),
    "hook-interrupt-refused": resumed(agent([CALL], ["I may not look."], before_tool=ask_and_cancel)),
    "tool-interrupt": resumed(agent([CALL, ("order", {"item": "lamp"})], [ANSWER])),
    "stops-at-result": once(lambda prompt: asyncio.run(stop_at_the_result(prompt))),
    "structured-output": once(agent([CALL], [("Count", {"count": 14})], structured_output_model=Count)),
    "reasoning": once(agent([THOUGHT, "Let me look.", CALL], [THOUGHT, f"<thinking>Easy.</thinking>{ANSWER}"])),
    "tool-raises": once(agent([("stock", {"item": "lump"}), CALL], [ANSWER])),
    "model-raises": once(agent([CALL], [RuntimeError("the model is down")])),
    "agent-as-tool": once(agent([("expert", {"question": "Lamps?"})], [ANSWER], tools=[expert])),
}


if "gen_ai_latest_experimental" in os.environ.get("OTEL_SEMCONV_STABILITY_OPT_IN", ""):
    differing = ("cancelled", "hook-interrupt", "tool-interrupt", "reasoning", "structured-output")
    recorder.record("strands-gen-ai", {name: CONVERSATIONS[name] for name in differing}, split=True)
else:
    recorder.record("strands", CONVERSATIONS, split=True)
