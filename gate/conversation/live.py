"""Trials with the live agent: when a try may start, and whether one that broke down gets another."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from gate.clients.pacing import Cancellation, RateLimiter
from gate.conversation.attempt import Attempt
from gate.conversation.collector import SpanCollector
from gate.conversation.concurrency import ConcurrencyLimit
from gate.conversation.endings import simulation_of, with_ending, with_played_steps
from gate.conversation.player import Player
from gate.conversation.protocol import Conversations
from gate.conversation.rejection import judge_rejection
from gate.conversation.stubs import ending_by_stubs, has_delays
from gate.conversation.user import User
from gate.model.budget import Budget
from gate.model.errors import CallFailed, Transient
from gate.model.results import Judgement, unmeasured
from gate.model.simulation import Ending
from gate.model.turns import Turn
from gate.sources.protocol import SpanSource
from gate.suite.cases import Case
from gate.suite.model import Suite
from gate.suite.observation import ANSWERED, Observation, PlannedTrial, behaviour_failure, broken_down
from gate.targets.protocol import Crashed, Overloaded, Runaway, Target, TurnFailed
from gate.traces.ids import Ids
from gate.traces.session import Session

RECOVERED = "The first try failed, and the scenario recovered in a new session."
NO_SPANS = "This run reads no spans, so tool calls are not known."
UNTRACED_TRY = "A try failed and its trace is incomplete, so the tool calls that it made are not all known."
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
        self._player = Player(suite, cases, target=target, spans=spans, user=user, ids=ids, on_answer=self._answered)
        self._limit, self._budget, self._cancellation = limit, budget, cancellation
        self._collector = SpanCollector(target, spans, budget, save)
        self._on_replies = on_replies
        self._attempts: dict[tuple[str, int], list[Attempt]] = {}
        self._last_success = time.monotonic()
        # Longest first, so that no long conversation starts last.
        ordered = sorted(cases, key=lambda case: -case.most_turns)
        self.planned = [PlannedTrial(case, repeat) for case in ordered for repeat in range(1, repeats + 1)]

    def _answered(self, case: Case, turn: Turn) -> None:
        self.has_begun = True
        if turn.seconds is not None and not turn.error and not has_delays(case):
            self._limit.answered(turn.seconds)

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
                waited = self._collector.await_spans(attempt)
                break
            except CallFailed as error:
                attempt.ending, attempt.cut_short = Ending.AGENT_FAILED, None
                self._collector.abandon(case, attempt)
                final = self._judge_by_stubs(case, attempts, error)
                if final := final or self._final_judgement(error, failure, started or 0):
                    self._collector.finish_abandoned(case, attempts, patience=0)
                    seen = broken_down(self._observation(case, attempts), final)
                    self._collector.save_last_try(case, seen, final)
                    return seen
                failure = failure if isinstance(error, Overloaded) else error
            self._cancellation.sleep(pause)
            pause = min(pause * 2, LONGEST_PAUSE)
        self._collector.finish_abandoned(case, attempts[:-1], max(waited, SHORTEST_WAIT) if case.forbids_calls else 0)
        seen = self._observation(case, attempts)
        self._collector.save_last_try(case, seen)
        notes = seen.notes + ((RECOVERED,) if failure else ())
        return replace(seen, judgements=seen.judgements + judge_rejection(case, seen.turns), notes=notes)

    def _judge_by_stubs(self, case: Case, attempts: Sequence[Attempt], error: CallFailed) -> Judgement | None:
        """The trial's final judgement, if its stubs are why a try broke down. That is no sign of strain."""
        final = ending_by_stubs(case, attempts[-1], error, self._spans)
        if not final and case.stubs and not has_delays(case):
            self._note_strain(error, len(attempts))
        return final

    def _note_strain(self, error: CallFailed, tries: int) -> None:
        if isinstance(error, Overloaded) or (isinstance(error, TurnFailed | Transient) and tries == 1):
            self._limit.struggled()

    def _final_judgement(self, error: CallFailed, earlier: CallFailed | None, started: float) -> Judgement | None:
        """The judgement that ends the trial after a failed try, or None if it gets another."""
        if isinstance(error, Runaway):
            return behaviour_failure(str(error))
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
        self._limit.coped()
        self._last_success = time.monotonic()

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
