"""Whether each runtime is serving, and would let each of the gate's callers in."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache

from gate.clients.http import Caller, Response
from gate.config.runtime import Runtime
from gate.doctor.diagnosis import Diagnoses, Diagnosis, DiagnosisState, failed, guarded
from gate.doctor.needs import Needs
from gate.model.errors import CallFailed, GateError
from gate.model.values import Document, decoded
from gate.suite.identities import DEFAULT, Identity
from gate.targets import callers
from gate.targets.authorizer import mismatches, takes_no_tokens, takes_only_tokens
from gate.targets.contracts.choice import ContractChoice
from gate.targets.invocation import SESSION_HEADER, Address
from gate.targets.readiness import authorizer_of, describe, wait_until_serving
from gate.targets.tokens import Bearer, claims_of
from gate.traces.ids import Ids

TIMEOUT = 10


class Access:
    """The checks of the runtimes, and of each caller's token."""

    def __init__(self, needs: Needs) -> None:
        self._needs, self._clients = needs, needs.clients
        self._authorizers: dict[Runtime, Document] = {}  # empty for one that takes SigV4
        self._issuer = cache(self._read_issuer)

    def runtimes(self) -> Diagnoses:
        for runtime in self._needs.runtimes:
            yield from guarded(runtime.name, self._runtime(runtime))

    def _runtime(self, runtime: Runtime) -> Diagnoses:
        clients, is_agent = self._clients, runtime == self._needs.agent
        with suppress(GateError):  # apart from readiness, so that tokens are checked during a deployment too
            authorizer = authorizer_of(describe(clients.aws, runtime))
            self._authorizers[runtime], self._needs.learnt.takes_tokens[runtime.arn] = authorizer, bool(authorizer)
        serving = wait_until_serving(clients, runtime, 0, self._needs.settings.runtime_version if is_agent else None)
        takes = "tokens" if serving.authorizer else "SigV4"
        if is_agent:
            dataset = self._needs.dataset
            choice = ContractChoice(self._needs.settings, runtime, dataset.suite, dataset.cases)
            takes += f" over {choice.settle(clients.aws, serving).title}"
        else:
            serving.require_protocol("MCP")
        yield Diagnosis(
            DiagnosisState.OK, runtime.name, f"{runtime.qualifier} serves version {serving.version}, and takes {takes}"
        )

    def tokens(self, can_write: Callable[[str], bool]) -> Diagnoses:
        if self._needs.is_live:
            yield from guarded(DEFAULT, self._machine())
        for name, identity in self._needs.identities.items():
            yield from guarded(name, self._named(name, identity, can_write))

    def _machine(self) -> Diagnoses:
        needs, bearer = self._needs, callers.machine(self._needs.settings, self._clients)
        if needs.agent and self._authorizers.get(needs.agent) == {} and (bearer or needs.identities):
            yield failed(needs.agent.name, takes_no_tokens(needs.agent.name))
        if bearer:
            yield from self._token(DEFAULT, bearer)
        elif any((case.identity or DEFAULT) == DEFAULT for case in needs.dataset.cases):
            for runtime in filter(self._authorizers.get, self._authorizers):
                yield failed(runtime.name, takes_only_tokens(runtime.name))

    def _named(self, name: str, identity: Identity, can_write: Callable[[str], bool]) -> Diagnoses:
        secret = self._needs.refresh_secret(identity)
        if identity.grant == "refresh_token" and not (secret and can_write(secret)):
            why = "Signing in may void its refresh token, and it is not certain that the new one could be saved."
            yield Diagnosis(DiagnosisState.UNKNOWN, name, why)
        else:
            yield from self._token(name, callers.named(name, identity, self._clients))

    def _token(self, name: str, bearer: Bearer) -> Diagnoses:
        claims = claims_of(bearer.token())
        yield Diagnosis(DiagnosisState.OK, name, "has a token")
        cases = [case for case in self._needs.dataset.cases if (case.identity or DEFAULT) == name]
        unwelcome = bool(cases) and all(any(check.verb == "rejected" for check in case.every_check) for case in cases)
        for runtime in self._needs.runtimes:
            subject, authorizer = f"{name} at {runtime.name}", self._authorizers.get(runtime)
            if authorizer is None:
                yield Diagnosis(DiagnosisState.UNKNOWN, subject, "The runtime's authorizer could not be read.")
            elif unwelcome:
                yield Diagnosis(DiagnosisState.NOTE, subject, "not compared, since the suite expects it to be rejected")
            elif authorizer:
                yield from self._against(subject, claims, authorizer, self._knock(runtime, bearer))

    def _against(self, subject: str, claims: Document, authorizer: Document, answer: Response | None) -> Diagnoses:
        issuer = self._issuer(authorizer["discoveryUrl"])
        if found := mismatches(claims, authorizer, issuer):
            yield from (Diagnosis(DiagnosisState.PROBLEM, subject, mismatch) for mismatch in found)
        elif answer and answer.status in (401, 403):
            yield Diagnosis(
                DiagnosisState.PROBLEM, subject, f"The runtime refuses it, though no claim is wrong: {answer.message}"
            )
        elif not issuer:
            why = f"Its other claims fit, but {authorizer['discoveryUrl']} names no issuer to compare."
            yield Diagnosis(DiagnosisState.UNKNOWN, subject, why)
        else:
            yield Diagnosis(DiagnosisState.OK, subject, "its claims fit the authorizer")

    def _knock(self, runtime: Runtime, bearer: Bearer) -> Response | None:
        """Try a token by stopping a session that never began. That passes the authorizer, and no agent runs."""
        url = str(Address.of(runtime, self._clients).stop_url)
        with suppress(CallFailed):
            return self._clients.http.send(url, {}, bearer, {SESSION_HEADER: Ids().session()}, TIMEOUT)
        return None

    def _read_issuer(self, url: str) -> str | None:
        with suppress(CallFailed):
            document = decoded(self._clients.http.send(url, None, Caller(), {}, TIMEOUT, "GET").text)
            if isinstance(document, dict) and isinstance(document.get("issuer"), str):
                return str(document["issuer"])
        return None
