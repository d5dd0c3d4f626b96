"""Collecting the spans of a live trial's tries, stopping their sessions, and saving their traces."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace

from gate.conversation.attempt import Attempt
from gate.model.breakdown import Breakdown
from gate.model.budget import Budget
from gate.model.results import Judgement
from gate.sources.protocol import SpanSource
from gate.suite.cases import Case
from gate.suite.observation import Observation
from gate.targets.protocol import Target, crash
from gate.traces.session import Session


class SpanCollector:
    """The collector of each try's spans. Without a span source, it only stops the sessions."""

    def __init__(
        self, target: Target, spans: SpanSource | None, budget: Budget, save: Callable[[Session, Case, bool], None]
    ) -> None:
        self._target, self._spans, self._budget, self._save = target, spans, budget, save

    def await_spans(self, attempt: Attempt) -> float:
        """Wait for a try's spans, and return how long that took. Raises Crashed if they show a crash."""
        started = time.monotonic()
        for session in attempt.sessions if self._spans else ():
            self._collect(attempt, session.id, patience=None)
        turns = attempt.turns
        for turn in turns:
            self._budget.spend(turn.tokens)
        if error := next((turn.error for turn in turns if turn.error), None):
            raise crash(error)
        for session_id in attempt.sent:
            self._target.stop(session_id)
        return time.monotonic() - started

    def save_last_try(self, case: Case, seen: Observation, final: Judgement | None = None) -> None:
        """Save the sessions with all that the trial is judged on. `final` is set if this try broke down too."""
        breakdown = None
        if seen.abandoned or final:
            breakdown = Breakdown(
                abandoned=seen.abandoned,
                abandoned_gap=seen.abandoned_gap,
                judgement=final,
                last_try=seen.turns if final else (),
            )
        for session in seen.sessions if self._spans else ():
            saved = replace(session, simulation=seen.simulation, breakdown=breakdown)
            self._save(saved, case, bool(final) or not session.gaps)

    def abandon(self, case: Case, attempt: Attempt) -> None:
        """Take the spans that a failed try has by now, and stop its sessions unless more of them are needed."""
        for session in attempt.sessions if self._spans and not attempt.is_traced else ():
            self._collect(attempt, session.id, patience=0)
        if attempt.is_traced or not (self._spans and case.forbids_calls):
            for session_id in attempt.sent:
                self._target.stop(session_id)

    def finish_abandoned(self, case: Case, attempts: Sequence[Attempt], patience: float) -> None:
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
