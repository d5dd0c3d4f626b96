"""Running an exam. Each trial goes from prompt to judgement at its own pace, with no barrier in between."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing
from typing import TYPE_CHECKING

from gate.clients.pacing import run_concurrently
from gate.engine.context import Context
from gate.engine.scorer import Scorer, trial_of
from gate.model.errors import BadInput, GateError, listing
from gate.model.results import STOPPED, Findings, Judgement, Run, ScenarioResult, Trial, unmeasured
from gate.suite.cases import Case, Dataset
from gate.suite.observation import ANSWERED, Observer, PlannedTrial
from gate.suite.select import chosen, in_shard

if TYPE_CHECKING:
    from gate.conversation.deployment import Deployment

TRIALS_AT_ONCE = 1000  # most of them only wait for CloudWatch
STORED_AT_ONCE = 160
MOST_NOTES = 8  # the rest stay with their trials
GRACE = 1.0  # seconds in which stopped trials can hand in what they have


class Measurement:
    def __init__(self, context: Context, dataset: Dataset) -> None:
        """Everything that can be refused without a request is refused here."""
        self._context = context
        settings = context.settings
        self._deployment: Deployment | None = None
        self._observer: Observer
        if settings.traces:
            from gate.conversation.stored import StoredSessions

            stored = StoredSessions(context, dataset)
            dataset = stored.dataset
        self.dataset = dataset
        self._wanted = chosen(dataset.cases, settings.only)
        self._cases = [case for case in self._wanted if in_shard(case, settings.shard)]
        self._scorer = Scorer(context, dataset)
        if settings.traces:
            stored.plan(self._cases)
            self._observer = stored
        else:
            from gate.conversation.live import LiveAgent

            self._observer = live = LiveAgent(context, dataset, self._cases)
            self._deployment = live.deployment
        self._trials: dict[int, Trial] = {}  # by the job's position

    def take(self) -> Findings:
        cancellation, deployment = self._context.cancellation, self._deployment
        errors: list[Judgement] = []
        with closing(self._observer):
            try:
                run_concurrently(
                    cancellation, [self._scorer.prepare, *(deployment.preparations() if deployment else ())]
                )
                if deployment:
                    deployment.open()
                self._play()
                cancellation.check()
                errors += [
                    unmeasured("version", change) for change in (deployment.redeployments() if deployment else ())
                ]
            except GateError as error:
                cancellation.cancel(error)
                if isinstance(cancellation.cause, BadInput) and not (deployment and deployment.has_spoken):
                    raise cancellation.cause from None
                errors.append(unmeasured("run", str(cancellation.cause)))
        if self._context.budget.refused:
            errors.append(unmeasured("budget", self._context.budget.complaint))
        return self._findings(errors)

    def _play(self) -> None:
        jobs, console, cancellation = self._observer.jobs, self._context.console, self._context.cancellation
        # Work that never waits is quickest on one thread.
        workers = TRIALS_AT_ONCE if self._deployment else STORED_AT_ONCE if self._scorer.waits_on_services else 1
        pool, waiting = ThreadPoolExecutor(workers, "trial"), iter(enumerate(jobs))
        running = [pool.submit(self._work, waiting.__next__) for _ in jobs[:workers]]
        pool.shutdown(wait=False)
        deadline = None
        while running and time.monotonic() < (deadline or float("inf")):
            console.progress(len(self._trials), len(jobs))
            running = list(wait(running, 0.1).not_done)
            deadline = deadline or (time.monotonic() + GRACE if cancellation.cause else None)
        console.progress(len(self._trials), len(jobs))

    def _work(self, next_job: Callable[[], tuple[int, PlannedTrial]]) -> None:
        cancellation = self._context.cancellation
        while not cancellation.cause:
            try:
                position, job = next_job()
                with self._observer.observe(job) as seen:
                    self._trials[position] = self._scorer.score(job, seen)
            except StopIteration:
                return
            except GateError as error:
                cancellation.cancel(error)
            except Exception as error:  # one odd trace must not cost the others their verdict
                cause = f"The gate itself failed on this scenario ({type(error).__name__}). Please report it."
                self._trials[position] = self._unfinished(job, cause, str(error))

    def _unfinished(self, job: PlannedTrial, cause: str, detail: str = "") -> Trial:
        seen = self._observer.so_far(job)
        missing = [evaluator.error(cause) for evaluator in self._scorer.panel.managed if job.case.converses]
        return trial_of(job, seen, (unmeasured(ANSWERED, cause, detail=detail), *missing))

    def _findings(self, errors: list[Judgement]) -> Findings:
        done, by_case = dict(self._trials), defaultdict(list)
        for position, job in enumerate(self._observer.jobs):
            by_case[job.case.id].append(done.get(position) or self._unfinished(job, STOPPED))
        scenarios = tuple(case.result(tuple(by_case[case.id])) for case in self._cases)
        return Findings(
            run=self._run(),
            criteria=self._scorer.panel.criteria,
            scenarios=scenarios,
            judgements=tuple(errors),
            notes=(
                *self._scorer.notes(self._cases),
                *_unseen_tools(self._cases, done.values()),
                *_commonest_notes(scenarios),
            ),
        )

    def _run(self) -> Run:
        settings = self._context.settings
        talks = any(case.converses or case.direct for case in self.dataset.cases)
        return self._context.run_so_far(
            source="stored"
            if settings.traces
            else "artifacts"
            if not talks
            else "tap"
            if settings.tap_key
            else "cloudwatch",
            agent=self._deployment.name if self._deployment else None,
            agent_version=self._deployment.version if self._deployment else None,
            dataset=str(self.dataset.path) if self.dataset.path else None,
            exam=self.dataset.fingerprint,
            fingerprints=self._scorer.fingerprints,
            repeats=settings.repeats,
            left_out=len(self.dataset.cases) - len(self._wanted),
            expects_tools=bool(settings.mcp_runtime_arn),
            agent_price=settings.agent_price,
        )


def _unseen_tools(cases: list[Case], trials: Iterable[Trial]) -> Iterator[str]:
    """A tool that is hidden from everyone looks the same as one whose name is misspelt."""
    denied = {check.tool_denied or check.tool_hidden or "" for case in cases for check in case.every_check} - {""}
    turns = [turn for trial in trials for turn in trial.turns] if denied else []
    seen = {
        name
        for turn in turns
        for name in (*(turn.listed_tools or ()), *(c.name for c in turn.tool_calls if not c.failed))
    }
    if turns and (unseen := denied - seen):
        yield f"No identity was shown or used {listing(sorted(unseen))}. Check that name, or add one that may."


def _commonest_notes(scenarios: Iterable[ScenarioResult]) -> Iterator[str]:
    noted: dict[str, list[str]] = defaultdict(list)
    for scenario in scenarios:
        for note in dict.fromkeys(note for trial in scenario.trials for note in trial.notes):
            noted[note].append(scenario.id)
    for note in sorted(noted, key=lambda note: -len(noted[note]))[:MOST_NOTES]:
        yield f"{listing(noted[note], 3)}: {note}"
