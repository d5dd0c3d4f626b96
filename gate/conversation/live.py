"""Playing scenarios to the live agent, and fetching their spans."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from statistics import fmean

from gate.clients.pacing import Cancellation, RateLimiter
from gate.conversation.attempt import Attempt
from gate.conversation.concurrency import ConcurrencyLimit
from gate.conversation.endings import simulation_of, with_ending, with_played_steps
from gate.conversation.player import Player
from gate.conversation.protocol import Conversations
from gate.conversation.rejection import judge_rejection
from gate.conversation.stubs import ending_by_stubs, has_delays
from gate.conversation.user import User
from gate.model.budget import Budget
from gate.model.errors import CallFailed, Transient
from gate.model.results import Judgement, Status, unmeasured
from gate.model.simulation import Ending
from gate.sources.protocol import SpanSource
from gate.suite.cases import Case
from gate.suite.model import Suite
from gate.suite.observation import ANSWERED, Observation, PlannedTrial, behaviour_failure
from gate.targets.protocol import Crashed, Overloaded, Target, TurnFailed, crash
from gate.traces.ids import Ids
from gate.traces.session import Session

RECOVERED = "The first try broke down, and the scenario recovered in a new session."
NO_SPANS = "This run reads no spans, so tool calls are not known."
UNTRACED_TRY = "A try broke down and its trace is incomplete, so the tool calls that it made are not all known."
SHORTEST_WAIT = 3.0  # seconds for the spans of a try that broke down
LONGEST_PAUSE = 8.0


class LiveConversations(Conversations):
    """Conversations with a target. A try that crashes is followed by one more, in a new session."""

    def __init__(
        self,
        suite: Suite,
        cases: Sequence[Case],
        repeats: int,
        *,
        target: Target,
        spans: SpanSource | None,
        user: Callable[[Case], User],
        ids: Ids,
        limit: ConcurrencyLimit,
        budget: Budget,
        cancellation: Cancellation,
        save: Callable[[Session, Case, bool], None],
        on_replies: Callable[[PlannedTrial, Observation], None] | None = None,
    ) -> None:
        """`save` is given each session's spans, and whether they are the ones that are scored.

        `on_replies` is given each conversation as soon as it ends, while its spans may be minutes away.
        """
        self._target, self._spans = target, spans
        self._player = Player(suite, cases, target=target, spans=spans, user=user, ids=ids, on_answer=self._begin)
        self._limit, self._budget, self._cancellation, self._save = limit, budget, cancellation, save
        self._on_replies = on_replies
        self._attempts: dict[tuple[str, int], list[Attempt]] = {}
        self._last_success = time.monotonic()
        # Longest first, so that no long conversation starts last.
        ordered = sorted(cases, key=lambda case: -case.most_turns)
        self.planned = [PlannedTrial(case, repeat) for case in ordered for repeat in range(1, repeats + 1)]

    def _begin(self) -> None:
        self.has_begun = True

    @contextmanager
    def observe(self, planned: PlannedTrial) -> Iterator[Observation]:
        case = planned.case
        if case.direct or not case.steps:
            yield self._call(case) if case.direct else Observation()
            return
        attempts = self._attempts[case.id, planned.repeat] = []
        try:
            yield self._converse(planned, attempts)
        finally:
            for session_id in (session_id for attempt in attempts for session_id in attempt.sent):
                self._target.stop(session_id)
                if self._spans:
                    self._spans.forget(session_id)
        del self._attempts[case.id, planned.repeat]

    def so_far(self, planned: PlannedTrial) -> Observation:
        return self._observation(planned.case, self._attempts.get((planned.case.id, planned.repeat)) or [Attempt()])

    def _call(self, case: Case) -> Observation:
        assert case.scenario.call
        try:
            with self._limit.hold():
                if self.is_closed:
                    return Observation(skipped=True)
                turns = (self._target.call(case.scenario.call, case.identity),)
        except CallFailed as error:
            problem = unmeasured(ANSWERED, error.cause, detail=error.detail)
            return Observation(judgements=(problem,), unavailable=error.cause)
        return Observation(turns, judgements=judge_rejection(case, turns))

    def _converse(self, planned: PlannedTrial, attempts: list[Attempt]) -> Observation:
        case, pause, started = planned.case, 0.5, None
        failure: CallFailed | None = None
        while True:
            attempts.append(attempt := Attempt())
            try:
                with self._limit.hold(second_try=failure is not None):
                    started = started or time.monotonic()
                    if self.is_closed and len(attempts) == 1:
                        return Observation(skipped=True)
                    if not self._budget.allows_more():
                        return replace(self._observation(case, attempts), unavailable=self._budget.complaint)
                    self._speak(planned, attempt)
                if self._on_replies:
                    self._on_replies(planned, replace(self._observation(case, attempts), untraced=NO_SPANS))
                waited = self._await_spans(case, attempts)
                break
            except CallFailed as error:
                self._abandon(case, attempt)
                if ended := self._ended_by_stubs(case, attempts, error):
                    return ended
                if final := self._final_judgement(error, failure, started or 0):
                    self._finish_abandoned(case, attempts, patience=0)
                    unavailable = final.cause or "The agent crashed twice."
                    return replace(self._observation(case, attempts), judgements=(final,), unavailable=unavailable)
                failure = failure if isinstance(error, Overloaded) else error
            self._cancellation.sleep(pause)
            pause = min(pause * 2, LONGEST_PAUSE)
        self._finish_abandoned(case, attempts[:-1], max(waited, SHORTEST_WAIT) if case.forbids_calls else 0)
        seen = self._observation(case, attempts)
        notes = seen.notes + ((RECOVERED,) if failure else ())
        return replace(seen, judgements=seen.judgements + judge_rejection(case, seen.turns), notes=notes)

    def _ended_by_stubs(self, case: Case, attempts: Sequence[Attempt], error: CallFailed) -> Observation | None:
        """The trial's end, if its stubs are why a try broke down. That is no crash, and no sign of strain."""
        *earlier, last = attempts
        if not (final := ending_by_stubs(case, last, error, self._spans)):
            if case.stubs and not has_delays(case):
                self._note_strain(error, len(attempts))
            return None
        self._finish_abandoned(case, earlier, patience=0)
        for session in last.traced.values():
            is_scored = final.status is Status.FAIL and last.is_traced
            self._save(replace(session, simulation=simulation_of(case, attempts)), case, is_scored)
        unavailable = final.cause or "The agent gave no answer after an injected error."
        return replace(self._observation(case, attempts), judgements=(final,), unavailable=unavailable)

    def _note_strain(self, error: CallFailed, tries: int) -> None:
        if isinstance(error, Overloaded) or (isinstance(error, TurnFailed | Transient) and tries == 1):
            self._limit.struggled()

    def _final_judgement(self, error: CallFailed, earlier: CallFailed | None, started: float) -> Judgement | None:
        """The judgement that ends the trial after a failed try, or None if it gets another."""
        if isinstance(error, Overloaded):
            if time.monotonic() - max(self._last_success, started) < RateLimiter.PATIENCE:
                return None
            cause = "The agent's model stayed throttled. Raise its quota, or lower concurrency."
        elif isinstance(error, TurnFailed | Transient) and not earlier:
            return None
        elif isinstance(error, Crashed) and isinstance(earlier, Crashed):
            self._limit.not_to_blame()
            return behaviour_failure(f"The agent crashed twice: {error}")
        else:
            cause = "The agent could not be invoked" + (f" ({error.code})." if error.code else ".")
        return unmeasured(ANSWERED, cause, detail=str(error))

    def _speak(self, planned: PlannedTrial, attempt: Attempt) -> None:
        """Hold the conversation, and tell the concurrency limit how the agent bore it."""
        try:
            self._player.play(planned, attempt)
        except (TurnFailed, Transient) as error:
            if not planned.case.stubs:  # with stubs, only the trace can tell whether the agent is under strain
                self._note_strain(error, len(self._attempts[planned.case.id, planned.repeat]))
            raise
        times = [turn.seconds for turn in attempt.turns if turn.seconds is not None]
        self._limit.coped(fmean(times) if times and not has_delays(planned.case) else None)
        self._last_success = time.monotonic()

    def _await_spans(self, case: Case, attempts: Sequence[Attempt]) -> float:
        """Wait for the last try's spans, and return how long that took. Raises Crashed if they show a crash."""
        attempt, started = attempts[-1], time.monotonic()
        for session in attempt.sessions if self._spans else ():
            self._collect(attempt, session.id, patience=None)
        turns = attempt.turns
        for turn in turns:
            self._budget.spend(turn.tokens)
        if error := next((turn.error for turn in turns if turn.error), None):
            raise crash(error)
        for session_id in attempt.sent:
            self._target.stop(session_id)
        for session in attempt.traced.values():
            self._save(replace(session, simulation=simulation_of(case, attempts)), case, not session.gaps)
        return time.monotonic() - started

    def _abandon(self, case: Case, attempt: Attempt) -> None:
        """Take the spans that a failed try has by now, and stop its sessions unless more of them are needed."""
        attempt.ending, attempt.cut_short = Ending.AGENT_FAILED, None
        for session in attempt.sessions if self._spans and not attempt.is_traced else ():
            self._collect(attempt, session.id, patience=0)
        if attempt.is_traced or not (self._spans and case.forbids_calls):
            for session_id in attempt.sent:
                self._target.stop(session_id)

    def _finish_abandoned(self, case: Case, attempts: Sequence[Attempt], patience: float) -> None:
        """Take the failed tries' later spans, and save them for debugging."""
        deadline = time.monotonic() + patience
        for attempt in attempts:
            if self._spans and (patience or self._spans.outlives_sessions):
                for session in (session for session in attempt.sessions if session.gaps):
                    self._collect(attempt, session.id, max(0, deadline - time.monotonic()))
            for session in attempt.traced.values():
                self._save(session, case, False)

    def _collect(self, attempt: Attempt, session_id: str, patience: float | None) -> None:
        assert self._spans
        attempt.traced[session_id] = self._spans.collect(session_id, attempt.accepted(session_id), patience)

    def _observation(self, case: Case, attempts: Sequence[Attempt]) -> Observation:
        *abandoned, last = attempts
        spans = self._spans

        def reread(session: Session) -> Session:
            return spans.collect(session.id, last.accepted(session.id)) if spans else session

        seen = Observation(
            last.turns,
            last.sessions,
            notes=tuple(note for session in last.sessions for note in session.notes),
            abandoned=tuple(attempt.turns for attempt in abandoned),
            abandoned_gap=None if all(attempt.is_traced for attempt in abandoned) else UNTRACED_TRY,
            untraced=None if spans else NO_SPANS,
            reread=reread if spans and spans.outlives_sessions else None,
        )
        return with_ending(with_played_steps(seen, case), simulation_of(case, attempts), last.cut_short)
