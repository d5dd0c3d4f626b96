"""AgentCore's three Trajectory evaluators, which need no model and so run in process."""

from collections.abc import Callable, Iterable, Sequence

from gate.checks.base import Check
from gate.checks.calls import same_tool, with_handoffs
from gate.checks.outcomes import Failed, Undetermined, Unmeasured
from gate.checks.subject import CallInTurn, TrialSubject
from gate.model.calls import ToolCall
from gate.model.results import Judgement, Kind, Status, unmeasured
from gate.model.values import shortened

Names = Sequence[str]


def _exact_order(expected: Names, actual: Names) -> bool:
    return len(expected) == len(actual) and all(map(same_tool, expected, actual))


def _in_order(expected: Names, actual: Names) -> bool:
    remaining = iter(actual)
    return all(any(same_tool(written, name) for name in remaining) for written in expected)


def _any_order(expected: Names, actual: Names) -> bool:
    remaining = list(actual)
    for written in sorted(expected, key=len, reverse=True):  # a full name first, since a bare one fits more calls
        match = next((name for name in remaining if same_tool(written, name)), None)
        if match is None:
            return False
        remaining.remove(match)
    return True


EXACT_ORDER = "Builtin.TrajectoryExactOrderMatch"
IN_ORDER = "Builtin.TrajectoryInOrderMatch"
MATCHERS: dict[str, Callable[[Names, Names], bool]] = {
    EXACT_ORDER: _exact_order,
    IN_ORDER: _in_order,
    "Builtin.TrajectoryAnyOrderMatch": _any_order,
}


def judge_trajectory(evaluator: str, expected: Names, subject: TrialSubject, checks: Iterable[Check] = ()) -> Judgement:
    """Whether the agent's successful calls follow a trajectory.

    A call that did not succeed is a step only if one of the scenario's `checks` expects that of it.
    """
    try:
        _verify(evaluator, expected, subject, list(checks))
    except Failed as failure:
        failed = Judgement(evaluator=evaluator, kind=Kind.BEHAVIOUR, status=Status.FAIL, score=0.0)
        return failed.replace(reason=str(failure), turn=failure.turn)
    except Undetermined as doubt:
        return unmeasured(evaluator, str(doubt)).replace(status=doubt.status)
    return Judgement(evaluator=evaluator, kind=Kind.BEHAVIOUR, status=Status.PASS, score=1.0)


def _verify(evaluator: str, expected: Names, subject: TrialSubject, checks: list[Check]) -> None:
    def failure(calls: list[CallInTurn], turn: int | None = None) -> Failed:
        called = _path([_step(made.call) for made in calls])
        return Failed(f"Expected {_path(expected)}, and the agent called {called}.", turn)

    # An empty list would match anything, and whoever writes one means that no tool is used.
    if not expected or evaluator == EXACT_ORDER:
        for made in subject.calls:
            if not any(same_tool(written, made.call.name) for written in expected):
                raise failure(subject.calls, made.turn)
    if not expected and subject.abandoned_calls:
        raise Failed(f"In a try that crashed: {failure(subject.abandoned_calls)}")
    if gap := subject.untraced or (None if expected else subject.abandoned_gap):
        raise Unmeasured(gap)
    subject.require_conversation()
    if with_handoffs(subject, expected).turns != subject.turns:
        raise Undetermined("A hand-off cannot be a step of a trajectory. Check it with tool_called instead.")
    calls = [made.call for made in subject.calls]
    succeeded = [call.name for call in calls if call.outcome == "succeeded"]
    as_expected = [
        call.name
        for call in calls
        if call.outcome == "succeeded" or any(check.expects_failure_of(call) for check in checks)
    ]
    if not any(MATCHERS[evaluator](expected, steps) for steps in (succeeded, as_expected)):
        raise failure(subject.calls)


def _step(call: ToolCall) -> str:
    return call.name if call.outcome == "succeeded" else f"{call.name} ({call.outcome})"


def _path(names: Names) -> str:
    return shortened(" → ".join(names)) or "no tool"
