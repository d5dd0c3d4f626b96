"""Records LangGraph agents whose models follow a script. Run it in the conformance suite's environment for LangGraph.

Its one argument is the instrumentation: openinference, traceloop or adot.
"""

import recorder  # isort: skip (it must come first)

import itertools
import sys
from importlib import import_module
from typing import TypedDict

from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain.agents.structured_output import ToolStrategy
from langchain.tools import tool
from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
from langchain_core.messages import AIMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from langgraph.types import Command
from pydantic import BaseModel

INSTRUMENTORS = {
    "openinference": ("openinference.instrumentation.langchain", "LangChainInstrumentor"),
    "traceloop": ("opentelemetry.instrumentation.langchain", "LangchainInstrumentor"),
    "adot": ("amazon.opentelemetry.distro.instrumentation.langchain", "LangChainInstrumentor"),
}
PROMPT, ANSWER, CALL = "How many lamps?", "We have 14 lamps.", ("stock", {"item": "lamp"})
ASKED = {"messages": [{"role": "user", "content": PROMPT}]}
THREAD = {"configurable": {"thread_id": "recorded"}}
call_numbers = itertools.count(1)


class Script(GenericFakeChatModel):
    def bind_tools(self, *_, **__):
        return self


def model(*steps):
    def message(step):
        if isinstance(step, str):
            return AIMessage(step)
        return AIMessage("", tool_calls=[{"name": step[0], "args": step[1], "id": f"call-{next(call_numbers)}"}])

    return Script(messages=map(message, steps))


@tool
def stock(item: str) -> str:
    """Count an item."""
    return "14"


class Count(BaseModel):
    count: int


class State(TypedDict):
    question: str
    notes: str
    answer: str


def approved():
    asking = [HumanInTheLoopMiddleware({"stock": True})]
    agent = create_agent(model(CALL, ANSWER), [stock], middleware=asking, checkpointer=InMemorySaver())
    agent.invoke(ASKED, THREAD)
    yield
    agent.invoke(Command(resume={"decisions": [{"type": "approve"}]}), THREAD)


def at_a_breakpoint():
    create_agent(model(CALL), [stock], interrupt_before=["tools"], checkpointer=InMemorySaver()).invoke(ASKED, THREAD)
    yield from ()


def structured():
    create_agent(model(CALL, ("Count", {"count": 14})), [stock], response_format=ToolStrategy(Count)).invoke(ASKED)
    yield from ()


def with_its_own_state():
    """One node has the model fill in a schema, through a request that no tool answers."""
    script = model(("Count", {"count": 14}), ANSWER)
    graph = StateGraph(State)
    graph.add_node(
        "count", lambda state: {"notes": str(script.with_structured_output(Count).invoke(state["question"]))}
    )
    graph.add_node("write", lambda state: {"answer": script.invoke(state["question"]).content})
    graph.add_edge(START, "count").add_edge("count", "write").compile().invoke({"question": PROMPT})
    yield from ()


module, instrumentor = INSTRUMENTORS[sys.argv[1]]
getattr(import_module(module), instrumentor)().instrument()
CONVERSATIONS = {
    "hook-interrupt": approved(),
    "unapproved": at_a_breakpoint(),
    "structured-output": structured(),
    "own-state": with_its_own_state(),
}
recorder.record(f"langgraph-{sys.argv[1]}", CONVERSATIONS)
