"""Everything that must be in place before the first prompt, made ready side by side."""

from collections.abc import Callable
from functools import partial
from itertools import product
from urllib.parse import urlsplit

from gate.clients.http import Caller, SigV4
from gate.clients.pacing import ConcurrencyLimit, run_concurrently
from gate.clients.vault import Vault
from gate.config.runtime import Runtime
from gate.engine.context import Context
from gate.model.errors import BadInput, suggest
from gate.sources.cloudwatch import CloudWatch
from gate.sources.protocol import SpanSource
from gate.sources.tap import Tap
from gate.suite.cases import Case, Dataset
from gate.suite.identities import ANONYMOUS, DEFAULT
from gate.targets import callers
from gate.targets.authorizer import mismatches
from gate.targets.invocation import Address, Agent
from gate.targets.mcp import McpServer
from gate.targets.readiness import Serving, redeployed, wait_until_serving
from gate.targets.tokens import claims_of
from gate.traces.ids import Ids

_GIVE_OAUTH = "Give token-endpoint, client-id and client-secret, or secret-id."


class Deployment:
    """The agent, its MCP servers and the callers that can reach them. Making one sends no request."""

    def __init__(self, context: Context, dataset: Dataset, cases: list[Case]) -> None:
        settings = context.settings
        self._context = context
        self.ids = Ids()
        self.slots = ConcurrencyLimit(context.cancellation, settings.concurrency)
        self._machine = callers.machine(context)
        used = {case.identity or DEFAULT for case in cases if case.steps or case.direct}
        self._uses_default = DEFAULT in used
        # The first may have to warm the servers and try the tap, so those that are to be turned away come last.
        unwelcome = {case.identity for case in cases if any(c.rejected or c.refused for c in case.every_check)}
        names = sorted(used & dataset.suite.identities.keys(), key=lambda name: (name in unwelcome, name))
        vault = Vault(context)
        self._named = {name: callers.named(name, dataset.suite.identities[name], context, vault) for name in names}
        self._serving: dict[str, Serving] = {}  # by the address's name
        self._mcp_runtimes = [Runtime.at(arn) for arn in settings.mcp_runtime_arn]
        addresses = [Address.of(runtime, context) for runtime in self._mcp_runtimes]
        addresses += [Address.at(url, "" if urlsplit(url).path.strip("/") else "/mcp") for url in settings.mcp_url]
        self._servers = [McpServer(context, address) for address in addresses]
        for case in cases:
            if case.direct:
                self.server_for(case)  # raises if it names none
        arn = None if settings.agent_url else settings.runtime_arn
        self._runtime = Runtime.at(arn, settings.qualifier) if arn else None
        self._talks = any(case.steps for case in cases)
        self.agent: Agent
        self.spans: SpanSource
        if self._talks:
            self._address = self._agent_address()
            self.agent = Agent(context, self._address, self.slots.struggled)
            self.spans = self._span_source()

    def _agent_address(self) -> Address:
        settings = self._context.settings
        if self._runtime:
            return Address.of(self._runtime, self._context)
        if not settings.agent_url:
            raise BadInput(
                "There is no agent to ask. Give runtime-arn, agent-url or cdk-outputs; or traces, to score stored ones."
            )
        if not settings.tap_key:
            raise BadInput("agent-url needs tap-key, since only the tap can hand over spans from outside AgentCore.")
        return Address.at(settings.agent_url, "/invocations")

    def _span_source(self) -> SpanSource:
        context, settings = self._context, self._context.settings
        if settings.tap_key:
            return Tap(
                self.agent, settings.tap_key.get_secret_value(), self.ids, context.cancellation, settings.trace_timeout
            )
        assert self._runtime
        return CloudWatch(context.aws, self._runtime, self.ids, settings.trace_timeout, context.console.warn)

    @property
    def name(self) -> str | None:
        return self._runtime.name if self._runtime and self._talks else None

    @property
    def version(self) -> str | None:
        return (
            self._serving[self._runtime.name].version if self._runtime and self._runtime.name in self._serving else None
        )

    @property
    def has_spoken(self) -> bool:
        return self._talks and self.agent.has_spoken

    def preparations(self) -> list[Callable[[], object]]:
        """Steps that can run side by side. `open` follows them."""
        steps: list[Callable[[], object]] = [
            bearer.token for bearer in (self._machine, *self._named.values()) if bearer
        ]
        steps += [partial(self._wait_for, runtime) for runtime in self._mcp_runtimes]
        if self._talks and self._runtime:
            steps.append(partial(self._wait_for, self._runtime, self._context.settings.runtime_version))
        if self._talks and isinstance(self.spans, CloudWatch):
            steps.append(self.spans.preflight)
        return steps

    def open(self) -> None:
        """Check the credentials against each authorizer, then warm the servers and try the tap."""
        self._warn_of_mismatches()
        steps: list[Callable[[], object]] = [partial(s.warm, self._any_caller(s.address)) for s in self._servers]
        if self._talks:
            self._check_agent()
            if isinstance(self.spans, Tap):
                steps.append(partial(self.spans.preflight, self._any_caller(self._address)))
        run_concurrently(self._context.cancellation, steps)

    def _wait_for(self, runtime: Runtime, version: str | None = None) -> None:
        self._serving[runtime.name] = wait_until_serving(self._context, runtime, version)

    def _warn_of_mismatches(self) -> None:
        """The runtime's own refusal does not say which claim it missed."""
        bearers = {DEFAULT: self._machine, **self._named}
        for serving, (name, bearer) in product(self._serving.values(), bearers.items()):
            if bearer and serving.authorizer and (claims := claims_of(bearer.token())):
                for mismatch in mismatches(claims, serving.authorizer):
                    self._context.console.warn(f"{serving.runtime.name} may refuse the identity {name}. {mismatch}")

    def _check_agent(self) -> None:
        serving = self._serving.get(self._address.name)
        if serving and serving.protocol not in (None, "HTTP"):
            raise BadInput(
                f"runtime-arn names a runtime that speaks {serving.protocol}. The gate invokes agents that speak HTTP."
            )
        if serving and not serving.authorizer and (self._machine or self._named):
            raise BadInput(
                f"{serving.runtime.name} has no JWT authorizer, so it takes no token. "
                "Remove the OAuth inputs and identities."
            )
        if self._uses_default:
            self.caller(None, self._address)

    def _any_caller(self, address: Address) -> Caller:
        serving = self._serving.get(address.name)
        stand_in = not self._machine and (not serving or serving.authorizer) and next(iter(self._named.values()), None)
        return stand_in or self.caller(None, address)

    def caller(self, identity: str | None, address: Address | None = None) -> Caller:
        if identity == ANONYMOUS:
            return Caller()
        if identity in self._named:
            return self._named[identity]
        serving = self._serving.get((address or self._address).name)
        if serving and not serving.authorizer:
            return SigV4(self._context.aws, serving.runtime.region)
        if serving and not self._machine:
            raise BadInput(f"{serving.runtime.name} takes only bearer tokens. {_GIVE_OAUTH}")
        return self._machine or Caller()

    def server_for(self, case: Case) -> McpServer:
        wanted = case.scenario.call.server if case.scenario.call else None
        found = [s for s in self._servers if not wanted or wanted in s.address.name]
        if len(found) == 1:
            return found[0]
        if not self._servers:
            raise BadInput(f"The scenario {case.id} calls an MCP server. Give mcp-runtime-arn or mcp-url.")
        names = [server.address.name for server in self._servers]
        raise BadInput(f"The call in {case.id} must name one server under `server`. {suggest(wanted or '', names)}")

    def redeployments(self) -> list[str]:
        return [change for serving in self._serving.values() if (change := redeployed(self._context.aws, serving))]

    def close(self) -> None:
        if self._talks:
            self.agent.stop_all()
            if self.agent.left_running:
                self._context.console.warn(
                    f"{len(self.agent.left_running)} sessions could not be stopped and will idle out. "
                    "With SigV4, allow bedrock-agentcore:StopRuntimeSession."
                )
