"""AgentCore's three Trajectory evaluators, which need no model and so run in process."""

from collections import Counter
from collections.abc import Callable, Sequence

from gate.checks.outcomes import Undetermined
from gate.checks.subject import Subject
from gate.model.results import Judgement, Kind, Status, unmeasured
from gate.model.values import shortened

Names = Sequence[str]


def _in_order(expected: Names, actual: Names) -> bool:
    remaining = iter(actual)
    return all(name in remaining for name in expected)


IN_ORDER = "Builtin.TrajectoryInOrderMatch"
MATCHERS: dict[str, Callable[[Names, Names], bool]] = {
    "Builtin.TrajectoryExactOrderMatch": lambda expected, actual: list(expected) == list(actual),
    IN_ORDER: _in_order,
    "Builtin.TrajectoryAnyOrderMatch": lambda expected, actual: Counter(expected) <= Counter(actual),
}


def judge_trajectory(evaluator: str, expected: Names, subject: Subject) -> Judgement:
    try:
        actual = [call.name for call in subject.tool_calls]
    except Undetermined as error:
        return unmeasured(evaluator, str(error))
    # An empty list would match anything, and whoever writes one means that no tool is used.
    holds = MATCHERS[evaluator](expected, actual) if expected else not actual
    reason = "" if holds else f"Expected {_path(expected)}, and the agent called {_path(actual)}."
    status = Status.PASS if holds else Status.FAIL
    return Judgement(evaluator=evaluator, kind=Kind.BEHAVIOUR, status=status, score=float(holds), reason=reason)


def _path(names: Names) -> str:
    return shortened(" → ".join(names)) or "no tool"
