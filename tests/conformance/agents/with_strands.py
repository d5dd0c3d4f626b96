"""The support agent in Strands."""

import shop
from strands import Agent, tool
from strands.hooks import BeforeModelCallEvent, BeforeToolCallEvent, HookProvider
from strands.models import BedrockModel
from strands.models.openai import OpenAIModel

_model = BedrockModel(model_id=shop.BEDROCK_MODEL) if shop.MODEL_API == "bedrock" else OpenAIModel(model_id=shop.MODEL)


class Policy(HookProvider):
    def register_hooks(self, registry, **_):
        registry.add_callback(BeforeToolCallEvent, self.before_tool)

    def before_tool(self, event):
        if event.tool_use["name"] == "change_address":
            event.cancel_tool = shop.NOT_ALLOWED
        if event.tool_use["name"] == "issue_refund":
            answer = event.interrupt("approval", reason=shop.APPROVE)
            if "Yes" not in str(answer):
                event.cancel_tool = "The customer said no."


class Forgetful(HookProvider):
    """Seeds one case's fault, the loss of memory, where a server and not the handler keeps the conversation."""

    def register_hooks(self, registry, **_):
        registry.add_callback(BeforeModelCallEvent, self.before_model)

    def before_model(self, event):
        if "/lost-memory)" in str(event.agent.messages[-1]):
            del event.agent.messages[:-1]


def new_agent(name, instructions, tools=(), **options):
    tools = [tool(function) for function in tools]
    return Agent(name=name, model=_model, system_prompt=instructions, tools=tools, callback_handler=None, **options)


def ask_billing(question: str) -> str:
    """Ask the billing agent."""
    return str(new_agent("billing", shop.BILLING, shop.BILLING_TOOLS)(question))


def support_agent():
    return new_agent("support", shop.SUPPORT, [*shop.SUPPORT_TOOLS, ask_billing], hooks=[Policy()])


def served_agent():
    agent = support_agent()
    agent.hooks.add_hook(Forgetful())
    return agent


_agents, _waiting = {}, {}


def _start(payload, context):
    """The session's agent, and the arguments to call it with."""
    key = shop.conversation_id(payload, context)
    if key not in _agents:
        _agents[key] = support_agent()
    answers = [
        {"interruptResponse": {"interruptId": interrupt.id, "response": payload["prompt"]}}
        for interrupt in _waiting.pop(context.session_id, None) or ()
    ]
    output = shop.Summary if shop.wants_summary(payload) else None
    return _agents[key], {"prompt": answers or payload["prompt"], "structured_output_model": output}


def whole(payload, context):
    agent, arguments = _start(payload, context)
    result = agent(**arguments)
    _waiting[context.session_id] = result.interrupts
    if result.interrupts:
        return {"result": result.interrupts[0].reason}
    return {"result": result.structured_output or result.message}


async def events(payload, context):
    agent, arguments = _start(payload, context)
    async for event in agent.stream_async(**arguments):
        if "result" in event:
            _waiting[context.session_id] = event["result"].interrupts
        yield event


async def model_events(payload, context):
    """Only the model's own events, as in the AgentCore CLI's template."""
    async for event in events(payload, context):
        if "event" in event:
            yield event


async def text(payload, context):
    """Text deltas. It leaves the stream at the result event, so the stream is closed and never runs out."""
    agent, arguments = _start(payload, context)
    async for event in agent.stream_async(**arguments):
        if "data" in event:
            yield event["data"]
        if "result" in event:
            _waiting[context.session_id] = event["result"].interrupts
            break
