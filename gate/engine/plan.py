"""The plan of a run: the settings, the project's files and the suite, resolved once."""

import secrets
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from enum import Enum, auto
from typing import Self

from pydantic import SecretStr

from gate.archive.contents import SUITE, with_rubrics
from gate.clients.bundle import Clients
from gate.config import discovery
from gate.config.file import Configured
from gate.config.git import checkout_for
from gate.config.managed_dataset import ManagedDataset
from gate.config.overrides import Overrides
from gate.config.runtime import local_url
from gate.config.settings import Settings
from gate.engine.suite_files import load_suite_files
from gate.judges import catalogue
from gate.judges.local import replaces_default_evaluators
from gate.model.errors import BadInput, listing
from gate.model.results import Checkout, Run
from gate.model.values import Json
from gate.suite.cases import Dataset
from gate.suite.load import suite_in, typed_prompts
from gate.suite.model import Suite


class Mode(Enum):
    """Where a run's conversations come from."""

    LIVE = auto()  # the agent is asked
    STORED = auto()  # trace files
    RESCORE = auto()  # an archived run
    MERGE = auto()  # the reports of shards
    BATCH = auto()  # past traffic, which AgentCore scores now
    ONLINE = auto()  # past traffic, which AgentCore has scored

    @classmethod
    def of(cls, settings: Settings) -> "Mode":
        if settings.merge:
            return cls.MERGE
        if settings.online:
            return cls.ONLINE
        if settings.traffic:
            return cls.BATCH
        if any(pattern.startswith("archive:") for pattern in settings.traces):
            return cls.RESCORE
        return cls.STORED if settings.traces else cls.LIVE


@dataclass(frozen=True)
class Plan:
    """What a run is to do. `run`, `doctor`, `init` and the library all work from one."""

    mode: Mode
    settings: Settings
    dataset: Dataset
    outputs: Mapping[str, str] = field(default_factory=dict)  # from the cdk-outputs file
    config: Configured = field(default_factory=lambda: Configured({}, {}))
    checkout: Checkout = field(default_factory=Checkout)
    started: datetime = field(default_factory=lambda: datetime.now(UTC))
    overrides: Overrides = field(default_factory=Overrides)
    downloaded: Mapping[str, bytes] = field(default_factory=dict)  # a managed dataset, as the archive keeps it

    @property
    def managed_dataset(self) -> ManagedDataset | None:
        """The managed dataset that is the suite. Until `with_managed_dataset`, the plan has none of its cases."""
        return _managed_dataset(self.settings)

    @property
    def notes(self) -> tuple[str, ...]:
        """What the report must say of where the suite and the agent's configuration came from."""
        return (*self.overrides.notes, *([self.managed_dataset.note] if self.managed_dataset else []))

    @property
    def sends_requests(self) -> bool:
        """Whether an agent or MCP server is asked anything. A suite of artifacts alone asks nothing."""
        return self.mode is Mode.LIVE and any(case.converses or case.direct for case in self.dataset.cases)

    @property
    def reads_spans(self) -> bool:
        """Whether a live run fetches spans. Outside AgentCore, only the tap can hand them over."""
        settings = self.settings
        return not settings.spans_off and bool(settings.tap_key or not settings.agent_url)

    def with_managed_dataset(self, clients: Clients) -> Self:
        """The plan with the scenarios of the managed dataset that it names, which are read from AgentCore."""
        if not (managed := self.managed_dataset) or self.downloaded:
            return self
        from gate.clients.datasets import download

        content, name = download(clients.aws, managed), managed.path.name
        dataset = with_rubrics(suite_in(content, name, managed.path, self.settings.ignore_keys))
        return replace(self, dataset=dataset, downloaded={SUITE + name: content})

    def with_secret(self, clients: Clients) -> Self:
        """The plan with the inputs that `secret-id` holds, which are read from Secrets Manager."""
        if not (self.sends_requests and self.settings.secret_id):
            return self
        from gate.targets.callers import with_secret

        return replace(self, settings=with_secret(self.settings, clients))

    def describe_run(self, **particulars: Json) -> Run:
        """The report's account of this run, up to now."""
        settings = self.settings
        return Run(
            started=self.started,
            seconds=round((datetime.now(UTC) - self.started).total_seconds(), 2),
            commit=self.checkout.commit,
            branch=self.checkout.branch,
            shard=settings.shard,
            only=", ".join(settings.only) or None,
            threshold=settings.threshold,
            gate_on=settings.gate_on,
            run_id=self.checkout.run_id,
            attempt=self.checkout.attempt,
            evaluators=settings.evaluators,
            config=self.config.fingerprints,
            overrides=self.overrides.summary,
            **particulars,
        )


def make_plan(settings: Settings, checkout: Checkout | None = None, dataset: Dataset | None = None) -> Plan:
    """Read the suite, and fill the unset inputs from the project's files. No request is made."""
    started, mode = datetime.now(UTC), Mode.of(settings)
    settings, outputs = discovery.with_outputs(settings)
    settings = discovery.with_project_names(settings, catalogue.KNOWN)
    dataset = dataset or load_dataset(settings)
    if settings.agent_command:
        key = settings.tap_key or SecretStr(secrets.token_hex(16))
        settings = settings.replace(agent_url=settings.agent_url or local_url(settings.protocol), tap_key=key)
    converses = _managed_dataset(settings) or any(case.converses for case in dataset.cases)
    talks = mode is Mode.LIVE and not settings.agent_url and converses
    if (talks or mode is Mode.BATCH) and not settings.runtime_arn:
        settings = settings.replace(runtime_arn=discovery.find_agent())
    overrides = Overrides.of(settings) if mode is Mode.LIVE else Overrides()
    checkout = checkout or checkout_for(settings)
    if mode in (Mode.LIVE, Mode.STORED) and replaces_default_evaluators(settings, is_in_workflow=not checkout.is_local):
        settings = settings.replace(evaluators=("none",))
    return Plan(mode, settings, dataset, outputs, checkout=checkout, started=started, overrides=overrides)


def load_dataset(settings: Settings) -> Dataset:
    """The suite that the settings name, with its rubrics' checks. Only a live run must have one."""
    if managed := _managed_dataset(settings):
        return Dataset(Suite(), path=managed.path)  # `Plan.with_managed_dataset` fills it
    dataset = Dataset(Suite())
    if settings.dataset:
        dataset = load_suite_files(settings.dataset, settings.ignore_keys)
    elif settings.prompts:
        dataset = typed_prompts(settings.prompts)
    if not dataset.cases and Mode.of(settings) is Mode.LIVE:
        given = f"{listing(settings.dataset)} holds no scenario" if settings.dataset else "There is nothing to ask"
        raise BadInput(f"{given}. Give dataset, a suite file with at least one prompt; or prompts, one per line.")
    return with_rubrics(dataset)


def _managed_dataset(settings: Settings) -> ManagedDataset | None:
    managed = next(filter(None, map(ManagedDataset.named_by, settings.dataset)), None)
    if managed and len(settings.dataset) > 1:
        raise BadInput("dataset: a managed dataset cannot be joined with others. Name it alone.")
    return managed
