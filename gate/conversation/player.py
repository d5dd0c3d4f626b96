"""Playing one try of a scenario: passing messages between a user and the agent until one of them stops."""

from collections.abc import Callable, Sequence

from gate.conversation.attempt import Attempt
from gate.conversation.rejection import raise_unless_expected
from gate.conversation.stubs import require_a_tap
from gate.conversation.user import CutShort, User
from gate.model.errors import BadInput
from gate.model.simulation import Ending
from gate.model.turns import Turn
from gate.replies.traced import with_trace
from gate.sources.protocol import SpanSource
from gate.suite.cases import Case
from gate.suite.model import AS_STORED, Suite
from gate.suite.observation import PlannedTrial
from gate.targets.protocol import Message, Rejected, Target, TurnFailed, crash
from gate.traces.ids import Ids


class Player:
    """The go-between of users and the agent. Making one refuses a scenario that could not be played."""

    def __init__(
        self,
        suite: Suite,
        cases: Sequence[Case],
        *,
        target: Target,
        spans: SpanSource | None,
        user: Callable[[Case], User],
        ids: Ids,
        on_answer: Callable[[Case, Turn], None],
    ) -> None:
        for case in cases:
            _refuse_unplayable(case, suite)
            require_a_tap(case, spans)
        self._suite, self._target, self._spans, self._user, self._ids = suite, target, spans, user, ids
        self._on_answer = on_answer

    def play(self, planned: PlannedTrial, attempt: Attempt) -> None:
        """Hold the conversation, and record it in `attempt` as it goes. Raises CallFailed if the agent fails."""
        attempt.user = self._user(planned.case)
        try:
            attempt.ending = self._exchange_messages(planned, attempt, attempt.user)
        except CutShort as error:
            attempt.ending, attempt.cut_short = error.ending, error

    def _exchange_messages(self, planned: PlannedTrial, attempt: Attempt, user: User) -> Ending:
        case, session_id = planned.case, ""
        played: list[Turn] = []
        while step := user.next_step(tuple(played)):
            if case.is_simulated and len(played) >= case.most_turns:
                return Ending.OUT_OF_TURNS
            if step.new_session or not session_id:
                session_id = self._start_session(planned, attempt)
            turns = attempt.sent[session_id]
            actor = next(iter(attempt.sent))  # new for each scenario, repeat and try, so no two share a memory
            payload = self._suite_for(case, len(played)).request(step, actor=actor, session=session_id)
            message = Message(session_id, step.text, payload, self._ids.trace(), case.identity, actor=actor)
            self._send(case, message, turns)
            if turns[-1].rejected:
                return Ending.REJECTED
            if case.stubs and self._spans:
                self._spans.confirm_stubs(session_id)
            played.append(self._last_turn_as_read(session_id, turns) if case.is_simulated else turns[-1])
        return Ending.GAVE_UP if case.is_simulated and user.gave_up else Ending.DONE

    def _start_session(self, planned: PlannedTrial, attempt: Attempt) -> str:
        """Add a session to the try, arm the scenario's stubs in it, and return its id."""
        case = planned.case
        session_id = self._ids.session(case.key, planned.repeat, len(attempt.sent), stubbed=bool(case.stubs))
        attempt.sent[session_id] = []
        if case.stubs and self._spans:
            self._spans.arm_stubs(session_id, case.stubs)
        return session_id

    def _suite_for(self, case: Case, played: int) -> Suite:
        """The suite with the payload of the next turn."""
        if not case.is_simulated or played < len(case.steps):
            return self._suite
        return self._suite.replace(payload=self._suite.payload_after(case.steps[-1]))

    def _send(self, case: Case, message: Message, turns: list[Turn]) -> None:
        """Send a message, and add its turn to the session's, whatever comes of it."""
        turns.append(Turn(prompt=message.prompt, trace_id=message.trace_id))
        if self._spans:
            self._spans.watch(message.session_id, message.trace_id)
        try:
            turns[-1] = self._target.send(message).replace(trace_id=message.trace_id)
        except Rejected as error:
            raise_unless_expected(case, error)
            turns[-1] = Turn(prompt=message.prompt, reply="", rejected=error.status, sent=(error.detail,))
            return
        except TurnFailed as error:
            turns[-1] = (error.received or turns[-1]).replace(error=str(error))
            raise
        self._on_answer(case, turns[-1])
        if turns[-1].error:
            raise crash(turns[-1].error)

    def _last_turn_as_read(self, session_id: str, turns: Sequence[Turn]) -> Turn:
        """The last turn. A reply in an unknown shape is found through the trace, unless that is minutes away."""
        if turns[-1].reply is not None or not self._spans or self._spans.outlives_sessions:
            return turns[-1]
        session = self._spans.collect(session_id, tuple(turns))
        return turns[-1] if session.gaps else with_trace(session.turns[-1])


def _refuse_unplayable(case: Case, suite: Suite) -> None:
    if case.converses and all(step.prompt == AS_STORED for step in case.steps):
        raise BadInput(f"The scenario {case.id} only names a stored session. Give it a prompt, or set traces.")
    if case.is_simulated and suite.payload_after(case.steps[-1]) is None:
        raise BadInput(
            f"The scenario {case.id} opens with a request of its own, so it is not clear where the simulated user's "
            'messages belong. Give the suite a payload, with "{{prompt}}" in that place.'
        )
