"""Everything that a run depends on, checked without a prompt or a judgement."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace

from gate.clients.aws import CONTROL
from gate.config.discovery import find_agent
from gate.conversation.deployment import Deployment
from gate.conversation.stored import StoredSessions
from gate.doctor.access import Access
from gate.doctor.diagnosis import Diagnoses, Diagnosis, State, guarded
from gate.doctor.estimate import Size, estimate, size_of
from gate.doctor.judges import Judges
from gate.doctor.needs import Needs, of_secret
from gate.doctor.permissions import ANY_ACCOUNT, Account, Feature, Permission
from gate.doctor.probes import Prober
from gate.doctor.spans import log_groups, transaction_search
from gate.engine.context import Context
from gate.engine.preparation import load_dataset, resolved
from gate.engine.traffic.batch import Batch
from gate.model.errors import BadInput, Transient
from gate.suite.cases import Case, Dataset
from gate.suite.load import typed_prompts
from gate.suite.model import Suite
from gate.suite.observation import PlannedTrial
from gate.suite.select import chosen, in_shard
from gate.targets import callers

_NO_DATASET = Dataset(Suite())


class Doctor:
    def __init__(self, context: Context, role: str | None = None) -> None:
        """`role` is one whose permissions are checked in place of the caller's."""
        self._needs, self._role = Needs(context, _NO_DATASET), role
        self._sizes: list[Size] | None = None
        self._cases: list[Case] = []
        self._judges = Judges(self._needs)
        self._caller: str | None = None
        self._account: Account | None = None
        self._needs_aws = self._has_suite = self._has_secret = self._reaches_aws = True
        self.permissions: list[Permission] | None = None  # set once all that the run needs is known

    @property
    def _context(self) -> Context:
        return self._needs.context

    def findings(self) -> Iterator[tuple[str, Diagnosis]]:
        """Each under its heading. Later checks use what earlier ones have learnt."""
        yield from _under("Inputs", guarded("suite", self._suite()), guarded("agent", self._locate()))
        yield from _under("Credentials", guarded("AWS", self._credentials()))
        if self._reaches_aws:
            yield from _under("Credentials", guarded("secret-id", self._secret()))
            access = Access(needs := self._needs)
            yield from _under("Agent", guarded("inputs", self._fits_together()), access.runtimes())
            yield from _under("Tokens", access.tokens(self._can_write) if self._has_secret else iter(()))
            yield from _under("Spans", guarded("Transaction Search", transaction_search(needs)), log_groups(needs))
            yield from _under("Judges", self._judges.findings())
            yield from _under("Permissions", guarded("permissions", self._permissions()))
        yield from _under("Cost", guarded("estimate", self._cost()))

    def _suite(self) -> Diagnoses:
        needs, settings = self._needs, self._needs.settings
        if settings.online:
            return
        self._has_suite = False
        if not (settings.traces or settings.traffic):
            needs.dataset = typed_prompts("Stands in for a suite that cannot be read, and is never sent.")
        dataset = needs.dataset = load_dataset(self._context)
        self._has_suite = True
        if any(pattern.startswith("archive:") for pattern in settings.traces):
            yield Diagnosis(State.UNKNOWN, "traces", "An archived run is not opened here.")
        elif settings.traces:
            with closing(StoredSessions(self._context, dataset)) as stored:
                needs.dataset = stored.dataset
                stored.plan(self._choose())
                self._sizes = [_stored_size(stored, job) for job in stored.jobs if job.stored]
            yield Diagnosis(State.OK, "traces", f"{len(self._sizes):,} stored sessions")
        elif not settings.traffic:
            self._sizes = [size_of(case) for case in self._choose() if case.steps] * settings.repeats
            yield Diagnosis(State.OK, "suite", f"{len(self._cases):,} scenarios")

    def _choose(self) -> list[Case]:
        settings = self._needs.settings
        self._cases = [
            case for case in chosen(self._needs.dataset.cases, settings.only) if in_shard(case, settings.shard)
        ]
        return self._cases

    def _locate(self) -> Diagnoses:
        """As a run does, but for the secret: the other checks go on if that cannot be read."""
        needs = self._needs
        needs.context = resolved(self._context, _NO_DATASET)
        if needs.is_live and not (needs.settings.runtime_arn or needs.settings.agent_url):
            needs.context = self._context.with_settings(needs.settings.replace(runtime_arn=find_agent()))
        if needs.agent:
            yield Diagnosis(State.OK, "agent", needs.agent.arn)

    def _credentials(self) -> Diagnoses:
        aws, settings = self._context.aws, self._needs.settings
        gaps: list[BadInput] = []
        self._needs_aws = bool(settings.online or self._needs.permissions(ANY_ACCOUNT, gaps) or gaps)
        if not self._needs_aws:
            yield Diagnosis(State.NOTE, "AWS", "This run needs no credentials.")
            return
        if self._role or self._needs.agent:
            _, partition, _, _, account, *_ = (self._role or str(settings.runtime_arn)).split(":")
            self._account = Account(partition, settings.region or "", account)
        try:
            region = aws.region(CONTROL)
            self._account = self._account and replace(self._account, region=region)
            self._caller = aws.call("sts", "get_caller_identity")["Arn"]
        except (BadInput, Transient) as error:
            self._reaches_aws = False
            remedy = ". Check the network and AWS_ENDPOINT_URL." if isinstance(error, Transient) else ""
            yield Diagnosis(State.PROBLEM, "AWS", f"{error}{remedy}")
            yield Diagnosis(State.UNKNOWN, "everything in AWS", "It needs credentials, a region and a connection.")
            return
        _, partition, _, _, account, *_ = str(self._caller).split(":")
        self._account = self._account or Account(partition, region, account)
        if others := {runtime.account for runtime in self._needs.runtimes} - {account}:
            yield Diagnosis(
                State.PROBLEM, "AWS", f"{self._caller} is not in the runtime's account. Use a role in {others.pop()}."
            )
        else:
            yield Diagnosis(State.OK, "AWS", f"{self._caller} in {region}")

    def _secret(self) -> Diagnoses:
        if self._needs.is_live and (name := self._needs.settings.secret_id):
            self._has_secret = False
            self._needs.context = self._context.with_settings(callers.with_secret(self._context))
            self._has_secret = True
            yield Diagnosis(State.OK, "secret-id", name)

    def _fits_together(self) -> Diagnoses:
        """Whatever a run refuses before its first request."""
        needs = self._needs
        if needs.settings.traffic:
            Batch(self._context, needs.dataset)
        elif needs.is_live and self._has_secret:
            Deployment(self._context, needs.dataset, list(needs.dataset.cases))
        for url in filter(None, (needs.settings.agent_url, *needs.settings.mcp_url)) if needs.is_live else ():
            yield Diagnosis(State.UNKNOWN, url.partition("?")[0], "Nothing is sent to a server outside AgentCore.")

    def _can_write(self, secret: str) -> bool:
        prober = Prober(self._context.aws, self._caller, is_caller=True)
        needed = list(of_secret(self._account, Feature.WRITE_BACK, secret)) if self._account else []
        return bool(needed) and all(prober.check(permission).state is State.OK for permission in needed)

    def _permissions(self) -> Diagnoses:
        if not self._account:
            if self._needs_aws:
                yield Diagnosis(State.UNKNOWN, "permissions", "The account is not known.")
            return
        gaps: list[BadInput] = []
        permissions = self._needs.permissions(self._account, gaps)
        yield from (Diagnosis(State.UNKNOWN, "some permissions", cause) for cause in dict.fromkeys(map(str, gaps)))
        runtimes = {runtime.arn for runtime in self._needs.runtimes}
        described = self._judges.evaluators is not None and runtimes <= self._needs.learnt.takes_tokens.keys()
        self.permissions = permissions if self._has_suite and self._has_secret and described and not gaps else None
        prober = Prober(self._context.aws, self._role or self._caller, is_caller=not self._role)
        with ThreadPoolExecutor(4) as pool:
            yield from pool.map(prober.check, permissions)

    def _cost(self) -> Diagnoses:
        settings, evaluators = self._needs.settings, self._judges.evaluators
        if settings.online:
            yield Diagnosis(State.NOTE, "run", "It reads results that exist, and calls no judge.")
        elif settings.traffic and evaluators is not None:
            yield Diagnosis(State.NOTE, "traffic", "The number of sessions is not known, so this is for a thousand.")
            yield from estimate([Size(1, 1)] * 1000, evaluators, settings, 0)
        elif self._sizes is None or evaluators is None:
            yield Diagnosis(State.UNKNOWN, "estimate", "It needs the suite and the evaluators.")
        else:
            asked = sum(len(self._needs.rubrics[name].assertions) for case in self._cases for name in case.rubrics)
            yield from estimate(self._sizes, evaluators, settings, asked * settings.repeats)


def _under(heading: str, *checks: Diagnoses) -> Iterator[tuple[str, Diagnosis]]:
    return ((heading, finding) for check in checks for finding in check)


def _stored_size(stored: StoredSessions, job: PlannedTrial) -> Size:
    with stored.observe(job) as seen:
        return Size(len(seen.turns), sum(len(turn.tool_calls) for turn in seen.turns))
