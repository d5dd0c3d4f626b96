"""The plan of a run: the settings, the project's files and the suite, resolved once."""

import secrets
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from enum import Enum, auto
from typing import Self

from pydantic import SecretStr

from gate.archive.contents import with_rubrics
from gate.clients.bundle import Clients
from gate.config import discovery
from gate.config.file import Configured
from gate.config.git import checkout_for
from gate.config.settings import Settings
from gate.engine.suite_files import suite_files
from gate.model.errors import BadInput, listing
from gate.model.results import Checkout, Run
from gate.model.values import Json
from gate.suite.cases import Dataset
from gate.suite.load import load_suites, typed_prompts
from gate.suite.model import Suite

LOCAL_AGENT = "http://127.0.0.1:8080"  # the port of AgentCore's HTTP contract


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

    @property
    def sends_requests(self) -> bool:
        """Whether an agent or MCP server is asked anything. A suite of artifacts alone asks nothing."""
        return self.mode is Mode.LIVE and any(case.converses or case.direct for case in self.dataset.cases)

    @property
    def reads_spans(self) -> bool:
        """Whether a live run fetches spans. Outside AgentCore, only the tap can hand them over."""
        settings = self.settings
        return not settings.spans_off and bool(settings.tap_key or not settings.agent_url)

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
            **particulars,
        )


def make_plan(settings: Settings, checkout: Checkout | None = None, dataset: Dataset | None = None) -> Plan:
    """Read the suite, and fill the unset inputs from the project's files. No request is made."""
    started, mode = datetime.now(UTC), Mode.of(settings)
    dataset = dataset or load_dataset(settings)
    settings, outputs = discovery.with_outputs(settings)
    if settings.agent_command:
        key = settings.tap_key or SecretStr(secrets.token_hex(16))
        settings = settings.replace(agent_url=settings.agent_url or LOCAL_AGENT, tap_key=key)
    talks = mode is Mode.LIVE and not settings.agent_url and any(case.converses for case in dataset.cases)
    if (talks or mode is Mode.BATCH) and not settings.runtime_arn:
        settings = settings.replace(runtime_arn=discovery.find_agent())
    return Plan(mode, settings, dataset, outputs, checkout=checkout or checkout_for(settings), started=started)


def load_dataset(settings: Settings) -> Dataset:
    """The suite that the settings name, with its rubrics' checks. Only a live run must have one."""
    dataset = Dataset(Suite())
    if settings.dataset:
        dataset = load_suites(suite_files(settings.dataset), settings.ignore_keys)
    elif settings.prompts:
        dataset = typed_prompts(settings.prompts)
    if not dataset.cases and Mode.of(settings) is Mode.LIVE:
        given = f"{listing(settings.dataset)} holds no scenario" if settings.dataset else "There is nothing to ask"
        raise BadInput(f"{given}. Give dataset, a suite file with at least one prompt; or prompts, one a line.")
    return with_rubrics(dataset)
