"""The Strands support agent on an A2A 1.0 server. Strands' own executor needs 0.3, so this one is written out."""

from collections import defaultdict

from a2a.helpers import new_task_from_user_message
from a2a.server.agent_execution import AgentExecutor
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.routes import create_jsonrpc_routes
from a2a.server.tasks import InMemoryTaskStore, TaskUpdater
from a2a.types import AgentCapabilities, AgentCard, Part
from bedrock_agentcore.runtime.a2a import build_a2a_app
from starlette.applications import Starlette
from with_strands import served_agent


class Executor(AgentExecutor):
    def __init__(self):
        self._agents, self._waiting = defaultdict(served_agent), {}

    async def execute(self, context, event_queue):
        task = context.current_task
        if not task:
            await event_queue.enqueue_event(task := new_task_from_user_message(context.message))
        updater, text = TaskUpdater(event_queue, task.id, task.context_id), context.get_user_input()
        await updater.start_work()
        answers = [
            {"interruptResponse": {"interruptId": interrupt.id, "response": text}}
            for interrupt in self._waiting.pop(task.id, ())
        ]
        result = await self._agents[task.context_id].invoke_async(answers or text)
        if result.interrupts:
            self._waiting[task.id] = result.interrupts
            await updater.requires_input(updater.new_agent_message([Part(text=result.interrupts[0].reason)]))
        else:
            await updater.add_artifact([Part(text=str(result))])
            await updater.complete()

    async def cancel(self, context, event_queue):
        raise NotImplementedError


def _card(*, streams):
    return AgentCard(name="support", version="1", capabilities=AgentCapabilities(streaming=streams))


def _without_version_0_3(card):
    handler = DefaultRequestHandler(agent_executor=Executor(), task_store=InMemoryTaskStore(), agent_card=card)
    return Starlette(routes=create_jsonrpc_routes(request_handler=handler, rpc_url="/"))


def whole():
    return build_a2a_app(Executor(), _card(streams=False))


def events():
    return build_a2a_app(Executor(), _card(streams=True))


def strict_whole():
    return _without_version_0_3(_card(streams=False))


def strict_events():
    return _without_version_0_3(_card(streams=True))
