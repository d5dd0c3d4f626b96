"""Playing one scenario to the live agent, and fetching its spans."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from gate.clients.pacing import RateLimiter
from gate.conversation.deployment import Deployment
from gate.engine.context import Context
from gate.model.errors import BadInput, CallFailed, Transient
from gate.model.results import Judgement, unmeasured
from gate.model.turns import Turn
from gate.sources.saved import SavedTraces
from gate.suite.cases import Case, Dataset
from gate.suite.identities import ANONYMOUS, DEFAULT
from gate.suite.model import AS_STORED
from gate.suite.observation import ANSWERED, Observation, PlannedTrial, behaviour_failure
from gate.targets.invocation import Crashed, Overloaded, Rejected
from gate.traces.session import Session


@dataclass
class _Attempt:
    parts: dict[str, list[Turn]] = field(default_factory=dict)  # by session id

    @property
    def turns(self) -> tuple[Turn, ...]:
        return tuple(turn for turns in self.parts.values() for turn in turns)


class LiveAgent:
    def __init__(self, context: Context, dataset: Dataset, cases: list[Case]) -> None:
        for case in cases:
            if case.converses and all(step.prompt == AS_STORED for step in case.steps):
                raise BadInput(f"The scenario {case.id} only names a stored session. Give it a prompt, or set traces.")
        self._context, self._suite = context, dataset.suite
        self.deployment = Deployment(context, dataset, cases)
        self._saved = SavedTraces(context.settings.output_dir, context.secrets)
        self._attempts: dict[tuple[str, int], _Attempt] = {}
        self._last_success = time.monotonic()
        # Longest first, so that no long conversation starts last.
        ordered = sorted(cases, key=lambda case: -len(case.steps))
        self.jobs = [
            PlannedTrial(case, repeat) for case in ordered for repeat in range(1, context.settings.repeats + 1)
        ]

    @contextmanager
    def observe(self, job: PlannedTrial) -> Iterator[Observation]:
        if job.case.direct or not job.case.steps:
            yield self._call(job.case) if job.case.direct else Observation()
            return
        try:
            abandoned: list[tuple[Turn, ...]] = []
            yield replace(self._converse(job, abandoned), abandoned=tuple(abandoned))
        finally:
            self._release(self._attempts.get((job.case.id, job.repeat), _Attempt()))

    def so_far(self, job: PlannedTrial) -> Observation:
        attempt = self._attempts.get((job.case.id, job.repeat), _Attempt())
        return Observation(attempt.turns, tuple(map(Session, list(attempt.parts))))

    def close(self) -> None:
        self.deployment.close()

    def _call(self, case: Case) -> Observation:
        server = self.deployment.server_for(case)
        assert case.scenario.call
        try:
            with self.deployment.slots.hold():
                turns = (server.call(case.scenario.call, self.deployment.caller(case.identity, server.address)),)
            return Observation(turns, judgements=_about_rejection(case, turns))
        except CallFailed as error:
            return Observation(unavailable=f"The MCP server {server.address.name} did not answer: {error}")

    def _converse(self, job: PlannedTrial, abandoned: list[tuple[Turn, ...]]) -> Observation:
        slots, failure, pause, started = self.deployment.slots, None, 0.5, None
        while True:
            attempt = self._attempts[job.case.id, job.repeat] = _Attempt()
            with slots.hold(second_try=failure is not None):
                started = started or time.monotonic()
                if not self._context.budget.allows_more():
                    return Observation(unavailable=self._context.budget.complaint)
                try:
                    self._speak(job, attempt)
                except CallFailed as error:
                    abandoned.append(tuple(turn for turn in attempt.turns if turn.reply is not None))
                    if (ending := self._after_failure(job, error, failure, started)) is not None:
                        return ending
                    failure = failure if isinstance(error, Overloaded) else error
                else:
                    slots.coped()
                    self._last_success = time.monotonic()
                    break
            self._release(attempt)
            self._context.cancellation.sleep(pause)
            pause = min(pause * 2, 8)
        recovered = ("The first try broke down, and the scenario recovered in a new session.",) if failure else ()
        seen = self._gather(job.case, attempt)
        return replace(seen, judgements=_about_rejection(job.case, seen.turns), notes=seen.notes + recovered)

    def _after_failure(
        self, job: PlannedTrial, error: CallFailed, earlier: CallFailed | None, started: float
    ) -> Observation | None:
        """How the trial ends, or None if it gets another try in a new session."""
        if isinstance(error, Overloaded):
            self.deployment.slots.struggled()
            if time.monotonic() - max(self._last_success, started) < RateLimiter.PATIENCE:
                return None
            cause = "The agent's model stayed throttled. Raise its quota, or lower concurrency."
        elif isinstance(error, Crashed | Transient) and not earlier:
            self.deployment.slots.struggled()
            return None
        elif isinstance(error, Crashed) and isinstance(earlier, Crashed):
            self.deployment.slots.not_to_blame()
            failed = behaviour_failure(f"The agent crashed twice: {error}")
            return replace(self.so_far(job), judgements=(failed,), unavailable="The agent crashed twice.")
        else:
            cause = "The agent could not be invoked" + (
                f" ({str(error).partition(':')[0]})." if not isinstance(error, Crashed) else "."
            )
        return replace(
            self.so_far(job), judgements=(unmeasured(ANSWERED, cause, detail=str(error)),), unavailable=cause
        )

    def _speak(self, job: PlannedTrial, attempt: _Attempt) -> None:
        case, deployment = job.case, self.deployment
        caller, session_id = deployment.caller(case.identity), ""
        for step in case.steps:
            if step.new_session or not session_id:
                session_id = deployment.ids.session(case.key, job.repeat, len(attempt.parts))
            turns = attempt.parts.setdefault(session_id, [])
            # The first session's id is new for each scenario, repeat and try, so no two share a memory.
            payload = self._suite.request(step, actor=next(iter(attempt.parts)), session=session_id)
            turns.append(turn := Turn(prompt=step.text, trace_id=deployment.ids.trace()))
            deployment.spans.watch(session_id, str(turn.trace_id))
            try:
                turns[-1] = deployment.agent.say(session_id, turn, payload, caller, self._suite.reply_pointer)
            except Rejected as error:
                self._raise_unless_it_is_the_answer(case, error)
                turns[-1] = turn.replace(rejected=error.status, reply="", trace_id=None)
                return

    @staticmethod
    def _raise_unless_it_is_the_answer(case: Case, error: Rejected) -> None:
        if case.identity not in (None, DEFAULT) or case.refused_turns(len(case.steps)):
            return
        if error.by_the_agent:
            raise Crashed(str(error))
        raise BadInput(f"{error} Check that the runtime's authorizer accepts this client and its scopes.")

    def _gather(self, case: Case, attempt: _Attempt) -> Observation:
        caller, spans = self.deployment.caller(case.identity), self.deployment.spans
        sent = {
            session_id: [turn for turn in turns if not turn.rejected] for session_id, turns in attempt.parts.items()
        }
        sessions: list[Session] = []
        turns: list[Turn] = []
        for session_id, answered in sent.items():
            if answered:
                sessions.append(session := spans.collect(session_id, answered, caller))
                if not session.gaps:
                    self._saved.save(session, case)
                turns += answered if session.gaps else session.turns
            self.deployment.agent.stop(session_id)
        for turn in turns:
            self._context.budget.spend(turn.tokens)

        def reread(session: Session) -> Session:
            return spans.collect(session.id, sent[session.id], caller)

        notes = tuple(note for session in sessions for note in session.notes)
        said = (*turns, *(turn for turn in attempt.turns if turn.rejected))
        return Observation(
            said, tuple(sessions), notes=notes, reread=None if self._context.settings.tap_key else reread
        )

    def _release(self, attempt: _Attempt) -> None:
        for session_id in attempt.parts:
            self.deployment.agent.stop(session_id)
            self.deployment.spans.forget(session_id)


def _about_rejection(case: Case, turns: tuple[Turn, ...]) -> tuple[Judgement, ...]:
    """A rejection passes every check on what must not happen, so it has to be the one that was expected."""
    status, count = turns[-1].rejected, len(case.steps) or 1
    outright = any(check.rejected or check.refused for check in case.checks)
    if not status or outright or len(turns) in case.turns_expecting({"rejected", "refused"}, count):
        return ()
    if len(turns) not in case.refused_turns(count):
        return (behaviour_failure(f"Turn {len(turns)} was turned away with HTTP {status}."),)
    if status == 401 and case.identity != ANONYMOUS:
        return (unmeasured(ANSWERED, "The identity's token was not accepted (HTTP 401), so its rights went untested."),)
    return ()
