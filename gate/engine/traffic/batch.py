"""Scoring sessions that have already happened with AgentCore's batch evaluation. No span reaches the runner."""

import time
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import UTC, datetime
from typing import TypeVar

from gate.archive import contents
from gate.archive.places import gate_key
from gate.checks.trajectory import IN_ORDER
from gate.clients.bundle import Clients
from gate.config.runtime import Runtime
from gate.engine.measurement import Measurement
from gate.engine.plan import Plan
from gate.engine.traffic.jobs import JobResult, Jobs
from gate.engine.traffic.records import ResultRecord, judgements_of
from gate.engine.traffic.request import (
    check_suite,
    ground_truth,
    read_traffic,
    refuse_what_traffic_cannot_do,
    session_named_by,
)
from gate.engine.traffic.window import LONGEST_WINDOW, SpanGroup, Window, service_name, span_groups
from gate.judges.agentcore import unread_ground_truth
from gate.judges.catalogue import assemble, builtin
from gate.judges.evaluator import Evaluator, Level
from gate.model.errors import BadInput, CallFailed, GateError, Unmeasurable
from gate.model.results import Findings, Judgement, Kind, Trial, unmeasured
from gate.model.values import Document
from gate.suite.cases import Case, case_of_session
from gate.suite.load import MOST_SCENARIOS
from gate.suite.select import chosen, in_shard
from gate.targets.readiness import hosting_runtime

SESSIONS_A_JOB = 500  # past this, the service scores only the newest
EVALUATORS_A_JOB = 10
JOBS_AT_ONCE = 5
LONGEST_SESSION = 86400  # a session in a window may have begun before it, and must be judged in full
SETTLING = 300  # seconds that a session's spans may take to arrive
T = TypeVar("T")


def _parts(items: Sequence[T], size: int) -> list[Sequence[T]]:
    return [items[start : start + size] for start in range(0, len(items), size)]


class Batch(Measurement):
    """A run that has AgentCore score past sessions in batch jobs."""

    def __init__(self, plan: Plan, clients: Clients) -> None:
        settings, dataset = plan.settings, plan.dataset
        self._plan, self._clients, self.dataset = plan, clients, dataset
        self.gate = gate_key(dataset.path, "batch")
        refuse_what_traffic_cannot_do(settings, "traffic")
        if not settings.runtime_arn:
            raise BadInput("traffic needs runtime-arn, the agent whose sessions are to be scored.")
        self._runtime = Runtime.at(settings.runtime_arn, settings.qualifier)
        self._window, self._ids = read_traffic(settings.traffic or "", dataset)
        check_suite(dataset)
        self._names_sessions = not self._window or bool(dataset.cases)
        self._notes: list[str] = []
        self._errors: list[Judgement] = []
        self._judged: dict[str, list[Judgement]] = defaultdict(list)  # by scenario

    def archive_files(self, findings: Findings) -> Mapping[str, bytes]:
        return contents.suite_files(self._plan.dataset, None) | dict(self._plan.downloaded)

    def measure(self) -> Findings:
        clients, settings = self._clients, self._plan.settings
        self._runtime = hosting_runtime(clients.aws, self._runtime)
        try:
            groups = span_groups(clients.aws, self._runtime)
            self._add_sessions(self._sessions_in(groups, self._window) if self._window else self._ids)
        except CallFailed as error:
            raise Unmeasurable(f"The sessions could not be listed: {error}") from None
        panel = assemble(settings.evaluators, settings.threshold, clients.aws)
        if not panel.criteria and all(case.scenario.expected_trajectory is None for case in self.dataset.cases):
            raise BadInput("Nothing would be measured: there is no evaluator. Name one.")
        wanted = chosen(self.dataset.cases, settings.only)
        cases = [case for case in wanted if in_shard(case, settings.shard)]
        matchers = [builtin(name, Level.SESSION, 1) for name in panel.trajectories or [IN_ORDER]]
        with_path = [case for case in cases if case.scenario.expected_trajectory is not None]
        requests = [
            (part, some)
            for its_cases, evaluators in ((cases, panel.managed), (with_path, matchers))
            for part in _parts(its_cases, SESSIONS_A_JOB)
            for some in _parts(evaluators, EVALUATORS_A_JOB)
        ]
        clients.console.info(f"Scoring {len(cases)} sessions in {len(requests)} batch jobs.")
        jobs = Jobs(clients, settings.trace_timeout)
        with ThreadPoolExecutor(JOBS_AT_ONCE, "batch") as pool:
            results = pool.map(lambda job: self._run(jobs, groups, *job), requests)
            for done, ((part, some), result) in enumerate(zip(requests, results, strict=True), 1):
                self._read(part, some, result)
                clients.console.progress(done, len(requests))
        if isinstance(clients.cancellation.cause, BadInput) and not jobs.any_started:
            raise clients.cancellation.cause
        run = self._plan.describe_run(
            source="batch",
            agent=service_name(self._runtime),
            dataset=str(self.dataset.path) if self.dataset.path else None,
            exam=self.dataset.fingerprint,
            left_out=len(self.dataset.cases) - len(wanted),
        )
        trials = (
            Trial(session_ids=(session_named_by(case),), judgements=tuple(self._judged[case.id])) for case in cases
        )
        return Findings(
            run=run,
            criteria=panel.criteria,
            scenarios=tuple(case.result((trial,)) for case, trial in zip(cases, trials, strict=True)),
            judgements=tuple(dict.fromkeys(self._errors)),
            notes=(*self._notes, *unread_ground_truth(cases, panel.managed)),
        )

    def _sessions_in(self, groups: list[SpanGroup], window: Window) -> list[str]:
        ended: dict[str, float] = {}
        for group in groups:
            for session, moment in group.sessions(service_name(self._runtime), window).items():
                ended[session] = max(moment, ended.get(session, 0))
        settled = sorted(session for session, moment in ended.items() if moment < time.time() - SETTLING)
        fresh = f" {len(ended) - len(settled)} more were active in the last five minutes, and are left out."
        found = f"{service_name(self._runtime)} had {len(settled)} sessions from {window}."
        self._notes.append(found + (fresh if len(ended) > len(settled) else ""))
        if not settled:
            raise Unmeasurable(f"{self._notes[0]} Widen the window, or check qualifier.")
        return settled

    def _add_sessions(self, ids: list[str]) -> None:
        """Make each session that no scenario names a scenario of its own, with no expectations."""
        dataset, named = self.dataset, {session_named_by(case) for case in self.dataset.cases}
        if len(others := [session for session in ids if session not in named]) + len(named) > MOST_SCENARIOS:
            raise BadInput(f"traffic: there are more than {MOST_SCENARIOS:,} sessions. Take a shorter window.")
        if clash := {case.id for case in dataset.cases}.intersection(others):
            raise BadInput(f"The scenario {clash.pop()} is named like a session. Give that name as its session_id.")
        added = (case_of_session(session, dataset.suite) for session in others)
        self.dataset = replace(dataset, cases=(*dataset.cases, *added))

    def _run(
        self, jobs: Jobs, groups: list[SpanGroup], cases: Sequence[Case], evaluators: Sequence[Evaluator]
    ) -> JobResult:
        source = {
            "serviceNames": [service_name(self._runtime)],
            "logGroupNames": [group.name for group in groups],
            "filterConfig": {"sessionIds": list(map(session_named_by, cases)), "timeRange": self._time_range()},
        }
        request: Document = {
            "evaluators": [{"evaluatorId": evaluator.id} for evaluator in evaluators],
            "dataSourceConfig": {"cloudWatchLogs": source},
        }
        if truths := [truth for case in cases if (truth := ground_truth(case))]:
            request["evaluationMetadata"] = {"sessionMetadata": truths}
        try:
            return jobs.run(request)
        except GateError as error:
            if not isinstance(error, CallFailed):
                self._clients.cancellation.cancel(error)
            self._errors.append(unmeasured("batch", error.cause))  # the detail may quote the ground truth
            return JobResult()

    def _time_range(self) -> Document:
        """Where in time the service is to look for the sessions. It does not document how far back it would."""
        now = time.time()
        starts = [self._window.start - LONGEST_SESSION] if self._window else []
        if self._names_sessions:
            starts.append(now - LONGEST_WINDOW)
        start = min(starts)
        return {"startTime": datetime.fromtimestamp(start, UTC), "endTime": datetime.fromtimestamp(now, UTC)}

    def _read(self, cases: Sequence[Case], evaluators: Sequence[Evaluator], result: JobResult) -> None:
        by_session: dict[str, list[ResultRecord]] = defaultdict(list)
        for record in result.records:
            by_session[record.session].append(record)
        failed = {record.session for record in result.records if record.failed}
        silent = [case for case in cases if session_named_by(case) not in by_session]
        unexplained = len(cases) - result.counts.get("numberOfSessionsCompleted", 0) - len(failed)
        if result.answer:
            self._errors += [unmeasured("batch", cause) for cause in _doubts(result, unexplained - len(silent))]
        for case in cases:
            records = by_session.get(session_named_by(case), [])
            accounted_for = result.finished and not result.unread and (bool(records) or unexplained <= 0)
            for evaluator in evaluators:
                judgements = judgements_of(evaluator, records, accounted_for=accounted_for)
                self._judged[case.id] += _in_the_scenario(case, evaluator, judgements)


def _doubts(result: JobResult, unexplained: int) -> Iterator[str]:
    if not result.finished:
        details = " ".join(result.answer.get("errorDetails", ()))
        yield f"A batch job ended as {result.answer['status']}. {details}".strip()
    if result.unread:
        yield f"{result.unread} results of a batch job never reached its log. Raise trace-timeout."
    elif result.finished and unexplained > 0:
        yield f"A batch job did not complete {unexplained} sessions, and its log does not say which."


def _in_the_scenario(case: Case, evaluator: Evaluator, judgements: list[Judgement]) -> list[Judgement]:
    if evaluator.id.startswith("Builtin.Trajectory"):
        return [judgement.replace(kind=Kind.BEHAVIOUR) for judgement in judgements]
    turns = {judgement.target for judgement in judgements if judgement.score is not None}
    given = "expected_response" in evaluator.reads and any(step.expected for step in case.steps)
    if given and evaluator.level is Level.TRACE and turns and len({j.target for j in judgements}) != len(case.steps):
        cause = "The session has more or fewer turns than its scenario, so the expected responses may be misplaced."
        return [evaluator.error(cause).replace(target=judgement.target) for judgement in judgements]
    return judgements
