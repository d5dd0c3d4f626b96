"""Running a suite's trials. Each goes from prompt to judgement at its own pace, with no barrier in between."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import wait

from gate.clients.bundle import Clients
from gate.conversation.protocol import Conversations
from gate.engine.early import EarlyStop
from gate.engine.notes import commonest_notes, unseen_tools
from gate.engine.scorer import Scorer
from gate.model.errors import BadInput, Cancelled, GateError
from gate.model.results import STOPPED, Findings, Judgement, Run, Status, Trial, unmeasured
from gate.suite.cases import Case
from gate.suite.observation import PlannedTrial
from gate.targets.protocol import CannotStart

GRACE = 1.0  # seconds in which cancelled trials can hand in what they have
Step = Callable[[], object]


class Trials:
    """The trials of some scenarios, and the scheduler that observes and scores them."""

    def __init__(
        self,
        cases: Sequence[Case],
        conversations: Conversations,
        scorer: Scorer,
        clients: Clients,
        on_scored: Callable[[PlannedTrial, Trial], None] = lambda _planned, _trial: None,
    ) -> None:
        self._cases, self._conversations, self._scorer, self._clients = cases, conversations, scorer, clients
        self._on_scored = on_scored
        self._scored: dict[int, Trial] = {}  # by position among the planned trials
        self._as_if_skipped: dict[int, Trial] = {}
        self.errors: list[Judgement] = []  # about the run as a whole

    def run(self, threads: int, preparations: Iterable[Step] = (), early_stop: EarlyStop | None = None) -> None:
        """Prepare, then run every trial. Raises BadInput only while no prompt has been answered."""
        cancellation = self._clients.cancellation
        try:
            self._clients.concurrently([self._scorer.open, *preparations])
            self._schedule(threads)
            if early_stop and early_stop.reopen_unless_sure():
                self._scored = {position: trial for position, trial in dict(self._scored).items() if not trial.skipped}
                self._schedule(threads)
            cancellation.check()
        except KeyboardInterrupt:  # in the library's caller
            cancellation.cancel(Cancelled("The run was interrupted."))
            raise
        except GateError as error:
            cancellation.cancel(error)
            cause = cancellation.cause or error
            if isinstance(cause, BadInput) and not self._conversations.has_begun:
                raise cause from None
            self.errors.append(_judgement_of(cause))

    def _schedule(self, threads: int) -> None:
        """Run the trials that are not scored yet."""
        planned, console, cancellation = self._conversations.planned, self._clients.console, self._clients.cancellation
        due = [position for position in range(len(planned)) if position not in self._scored]
        pool, waiting = self._clients.pool(threads, "trial"), iter(due)
        running = [pool.submit(self._work, waiting) for _ in due[:threads]]
        deadline = float("inf")
        while running and time.monotonic() < deadline:
            console.progress(len(self._scored), len(planned))
            running = list(wait(running, 0.1).not_done)
            if cancellation.cause:
                deadline = min(deadline, time.monotonic() + GRACE)
        console.progress(len(self._scored), len(planned))

    def _work(self, waiting: Iterator[int]) -> None:
        """Take trials, by their positions, from a list that all the threads share."""
        cancellation = self._clients.cancellation
        for position in waiting:
            if cancellation.cause:
                return
            planned = self._conversations.planned[position]
            try:
                with self._conversations.observe(planned) as seen:
                    trial = self._scorer.skipped(planned) if seen.skipped else self._scorer.score(planned, seen)
                    self._scored[position] = trial
                self._on_scored(planned, trial)
            except GateError as error:
                cancellation.cancel(error)
            except Exception as error:  # one odd trace must not cost the others their verdict
                cause = f"The gate itself failed on this scenario ({type(error).__name__}). Please report it."
                seen = self._conversations.so_far(planned)
                self._scored[position] = self._scorer.unfinished(planned, seen, cause, detail=str(error))

    def findings_so_far(self, run: Run) -> Findings:
        """What has been scored while the run goes on, with every other trial as if it were skipped."""
        by_case = defaultdict(list)
        for position, planned in enumerate(self._conversations.planned):
            if position not in self._as_if_skipped:
                self._as_if_skipped[position] = self._scorer.skipped(planned)
            by_case[planned.case.id].append(self._scored.get(position) or self._as_if_skipped[position])
        scenarios = tuple(case.result(tuple(by_case[case.id])) for case in self._cases)
        return Findings(run=run, criteria=self._scorer.criteria, scenarios=scenarios)

    def findings(self, run: Run) -> Findings:
        """What was found. Every check of a trial that did not finish is undecided."""
        scored, by_case = dict(self._scored), defaultdict(list)
        for position, planned in enumerate(self._conversations.planned):
            by_case[planned.case.id].append(
                scored.get(position)
                or self._scorer.unfinished(planned, self._conversations.so_far(planned), STOPPED, stopped=True)
            )
        scenarios = tuple(case.result(tuple(by_case[case.id])) for case in self._cases)
        budget = self._scorer.budget
        over_budget = [unmeasured("budget", budget.complaint)] if budget.refused else []
        return Findings(
            run=run.replace(fingerprints=self._scorer.fingerprints),
            criteria=self._scorer.criteria,
            scenarios=scenarios,
            judgements=(*self.errors, *over_budget),
            notes=(
                *self._scorer.notes(self._cases),
                *unseen_tools(self._cases, scored.values()),
                *commonest_notes(scenarios),
            ),
        )


def _judgement_of(error: GateError) -> Judgement:
    """The judgement of a problem that ended the whole run."""
    judgement = unmeasured("run", error.cause, detail=error.detail)
    return judgement.replace(status=Status.FAIL) if isinstance(error, CannotStart) else judgement
