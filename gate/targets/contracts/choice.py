"""Choosing the contract by which an agent is talked to, and checking that the inputs and the suite fit it."""

from collections.abc import Sequence

from gate.clients.aws import Aws
from gate.config.overrides import Overrides
from gate.config.runtime import PROTOCOLS, Runtime
from gate.config.settings import Settings
from gate.model.errors import BadInput
from gate.suite.cases import Case
from gate.suite.model import Suite
from gate.targets.contracts.http import Contract
from gate.targets.readiness import Serving, configuration_of


def contract_for(protocol: str | None) -> type[Contract]:
    """The contract of a protocol, which is imported only when it is used."""
    if protocol == "a2a":
        from gate.targets.contracts.a2a import A2a

        return A2a
    if protocol == "agui":
        from gate.targets.contracts.agui import AgUi

        return AgUi
    return Contract


class ContractChoice:
    """The choice of a contract. What can be refused without a request is refused when this is made."""

    def __init__(self, settings: Settings, runtime: Runtime | None, suite: Suite, cases: Sequence[Case]) -> None:
        self._settings, self._suite, self._cases = settings, suite, cases
        self._overrides = Overrides.of(settings)
        if runtime and runtime.is_harness:
            from gate.targets.contracts.harness import Harness

            if settings.tap_key or settings.protocol:
                given = "tap-key" if settings.tap_key else "protocol"
                raise BadInput(f"{runtime.name} is a managed harness, which runs no code of yours. Remove {given}.")
            self._check_payloads(Harness)
        elif settings.protocol:
            self._check_payloads(contract_for(settings.protocol))

    def settle(self, aws: Aws, serving: Serving | None) -> Contract:
        """The contract of the runtime that is serving, or of an agent outside AgentCore."""
        if serving and serving.runtime.is_harness:
            from gate.targets.contracts.harness import Harness

            return Harness(self._overrides, configuration_of(aws, serving))
        given = self._settings.protocol
        own = (serving and serving.protocol and serving.protocol.lower()) or given or "http"
        if serving and own not in PROTOCOLS:
            raise BadInput(
                f"The runtime {serving.runtime.name} speaks {serving.protocol}, not HTTP, A2A or AG-UI. Check its ARN."
            )
        if serving and given not in (None, own):
            raise BadInput(
                f"The runtime {serving.runtime.name} speaks {serving.protocol}, not {given}. Remove protocol."
            )
        self._check_payloads(contract_for(own))
        return contract_for(own)()

    def _check_payloads(self, contract: type[Contract]) -> None:
        contract.check_payload(self._suite.payload, "The suite's payload")
        for case in self._cases:
            for step in case.steps:
                if not isinstance(step.prompt, str):
                    contract.check_payload(step.prompt, f"Scenario {case.id}")
