"""The live mode: the agent is asked, and its spans are fetched."""

from collections.abc import Mapping
from contextlib import closing
from typing import Literal

from gate.archive import contents
from gate.archive.history import gate_key
from gate.clients.bundle import Clients
from gate.clients.pacing import ConcurrencyLimit
from gate.config.runtime import Runtime
from gate.conversation.live import LiveConversations
from gate.engine.measurement import Parts
from gate.engine.plan import Plan
from gate.engine.suite_run import SuiteRun
from gate.engine.trials import Trials
from gate.model.errors import BadInput
from gate.model.redaction import Redactor
from gate.model.results import Findings, unmeasured
from gate.model.values import Json
from gate.report.folder import OutputFolder
from gate.sources.protocol import SpanSource
from gate.sources.saved import serialised
from gate.suite.cases import Case
from gate.targets.deployment import Deployment
from gate.traces.ids import Ids
from gate.traces.session import Session

TRIALS_AT_ONCE = 1000  # most of them only wait for CloudWatch


class LiveRun(SuiteRun):
    """A run that holds each conversation with the agent."""

    def __init__(
        self,
        plan: Plan,
        clients: Clients,
        redactor: Redactor,
        folder: OutputFolder,
        parts: Parts,
        earlier_answers: Mapping[str, Json] = {},
    ) -> None:
        super().__init__(plan, plan.dataset, clients, redactor, folder, parts, earlier_answers)
        settings, ids = plan.settings, Ids()
        self.gate, self._clients = gate_key(plan.dataset.path, None), clients
        limit = ConcurrencyLimit(clients.cancellation, settings.concurrency)
        self._target = parts.target or Deployment(settings, plan.dataset, self.selected, clients, limit.struggled)
        talks = any(case.steps for case in self.selected)
        self._spans = parts.span_source or (self._span_source(ids) if talks else None)
        self._conversations = LiveConversations(
            plan.dataset.suite,
            self.selected,
            settings.repeats,
            target=self._target,
            spans=self._spans,
            user=parts.user,
            ids=ids,
            limit=limit,
            budget=self.scorer.budget,
            cancellation=clients.cancellation,
            save=self._save,
        )

    def _span_source(self, ids: Ids) -> SpanSource | None:
        settings = self.plan.settings
        if not isinstance(self._target, Deployment):
            return None
        if settings.tap_key:
            from gate.sources.tap import Tap

            key = settings.tap_key.get_secret_value()
            return Tap(self._target, key, ids, self._clients.cancellation, settings.trace_timeout)
        if settings.agent_url or not settings.runtime_arn:
            raise BadInput("agent-url needs tap-key, since only the tap can hand over spans from outside AgentCore.")
        from gate.sources.cloudwatch import CloudWatch

        return CloudWatch(
            self._clients, Runtime.at(settings.runtime_arn, settings.qualifier), ids, settings.trace_timeout
        )

    def measure(self) -> Findings:
        trials = Trials(self.selected, self._conversations, self.scorer, self._clients)
        with closing(self._target):
            trials.run(TRIALS_AT_ONCE, [self._target.open, *([self._spans.open] if self._spans else [])])
            if not trials.errors:
                trials.errors += [unmeasured("version", change) for change in self._target.changes()]
        return self._findings(trials, source=self._source, agent=self._target.name, agent_version=self._target.version)

    @property
    def _source(self) -> Literal["artifacts", "tap", "cloudwatch"]:
        if not self.plan.sends_requests:
            return "artifacts"
        return "tap" if self.plan.settings.tap_key else "cloudwatch"

    def _save(self, session: Session, case: Case, is_scored: bool) -> None:
        self._folder.save_trace(session.id, serialised(session, case, self._redactor), is_scored=is_scored)

    def archive_files(self, findings: Findings) -> Mapping[str, bytes]:
        return self._archive_files(findings, contents.saved_traces(findings, [self._folder.path]))
