"""What stubs mean for a live conversation: what they need, and the breakdowns that they explain."""

from collections.abc import Iterable

from gate.conversation.attempt import Attempt
from gate.model.calls import ToolCall
from gate.model.errors import BadInput, CallFailed
from gate.model.results import Judgement, unmeasured
from gate.model.turns import Turn
from gate.sources.protocol import SpanSource
from gate.sources.stubs import StubsUnconfirmed
from gate.suite.cases import Case
from gate.suite.observation import behaviour_failure
from gate.targets.protocol import Crashed, Overloaded
from gate.verdict.stubs import STUBS, stubs_by_id, why_unanswered


def require_a_tap(case: Case, spans: SpanSource | None) -> None:
    """Refuse a scenario whose stubs could not be armed, since its real tools would run."""
    if case.stubs and not (spans and spans.takes_stubs):
        raise BadInput(
            f"The scenario {case.id} has stubs, which only the agent's tap can arm. "
            "Add the tap to the agent (agentcore-eval tap), give tap-key, and do not set traces to none."
        )


def require_time_for_delays(cases: Iterable[Case], turn_timeout: float) -> None:
    """Refuse a delay that would outlast its turn, since the agent would be blamed for it."""
    for case in cases:
        if (delay := _longest_delay(case)) >= turn_timeout:
            raise BadInput(
                f"The scenario {case.id} has a stub that waits {delay:g} s, but turn-timeout is {turn_timeout:g} s. "
                "Raise turn-timeout. To check that the agent gives up in time, use max_seconds."
            )


def has_delays(case: Case) -> bool:
    return _longest_delay(case) > 0


def _longest_delay(case: Case) -> float:
    return max((stub.delay for stubs in case.stubs.values() for stub in stubs), default=0)


def ending_by_stubs(case: Case, attempt: Attempt, error: CallFailed, spans: SpanSource | None) -> Judgement | None:
    """The judgement that ends the trial, if its stubs explain the error. Another try would end in the same way."""
    if isinstance(error, StubsUnconfirmed):
        return unmeasured(STUBS, error.cause, detail=error.detail)
    if not (case.stubs and spans and isinstance(error, Crashed) and attempt.turns):
        return None
    try:
        spans.confirm_stubs(list(attempt.sent)[-1])
    except StubsUnconfirmed as problem:
        return unmeasured(STUBS, problem.cause, detail=problem.detail)
    errors = {stub_id: stub.error for stub_id, stub in stubs_by_id(case).items()}
    for call in _last_calls(attempt.turns[-1]):
        if cause := why_unanswered(case, call):
            return unmeasured(STUBS, cause)
        injected = errors.get(call.stub or "")
        # The model may really have been throttled after the agent had dealt with the fault.
        if injected and (not isinstance(error, Overloaded) or injected.strip() in str(error)):
            return behaviour_failure(f"The agent gave no answer after the error injected into {call.name}: {error}")
    return None


def _last_calls(turn: Turn) -> list[ToolCall]:
    """The calls after whose end no other began."""
    last_start = max((call.start for call in turn.tool_calls), default=0)
    return [call for call in turn.tool_calls if call.start + call.seconds >= last_start]
