"""The live mode: the agent is asked, and its spans are fetched."""

from collections.abc import Callable, Mapping
from contextlib import ExitStack, closing
from typing import Literal

from gate.archive import contents
from gate.archive.places import gate_key
from gate.checks.budgets import MaxSeconds
from gate.clients.bundle import Clients
from gate.config.runtime import Runtime
from gate.conversation.concurrency import CEILING, START, ConcurrencyLimit
from gate.conversation.live import LiveConversations
from gate.conversation.stubs import require_time_for_delays
from gate.conversation.users import Users
from gate.engine.early import EarlyStop, failed_last_time, likeliest_failures_first
from gate.engine.measurement import Parts
from gate.engine.plan import Plan
from gate.engine.suite_run import SuiteRun
from gate.engine.trials import Trials
from gate.model.errors import BadInput, listing
from gate.model.redaction import Redactor
from gate.model.results import Findings, Judgement, Trial, unmeasured
from gate.model.values import Json
from gate.report.folder import OutputFolder
from gate.sources.protocol import SpanSource
from gate.sources.saved import serialised
from gate.suite.cases import Case
from gate.suite.observation import Observation, PlannedTrial
from gate.targets.deployment import Deployment
from gate.targets.process import AgentProcess
from gate.traces.ids import Ids
from gate.traces.session import Session

TRIALS_AT_ONCE = 1000  # most of them only wait for CloudWatch
TOOLS_NOT_COVERED = "Tools are not covered: this run read no spans, so it checked the replies alone."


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
        require_time_for_delays(self.selected, settings.turn_timeout)
        self.gate, self._clients = gate_key(plan.dataset.path, None), clients
        self._users = Users(settings, self.selected, clients, self.scorer.budget, parts.user)
        limit = ConcurrencyLimit(clients.cancellation, self._concurrency)
        self._target = parts.target or Deployment(settings, plan.dataset, self.selected, clients, limit.struggled)
        talks = any(case.steps for case in self.selected)
        self._spans = parts.span_source or (self._span_source(ids) if talks else None)
        if talks and not self._spans:
            self._refuse_what_needs_spans(has_own_judge=bool(parts.judge))
        self._process = self._agent_process() if talks and not parts.target else None
        self._on_early_failure = parts.on_early_failure
        self._announced: set[tuple[str, str]] = set()  # scenarios, each with a check that it failed
        self._conversations = LiveConversations(
            plan.dataset.suite,
            self.selected,
            settings.repeats,
            target=self._target,
            spans=self._spans,
            user=self._users.new,
            ids=ids,
            limit=limit,
            budget=self.scorer.budget,
            cancellation=clients.cancellation,
            save=self._save,
            on_replies=self._on_replies if self._looks_at_replies_first else None,
        )
        self._trials = Trials(self.selected, self._conversations, self.scorer, clients, self._on_scored)
        self._early_stop: EarlyStop | None = None
        if self.scorer.waits_on_services:
            self._conversations.planned = _with_a_quick_start(self._conversations.planned)
        if settings.stop_early:
            self._early_stop = EarlyStop(self._conversations, self._findings_so_far)
            failed = failed_last_time(folder.path)
            self._conversations.planned = likeliest_failures_first(self._conversations.planned, failed)

    def _span_source(self, ids: Ids) -> SpanSource | None:
        settings = self.plan.settings
        if not (self.plan.reads_spans and isinstance(self._target, Deployment)):
            return None
        if settings.tap_key:
            from gate.sources.tap import TapClient

            key = settings.tap_key.get_secret_value()
            return TapClient(self._target, key, ids, self._clients.cancellation, settings.trace_timeout)
        from gate.sources.cloudwatch import CloudWatch

        return CloudWatch(
            self._clients,
            Runtime.at(str(settings.runtime_arn), settings.qualifier),
            ids,
            settings.trace_timeout,
            wake=self._target.wake,
        )

    def _refuse_what_needs_spans(self, *, has_own_judge: bool) -> None:
        settings, cases = self.plan.settings, self.selected
        needs = [check.verb for case in cases if not case.direct for check in case.every_check if check.needs_trace]
        needs += ["expected_trajectory" for case in cases if case.scenario.expected_trajectory is not None]
        if not has_own_judge and self.scorer.evaluator_ids:
            needs.append("the evaluators" if settings.evaluators else "the default evaluators")
        if needs:
            why = "traces is none" if settings.spans_off else "there is no tap-key for this agent"
            raise BadInput(
                f"No spans are read, since {why}, but they are needed by {listing(dict.fromkeys(needs))}. "
                "Add the tap to the agent (agentcore-eval tap); or set traces to none and keep to checks on the reply."
            )

    def _agent_process(self) -> AgentProcess | None:
        settings = self.plan.settings
        if not (settings.agent_command and settings.tap_key):
            return None
        key = self._clients.secrets.add(settings.tap_key.get_secret_value())
        variables = {"AGENTCORE_EVAL_TAP_KEY": key} if self._spans else {}
        return AgentProcess(
            settings.agent_command,
            self.plan.config.folder,
            str(settings.agent_url),
            variables,
            self._clients.cancellation,
        )

    def measure(self) -> Findings:
        trials = self._trials
        with ExitStack() as stack:
            if self._process:
                stack.callback(self._process.stop)
                self._process.start()
            stack.enter_context(closing(self._target))
            trials.run(self._threads, self._preparations(), self._early_stop)
            if not trials.errors:
                trials.errors += [unmeasured("version", change) for change in self._target.changes()]
        found = self._findings(trials, source=self._source, agent=self._target.name, agent_version=self._target.version)
        return found.replace(notes=(TOOLS_NOT_COVERED, *found.notes)) if self._source == "replies" else found

    @property
    def _threads(self) -> int:
        """The number of threads: one for each trial under way, including those that wait for spans or a judge."""
        waits = self.scorer.waits_on_services or (self._spans and self._spans.outlives_sessions)
        return TRIALS_AT_ONCE if waits else (self._concurrency or CEILING) * (2 if self._spans else 1)

    @property
    def _concurrency(self) -> int | None:
        """The most conversations at once, if that is fixed. A time budget must not be missed for our own added load."""
        is_timed = any(isinstance(check, MaxSeconds) for case in self.selected for check in case.every_check)
        return self.plan.settings.concurrency or (START if is_timed else None)

    @property
    def _looks_at_replies_first(self) -> bool:
        """Whether anyone wants to know of a failing reply while its trial still waits for spans or a judge."""
        is_wanted = self._on_early_failure or self.plan.settings.stop_early
        return bool(is_wanted and (self._spans or self.scorer.waits_on_services))

    def _preparations(self) -> list[Callable[[], None]]:
        steps = [self._users.open, self._target.open, *([self._spans.open] if self._spans else [])]
        if not (process := self._process):
            return steps

        def once_listening() -> None:
            process.wait_until_listening(self.plan.settings.ready_timeout, self._clients.console.warn)
            self._clients.concurrently(steps)

        return [once_listening]

    @property
    def _source(self) -> Literal["artifacts", "replies", "tap", "cloudwatch"]:
        if not self.plan.sends_requests:
            return "artifacts"
        if not self._spans and not (self.plan.reads_spans and isinstance(self._target, Deployment)):
            return "replies"
        return "tap" if self.plan.settings.tap_key else "cloudwatch"

    def _findings_so_far(self) -> Findings:
        return self._trials.findings_so_far(self._describe_run(source=self._source))

    def _on_replies(self, planned: PlannedTrial, seen: Observation) -> None:
        failed = self.scorer.failed_on_replies(planned, seen)
        self._announce(planned, failed)
        if failed and self._early_stop:
            self._early_stop.expect_failure()

    def _on_scored(self, planned: PlannedTrial, trial: Trial) -> None:
        self._announce(planned, self.scorer.failed_hard_gates(trial))
        if self._early_stop:
            self._early_stop.update(trial)

    def _announce(self, planned: PlannedTrial, failed: list[Judgement]) -> None:
        news = [j.evaluator for j in failed if (planned.case.id, j.evaluator) not in self._announced]
        if news and self._on_early_failure:
            self._announced.update((planned.case.id, name) for name in news)
            self._on_early_failure(planned.case.id, news)

    def _save(self, session: Session, case: Case, is_scored: bool) -> None:
        content = serialised(session, case, self._redactor, self.plan.settings.repeats)
        self._folder.save_trace(session.id, content, is_scored=is_scored)

    def archive_files(self, findings: Findings) -> Mapping[str, bytes]:
        return self._archive_files(findings, contents.saved_traces(findings, [self._folder.path]))


def _with_a_quick_start(longest_first: list[PlannedTrial]) -> list[PlannedTrial]:
    """A long suite with its shortest trials in front, since a judge's quota is lost while it has nothing to score."""
    if len(longest_first) < 2 * CEILING:
        return longest_first
    return longest_first[-CEILING:] + longest_first[:-CEILING]
