"""Records real Strands agents whose models follow a script: `python -m tests.recorded.record_strands`.

Each conversation is written to strands/ twice: as the tap gives it, and as ADOT splits it for CloudWatch.
"""

import asyncio
import contextlib
import itertools
import json
import os
import sys
from pathlib import Path


def refuse_the_network(event, _):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.sendto"):
        raise PermissionError("The recorder needs no network.")


sys.addaudithook(refuse_the_network)
os.environ |= {"AWS_EC2_METADATA_DISABLED": "true", "AWS_ACCESS_KEY_ID": "testing", "AWS_SECRET_ACCESS_KEY": "testing"}

# ruff: noqa: E402 (the network is refused before any library is loaded)
from amazon.opentelemetry.distro.llo_handler import LLOHandler
from opentelemetry import trace
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from pydantic import BaseModel
from strands import Agent, tool
from strands.hooks import BeforeToolCallEvent
from strands.models import Model
from strands.multiagent import GraphBuilder, Swarm

from gate.deploy.tap import _document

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


# Each conversation yields between its turns.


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


class Records(list):
    """Stands in for the logger provider to which ADOT hands the text of spans."""

    def get_logger(self, _):
        return self

    def emit(self, record):
        ids = {"traceId": trace.format_trace_id(record.trace_id), "spanId": trace.format_span_id(record.span_id)}
        self.append(ids | {"scope": {"name": record.event_name}, "body": record.body})


def documents(spans):
    written = [_document(span, "recorded") for span in spans]
    for event in (event for document in written for event in document.get("events", ())):
        event["attributes"].pop("exception.stacktrace", None)  # it names this machine's files
    return written


def main():
    exporter, provider = InMemorySpanExporter(), TracerProvider(resource=Resource({}))
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    trace.set_tracer_provider(provider)
    for name, conversation in CONVERSATIONS.items():
        unfinished = True
        while unfinished:
            with provider.get_tracer("opentelemetry.instrumentation.starlette").start_as_current_span(
                "POST /invocations", kind=trace.SpanKind.SERVER
            ):
                unfinished = next(conversation, "finished") is None
        spans, records = exporter.get_finished_spans(), Records()
        layouts = {"tap": documents(spans), "split": documents(LLOHandler(records).process_spans(spans)) + records}
        exporter.clear()
        for layout, recorded in layouts.items():
            path = Path(__file__).with_name("strands") / f"{name}.{layout}.json"
            path.write_text("[\n" + ",\n".join(map(json.dumps, recorded)) + "\n]\n")


if __name__ == "__main__":
    main()
