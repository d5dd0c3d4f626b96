"""What every step of one run shares."""

import threading
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import cached_property
from typing import TYPE_CHECKING, Protocol, Self

from gate.clients.aws import Aws
from gate.clients.pacing import Cancellation
from gate.config.settings import Settings
from gate.model.redaction import Secrets
from gate.model.results import Run
from gate.model.turns import Usage
from gate.model.values import Json

if TYPE_CHECKING:
    import requests


class Console(Protocol):
    """The runner's log or a terminal. Nothing that is passed here holds conversation text."""

    def info(self, message: str) -> None: ...

    def warn(self, message: str) -> None: ...

    def progress(self, done: int, total: int) -> None: ...


class Budget:
    """Tokens that agent and judges have used, against the user's limit."""

    def __init__(self, most: int | None) -> None:
        self.most = most
        self.spent = 0
        self.refused = False
        self._lock = threading.Lock()

    def spend(self, usage: Usage | None) -> None:
        with self._lock:
            self.spent += usage.total if usage else 0

    def allows_more(self) -> bool:
        self.refused |= self.most is not None and self.spent >= self.most
        return not self.refused

    @property
    def complaint(self) -> str:
        return f"The budget of {self.most:,} tokens ran out. Raise token-budget, or run fewer scenarios."


@dataclass
class Answers:
    """Judges' raw answers, by a fingerprint of all that the judge was given."""

    earlier: dict[str, Json] = field(default_factory=dict)  # filled only for a rescore, so repeats stay independent
    given: dict[str, Json] = field(default_factory=dict)  # this run's, for the archive


@dataclass(frozen=True)
class Checkout:
    """The code under test, as far as the runner or git tells."""

    commit: str | None = None
    branch: str | None = None
    base_branch: str | None = None


@dataclass
class Context:
    settings: Settings
    console: Console
    secrets: Secrets = field(default_factory=Secrets)
    cancellation: Cancellation = field(default_factory=Cancellation)
    checkout: Checkout = field(default_factory=Checkout)
    in_container: bool = False
    outputs: dict[str, str] = field(default_factory=dict)  # from the cdk-outputs file
    answers: Answers = field(default_factory=Answers)
    started: datetime = field(default_factory=lambda: datetime.now(UTC))

    def __post_init__(self) -> None:
        self.aws = Aws(self.settings.region, self.cancellation)
        self.budget = Budget(self.settings.token_budget)
        for secret in (self.settings.client_secret, self.settings.tap_key, self.settings.github_token):
            self.secrets.add(secret.get_secret_value() if secret else "")

    def with_settings(self, settings: Settings) -> Self:
        return replace(self, settings=settings)

    def run_so_far(self, **particulars: Json) -> Run:
        """What every kind of run says of itself."""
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
            **particulars,
        )

    @cached_property
    def http(self) -> "requests.Session":
        from gate.clients.http import new_session

        return new_session(self.settings.concurrency * 2)
