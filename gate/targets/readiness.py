"""Waiting until the endpoint of a runtime or harness serves the version under test."""

import time
from dataclasses import dataclass

from gate.clients.aws import CONTROL, Aws
from gate.clients.bundle import Clients
from gate.config.runtime import Runtime
from gate.model.errors import BadInput, CallFailed, GateError, NotFound, Unmeasurable, suggest
from gate.model.values import Document, section

LONGEST_PAUSE = 3.0
HARNESS = "HARNESS"  # stands for the protocol of a managed harness
LEAVING_QUARANTINE = "UNQUARANTINING"


@dataclass(frozen=True)
class Serving:
    """A runtime whose endpoint is ready, and how it is to be called."""

    runtime: Runtime
    version: str | None
    authorizer: Document | None  # set if the runtime takes bearer tokens instead of SigV4
    protocol: str | None

    def require_protocol(self, wanted: str) -> None:
        if self.protocol not in (None, wanted):
            raise BadInput(f"The runtime {self.runtime.name} speaks {self.protocol}, not {wanted}. Check its ARN.")


def wait_until_serving(clients: Clients, runtime: Runtime, timeout: float, wanted: str | None = None) -> Serving:
    started, last_said = time.monotonic(), None
    while True:
        deployed, endpoint = _with_endpoint(clients.aws, runtime)
        if (waiting := _waiting_for(runtime, deployed, endpoint, wanted)) is None:
            protocol = section(deployed, "protocolConfiguration").get("serverProtocol")
            protocol = HARNESS if runtime.is_harness else protocol
            return Serving(runtime, endpoint.get("liveVersion"), authorizer_of(deployed) or None, protocol)
        waited = time.monotonic() - started
        if waited > timeout:
            raise Unmeasurable(
                f"{runtime.name} was not ready after {waited:.0f} s: {waiting}. Look at its deployment, "
                "or raise ready-timeout."
            )
        if waiting != last_said:
            clients.console.info(f"Waiting for {runtime.name}: {waiting}.")
        last_said = waiting
        clients.cancellation.sleep(min(0.5 + waited / 20, LONGEST_PAUSE))


def hosting_runtime(aws: Aws, runtime: Runtime) -> Runtime:
    """The runtime under whose name the spans are logged: this one, or the one that AgentCore made for a harness."""
    if not runtime.is_harness:
        return runtime
    try:
        environment = section(describe(aws, runtime), "environment")
        return Runtime.at(environment["agentCoreRuntimeEnvironment"]["agentRuntimeArn"], runtime.qualifier)
    except NotFound as error:
        raise _missing(runtime, error) from None
    except CallFailed as error:
        raise Unmeasurable(str(error)) from None
    except (KeyError, ValueError):
        raise Unmeasurable(f"The harness {runtime.name} names no runtime yet. Run again once it is ready.") from None


def configuration_of(aws: Aws, harness: Serving) -> Document:
    """The description of the version of a harness that is serving, with its model and its tools."""
    version = {"harnessVersion": harness.version} if harness.version else {}
    try:
        return section(aws.call(CONTROL, "get_harness", harnessId=harness.runtime.id, **version), "harness")
    except CallFailed as error:
        raise Unmeasurable(str(error)) from None


def describe(aws: Aws, runtime: Runtime) -> Document:
    """The control plane's description of a runtime or a harness."""
    if runtime.is_harness:
        return section(aws.call(CONTROL, "get_harness", harnessId=runtime.id), "harness")
    return aws.call(CONTROL, "get_agent_runtime", agentRuntimeId=runtime.id)


def authorizer_of(described: Document) -> Document:
    """The JWT authorizer in a description, which is empty if calls are signed with SigV4."""
    return section(section(described, "authorizerConfiguration"), "customJWTAuthorizer")


def _missing(runtime: Runtime, error: NotFound) -> BadInput:
    return BadInput(f"There is no {runtime.kind} {runtime.id}: {error} Check its ARN.")


def redeployed(aws: Aws, serving: Serving) -> str | None:
    """Why the run may have met two versions, if it may have."""
    name = serving.runtime.name
    try:
        now = _endpoint(aws, serving.runtime).get("liveVersion")
    except GateError as error:
        return f"It is not known whether {name} kept its version during the run: {error}"
    if now != serving.version:
        return f"{name} changed from version {serving.version} to {now} during the run. Run it again."
    return None


def _endpoint(aws: Aws, runtime: Runtime) -> Document:
    if runtime.is_harness:
        found = aws.call(CONTROL, "get_harness_endpoint", harnessId=runtime.id, endpointName=runtime.qualifier)
        return section(found, "endpoint")
    return aws.call(CONTROL, "get_agent_runtime_endpoint", agentRuntimeId=runtime.id, endpointName=runtime.qualifier)


def _with_endpoint(aws: Aws, runtime: Runtime) -> tuple[Document, Document]:
    deployed: Document = {}
    try:
        deployed = describe(aws, runtime)
        _raise_if_failed(f"The deployment of {runtime.name}", deployed)
        endpoint = _endpoint(aws, runtime)
    except NotFound as error:
        if not deployed:
            raise _missing(runtime, error) from None
        if deployed["status"] == "READY" and runtime.qualifier != "DEFAULT":
            raise BadInput(
                f"{runtime.name} has no endpoint {runtime.qualifier}: {error} {_other_endpoints(aws, runtime)}"
            ) from None
        return deployed, {"status": "not there yet"}
    except CallFailed as error:
        raise Unmeasurable(str(error)) from None
    _raise_if_failed(f"The endpoint {runtime.qualifier} of {runtime.name}", endpoint)
    return deployed, endpoint


def _other_endpoints(aws: Aws, runtime: Runtime) -> str:
    try:
        if runtime.is_harness:
            endpoints = aws.pages(CONTROL, "list_harness_endpoints", "endpoints", harnessId=runtime.id)
            return suggest(runtime.qualifier, [endpoint["endpointName"] for endpoint in endpoints])
        endpoints = aws.pages(CONTROL, "list_agent_runtime_endpoints", "runtimeEndpoints", agentRuntimeId=runtime.id)
        return suggest(runtime.qualifier, [endpoint["name"] for endpoint in endpoints])
    except GateError:
        return "Check qualifier."


def _raise_if_failed(what: str, described: Document) -> None:
    if (quarantine := described.get("quarantineStatus")) not in (None, LEAVING_QUARANTINE):
        raise Unmeasurable(f"{what} is {quarantine}, so it cannot be invoked. Ask AWS Support why.")
    if described["status"].endswith("FAILED") or described["status"] == "DELETING":
        raise Unmeasurable(
            f"{what} is {described['status']}: {described.get('failureReason') or 'AWS gives no reason'}"
        )


def _waiting_for(runtime: Runtime, deployed: Document, endpoint: Document, wanted: str | None) -> str | None:
    if deployed["status"] != "READY":
        return f"it is {deployed['status']}"
    if LEAVING_QUARANTINE in (deployed.get("quarantineStatus"), endpoint.get("quarantineStatus")):
        return "its quarantine is being lifted"
    if runtime.qualifier == "DEFAULT":
        newest = deployed.get("harnessVersion") if runtime.is_harness else deployed["agentRuntimeVersion"]
        if wanted and newest and int(newest) > int(wanted):
            raise Unmeasurable(
                f"{runtime.name} has moved on to version {newest}, so DEFAULT will not serve version {wanted}."
            )
        wanted = wanted or newest
    if endpoint["status"] != "READY":
        return f"its endpoint {runtime.qualifier} is {endpoint['status']}"
    if wanted and endpoint.get("liveVersion") != wanted:
        return f"its endpoint {runtime.qualifier} serves version {endpoint.get('liveVersion')}, not {wanted}"
    return None
