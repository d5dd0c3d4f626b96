"""A deployed agent as a target: its runtime, its MCP servers and the credentials that reach them."""

import threading
from collections.abc import Callable
from functools import partial
from itertools import product
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from gate.clients.bundle import Clients
from gate.clients.http import Caller, Response, SigV4
from gate.config.runtime import Runtime
from gate.config.settings import Settings
from gate.model.errors import BadInput, CallFailed, suggest
from gate.model.turns import Turn
from gate.model.values import Json
from gate.suite.cases import Case, Dataset
from gate.suite.identities import ANONYMOUS, DEFAULT
from gate.suite.model import DirectCall
from gate.targets import callers
from gate.targets.authorizer import mismatches, takes_no_tokens, takes_only_tokens
from gate.targets.contracts.choice import ContractChoice, contract_for
from gate.targets.invocation import Address, Agent
from gate.targets.protocol import Message, Target
from gate.targets.readiness import Serving, redeployed, wait_until_serving
from gate.targets.tokens import claims_of

if TYPE_CHECKING:
    from gate.targets.mcp.server import McpServer


class Deployment(Target):
    """The agent, its MCP servers and the callers that can reach them. Making one sends no request."""

    def __init__(
        self, settings: Settings, dataset: Dataset, cases: list[Case], clients: Clients, on_throttle: Callable[[], None]
    ) -> None:
        self._settings, self._clients, self._reply_pointer = settings, clients, dataset.suite.reply_pointer
        self._is_ready, self._getting_ready = False, threading.Lock()
        self._machine = callers.machine(settings, clients)
        used = {case.identity or DEFAULT for case in cases if case.steps or case.direct}
        self._uses_default = DEFAULT in used
        # The first may have to warm the servers and try the tap, so those that are to be turned away come last.
        unwelcome = {case.identity for case in cases if any(c.expects_refusal for c in case.every_check)}
        names = sorted(used & dataset.suite.identities.keys(), key=lambda name: (name in unwelcome, name))
        self._named = {name: callers.named(name, dataset.suite.identities[name], clients) for name in names}
        self._serving: dict[str, Serving] = {}  # by the address's name
        self._mcp_runtimes = [Runtime.at(arn) for arn in settings.mcp_runtime_arn]
        addresses = [Address.of(runtime, clients) for runtime in self._mcp_runtimes]
        addresses += [Address.at(url, "" if urlsplit(url).path.strip("/") else "/mcp") for url in settings.mcp_url]
        self._servers = [self._mcp_server(address) for address in addresses]
        for case in cases:
            if case.direct and case.scenario.call:
                self._server_for(case.scenario.call)  # raises if it names none
        arn = None if settings.agent_url else settings.runtime_arn
        self._runtime = Runtime.at(arn, settings.qualifier) if arn else None
        self._talks = any(case.steps for case in cases)
        if self._talks:
            self._address = self._agent_address()
            self._agent = Agent(clients, self._address, settings, on_throttle)
            self._contracts = ContractChoice(settings, self._runtime, dataset.suite, cases)

    def _mcp_server(self, address: Address) -> "McpServer":
        from gate.targets.mcp.server import McpServer

        return McpServer(self._clients, address, self._settings.ready_timeout)

    def _agent_address(self) -> Address:
        settings = self._settings
        if self._runtime:
            return Address.of(self._runtime, self._clients)
        if not settings.agent_url:
            raise BadInput(
                "There is no agent to ask. Give runtime-arn, agent-url or cdk-outputs; or traces, to score stored ones."
            )
        return Address.at(settings.agent_url, contract_for(settings.protocol).path)

    @property
    def name(self) -> str | None:
        return self._runtime.name if self._runtime and self._talks else None

    @property
    def version(self) -> str | None:
        return (
            self._serving[self._runtime.name].version if self._runtime and self._runtime.name in self._serving else None
        )

    def open(self) -> None:
        self._get_ready()
        self._clients.concurrently(partial(server.warm, self._any_caller(server.address)) for server in self._servers)

    def send(self, message: Message) -> Turn:
        return self._agent.say(message, self._caller(message.identity), self._reply_pointer)

    def post(self, session_id: str, payload: Json, timeout: float) -> Response:
        """Make a request that is not a prompt, such as the tap's, as the session's own caller."""
        self._get_ready()
        caller = self._agent.caller_of(session_id) or self._any_caller(self._address)
        return self._agent.post(session_id, self._agent.contract.for_the_tap(payload), caller, timeout)

    def call(self, call: DirectCall, identity: str | None) -> Turn:
        server = self._server_for(call)
        try:
            signer = server.signer if identity in (None, DEFAULT) else None
            return server.call(call, signer or self._caller(identity, server.address))
        except CallFailed as error:
            cause = f"The MCP server {server.address.name} gave no answer that can be checked. {error.cause}"
            raise CallFailed(cause.strip(), detail=error.detail) from None

    def wake(self, session_id: str) -> None:
        """Let a session that AgentCore may have frozen run for a moment, without sending it a prompt."""
        self._agent.wake(session_id)

    def stop(self, session_id: str) -> None:
        self._agent.stop(session_id)

    def _get_ready(self) -> None:
        """Fetch the tokens, wait for the runtimes, and check the credentials against each authorizer."""
        with self._getting_ready:
            if self._is_ready:
                return
            self._clients.cancellation.check()
            bearers = filter(None, (self._machine, *self._named.values()))
            steps: list[Callable[[], object]] = [bearer.token for bearer in bearers]
            steps += [partial(self._wait_for, runtime) for runtime in self._mcp_runtimes]
            if self._talks and self._runtime:
                steps.append(partial(self._wait_for, self._runtime, self._settings.runtime_version))
            self._clients.concurrently(steps)
            self._warn_of_mismatches()
            for runtime in self._mcp_runtimes:
                self._serving[runtime.name].require_protocol("MCP")
            if self._talks:
                self._check_agent()
            self._is_ready = True

    def _wait_for(self, runtime: Runtime, version: str | None = None) -> None:
        self._serving[runtime.name] = wait_until_serving(self._clients, runtime, self._settings.ready_timeout, version)

    def _warn_of_mismatches(self) -> None:
        """Warn of each claim that an authorizer would miss, since its own refusal does not say which."""
        bearers = {DEFAULT: self._machine, **self._named}
        for serving, (name, bearer) in product(self._serving.values(), bearers.items()):
            if bearer and serving.authorizer and (claims := claims_of(bearer.token())):
                for mismatch in mismatches(claims, serving.authorizer):
                    self._clients.console.warn(f"{serving.runtime.name} may refuse the identity {name}. {mismatch}")

    def _check_agent(self) -> None:
        serving = self._serving.get(self._address.name)
        self._agent.contract = self._contracts.settle(self._clients.aws, serving)
        if serving and not serving.authorizer and (self._machine or self._named):
            raise takes_no_tokens(serving.runtime.name)
        if self._uses_default:
            self._caller(None, self._address)

    def _any_caller(self, address: Address) -> Caller:
        serving = self._serving.get(address.name)
        stand_in = not self._machine and (not serving or serving.authorizer) and next(iter(self._named.values()), None)
        return stand_in or self._caller(None, address)

    def _caller(self, identity: str | None, address: Address | None = None) -> Caller:
        if identity == ANONYMOUS:
            return Caller()
        if identity in self._named:
            return self._named[identity]
        serving = self._serving.get((address or self._address).name)
        if serving and not serving.authorizer:
            return SigV4(self._clients.aws, serving.runtime.region)
        if serving and not self._machine:
            raise takes_only_tokens(serving.runtime.name)
        return self._machine or Caller()

    def _server_for(self, call: DirectCall) -> "McpServer":
        wanted = call.server
        found = [s for s in self._servers if not wanted or wanted in s.address.name]
        if len(found) == 1:
            return found[0]
        if not self._servers:
            raise BadInput(f"The suite calls {call.tool} on an MCP server. Give mcp-runtime-arn or mcp-url.")
        names = [server.address.name for server in self._servers]
        raise BadInput(f"The call to {call.tool} must name one server under `server`. {suggest(wanted or '', names)}")

    def changes(self) -> list[str]:
        return [change for serving in self._serving.values() if (change := redeployed(self._clients.aws, serving))]

    def close(self) -> None:
        if self._talks:
            self._agent.stop_all()
            if self._agent.left_running:
                self._clients.console.warn(
                    f"{len(self._agent.left_running)} sessions could not be stopped and will idle out. "
                    "With SigV4, allow bedrock-agentcore:StopRuntimeSession."
                )
