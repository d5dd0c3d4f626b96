"""Everything that a run depends on, checked without a prompt or a judgement."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace

from gate.clients.aws import CONTROL
from gate.clients.bundle import Clients
from gate.clients.files import check_writable
from gate.config.file import Configured
from gate.config.managed_dataset import DRAFT
from gate.config.settings import Settings
from gate.conversation.stored import StoredConversations
from gate.doctor.access import Access
from gate.doctor.diagnosis import Diagnoses, Diagnosis, DiagnosisState, guarded
from gate.doctor.estimate import Size, estimate, estimate_model, size_of
from gate.doctor.judges import Judges
from gate.doctor.needs import Needs, of_secret
from gate.doctor.permissions import ANY_ACCOUNT, Account, Feature, Permission
from gate.doctor.probes import Prober
from gate.doctor.spans import log_groups, transaction_search
from gate.engine.measurement import Parts
from gate.engine.plan import Mode, Plan, make_plan
from gate.engine.run import history_for, measurement_for
from gate.engine.stored import StoredRun
from gate.engine.suite_run import SuiteRun
from gate.model.errors import BadInput, Transient
from gate.model.redaction import Redactor
from gate.report.folder import OutputFolder
from gate.report.markdown import Markdown
from gate.suite.cases import Case
from gate.suite.load import typed_prompts
from gate.suite.observation import PlannedTrial

_STAND_IN = "Stands in for a suite that cannot be read, and is never sent."


class Doctor:
    """A check of everything that the run of some settings would need. A problem in one part hides no other."""

    def __init__(
        self,
        settings: Settings,
        connect: Callable[[Settings], Clients],
        role: str | None = None,
        config: Configured | None = None,
    ) -> None:
        """`role` is one whose permissions are checked in place of the caller's. `config` gave the settings."""
        self._config = config
        self._settings, self._connect, self._role = settings, connect, role
        self._sizes: list[Size] | None = None
        self._cases: list[Case] = []
        self._caller: str | None = None
        self._account: Account | None = None
        self._needs_aws = self._has_suite = self._has_secret = self._reaches_aws = True
        self.permissions: list[Permission] | None = None  # set once all that the run needs is known

    def findings(self) -> Iterator[tuple[str, Diagnosis]]:
        """Each diagnosis, under its heading."""
        plan, problems = self._plan()
        yield from _under("Inputs", iter(problems))
        if not plan:
            return
        with self._connect(plan.settings) as clients:
            self._needs = Needs(replace(plan, config=self._config or plan.config), clients)
            self._judges = Judges(self._needs)
            for heading, found in self._examine():
                yield heading, found._replace(text=clients.secrets.scrub(found.text))

    def _examine(self) -> Iterator[tuple[str, Diagnosis]]:
        """Run the checks in order, since later ones use what earlier ones have learnt."""
        needs = self._needs
        yield from _under("Credentials", guarded("AWS", self._credentials()))
        yield from _under("Inputs", guarded("dataset", self._managed_dataset()))
        if self._reaches_aws:
            yield from _under("Credentials", guarded("secret-id", self._secret()))
        yield from _under("Plan", guarded("inputs", self._rehearse()))
        if self._reaches_aws:
            access = Access(needs)
            yield from _under("Agent", access.runtimes())
            yield from _under("Tokens", access.tokens(self._can_write) if self._has_secret else iter(()))
            yield from _under("Spans", guarded("Transaction Search", transaction_search(needs)))
            yield from _under("Spans", guarded("log groups", log_groups(needs)))
            yield from _under("Judges", self._judges.findings())
            yield from _under("Permissions", guarded("permissions", self._permissions()))
        yield from _under("Cost", guarded("estimate", self._cost()))

    def _plan(self) -> tuple[Plan | None, list[Diagnosis]]:
        """The run's own plan, or one with a stand-in for the suite, so that the rest can still be checked."""
        try:
            return make_plan(self._settings), []
        except BadInput as error:
            problems = {str(error): "suite"}
        self._has_suite = False
        try:
            plan = make_plan(self._settings, dataset=typed_prompts(_STAND_IN))
        except BadInput as error:
            plan, problems[str(error)] = None, "agent"
        return plan, [Diagnosis(DiagnosisState.PROBLEM, subject, problem) for problem, subject in problems.items()]

    def _rehearse(self) -> Diagnoses:
        """Do all that a run does before its first request to the agent, but write nothing."""
        needs, settings, clients = self._needs, self._needs.settings, self._needs.clients
        if needs.agent:
            yield Diagnosis(DiagnosisState.OK, "agent", needs.agent.arn)
        yield from (Diagnosis(DiagnosisState.NOTE, "overrides", note) for note in needs.plan.overrides.notes)
        Markdown(own_template=settings.template).check_template()
        check_writable(settings.output_dir)
        if not (self._has_suite and self._has_secret):
            return
        folder = OutputFolder(settings.output_dir, clients.console.warn)
        with closing(measurement_for(needs.plan, clients, Redactor(clients.secrets), folder, Parts())) as measurement:
            if isinstance(measurement, SuiteRun):
                yield self._take_size(measurement)
            history_for(needs.plan, measurement, clients)
        for url in filter(None, (settings.agent_url, *settings.mcp_url)) if needs.is_live else ():
            yield Diagnosis(
                DiagnosisState.UNKNOWN, url.partition("?")[0], "Nothing is sent to a server outside AgentCore."
            )

    def _take_size(self, run: SuiteRun) -> Diagnosis:
        self._cases = run.selected
        if isinstance(run, StoredRun):
            self._needs.plan, stored = replace(run.plan, dataset=run.dataset), run.conversations
            self._sizes = [_stored_size(stored, planned) for planned in stored.planned if planned.stored]
            return Diagnosis(DiagnosisState.OK, "traces", f"{len(self._sizes):,} stored sessions")
        self._sizes = [size_of(case) for case in self._cases if case.steps] * run.plan.settings.repeats
        return Diagnosis(DiagnosisState.OK, "suite", f"{len(self._cases):,} scenarios")

    def _credentials(self) -> Diagnoses:
        aws, settings = self._needs.clients.aws, self._needs.settings
        gaps: list[BadInput] = []
        self._needs_aws = bool(
            self._needs.plan.mode is Mode.ONLINE or self._needs.permissions(ANY_ACCOUNT, gaps) or gaps
        )
        if not self._needs_aws:
            yield Diagnosis(DiagnosisState.NOTE, "AWS", "This run needs no credentials.")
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
            yield Diagnosis(DiagnosisState.PROBLEM, "AWS", f"{error}{remedy}")
            yield Diagnosis(
                DiagnosisState.UNKNOWN, "everything in AWS", "It needs credentials, a region and a connection."
            )
            return
        _, partition, _, _, account, *_ = str(self._caller).split(":")
        self._account = self._account or Account(partition, region, account)
        if others := {runtime.account for runtime in self._needs.runtimes} - {account}:
            yield Diagnosis(
                DiagnosisState.PROBLEM,
                "AWS",
                f"{self._caller} is not in the runtime's account. Use a role in {others.pop()}.",
            )
        else:
            yield Diagnosis(DiagnosisState.OK, "AWS", f"{self._caller} in {region}")

    def _managed_dataset(self) -> Diagnoses:
        needs, plan = self._needs, self._needs.plan
        if not (managed := plan.managed_dataset):
            return
        needs.plan, self._has_suite = replace(plan, dataset=typed_prompts(_STAND_IN)), False
        if self._reaches_aws:
            needs.plan, self._has_suite = plan.with_managed_dataset(needs.clients), True
            yield Diagnosis(
                DiagnosisState.NOTE if managed.version == DRAFT else DiagnosisState.OK, "dataset", managed.note
            )

    def _secret(self) -> Diagnoses:
        if self._needs.is_live and (name := self._needs.settings.secret_id):
            self._has_secret = False
            self._needs.plan = self._needs.plan.with_secret(self._needs.clients)
            self._has_secret = True
            yield Diagnosis(DiagnosisState.OK, "secret-id", name)

    def _can_write(self, secret: str) -> bool:
        prober = Prober(self._needs.clients.aws, self._caller, is_caller=True)
        needed = list(of_secret(self._account, Feature.WRITE_BACK, secret)) if self._account else []
        return bool(needed) and all(prober.check(permission).state is DiagnosisState.OK for permission in needed)

    def _permissions(self) -> Diagnoses:
        if not self._account:
            if self._needs_aws:
                yield Diagnosis(DiagnosisState.UNKNOWN, "permissions", "The account is not known.")
            return
        gaps: list[BadInput] = []
        permissions = self._needs.permissions(self._account, gaps)
        yield from (
            Diagnosis(DiagnosisState.UNKNOWN, "some permissions", cause) for cause in dict.fromkeys(map(str, gaps))
        )
        runtimes = {runtime.arn for runtime in self._needs.runtimes}
        described = self._judges.evaluators is not None and runtimes <= self._needs.learnt.takes_tokens.keys()
        self.permissions = permissions if self._has_suite and self._has_secret and described and not gaps else None
        prober = Prober(self._needs.clients.aws, self._role or self._caller, is_caller=not self._role)
        with ThreadPoolExecutor(4) as pool:
            yield from pool.map(prober.check, permissions)

    def _cost(self) -> Diagnoses:
        settings, evaluators = self._needs.settings, self._judges.evaluators
        if self._needs.plan.mode is Mode.ONLINE:
            yield Diagnosis(DiagnosisState.NOTE, "run", "It reads results that exist, and calls no judge.")
        elif self._needs.plan.mode is Mode.BATCH and evaluators is not None:
            yield Diagnosis(
                DiagnosisState.NOTE, "traffic", "The number of sessions is not known, so this is for a thousand."
            )
            yield from estimate([Size(1, 1)] * 1000, evaluators, settings, 0)
        elif self._sizes is None or evaluators is None:
            yield Diagnosis(DiagnosisState.UNKNOWN, "estimate", "It needs the suite and the evaluators.")
        else:
            asked = sum(len(self._needs.rubrics[name].assertions) for case in self._cases for name in case.rubrics)
            yield from estimate(self._sizes, evaluators, settings, asked * settings.repeats)
            yield from estimate_model(self._cases, settings)


def _under(heading: str, *checks: Diagnoses) -> Iterator[tuple[str, Diagnosis]]:
    return ((heading, finding) for check in checks for finding in check)


def _stored_size(stored: StoredConversations, planned: PlannedTrial) -> Size:
    with stored.observe(planned) as seen:
        return Size(len(seen.turns), sum(len(turn.tool_calls) for turn in seen.turns))
