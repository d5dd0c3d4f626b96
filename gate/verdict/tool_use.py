"""Whether the agent's tools worked at all. An agent that has lost them can still give replies that score well."""

from collections import Counter
from collections.abc import Iterable, Iterator

from gate.checks.calls import same_tool
from gate.model.calls import ToolCall
from gate.model.results import CallCounts, ScenarioResult, Status, Trial

# A check of these kinds passes on a call that did not succeed only if that is what it expects.
_MAY_EXPECT_A_FAILURE = ("tool_called", "tool_denied", "tool_hidden")


def answered_trials(scenarios: Iterable[ScenarioResult]) -> Iterator[Trial]:
    """The trials in which the agent was asked something, and so could have used a tool."""
    trials = (trial for scenario in scenarios if not scenario.direct for trial in scenario.trials)
    return (trial for trial in trials if any(not turn.rejected for turn in trial.turns))


def count_calls(scenarios: Iterable[ScenarioResult]) -> CallCounts:
    """How the agent's tool calls ended. Calls that the gate made straight to a server are not the agent's."""
    ended = Counter(call.outcome for trial in answered_trials(scenarios) for call in _calls_of(trial))
    return CallCounts(made=ended.total(), failed=ended["failed"], denied=ended["denied"], paused=ended["paused"])


def no_tool_worked(scenarios: Iterable[ScenarioResult]) -> bool:
    """Whether the agent answered, and no call of its succeeded or ended as a check expected.

    A stubbed call says nothing about the real tools, so it counts only where there is no other: it shows that the
    agent has tools.
    """
    trials = list(answered_trials(scenarios))
    calls = [(call, trial) for trial in trials for call in _calls_of(trial)]
    real = [(call, trial) for call, trial in calls if not call.stubbed]
    if calls and not real:
        return False
    return bool(trials) and not any(_ended_well(call, trial) for call, trial in real)


def _calls_of(trial: Trial) -> Iterator[ToolCall]:
    return (call for turn in trial.turns for call in turn.tool_calls)


def _ended_well(call: ToolCall, trial: Trial) -> bool:
    if call.outcome == "succeeded":
        return True
    passed = [judgement for judgement in trial.judgements if judgement.status is Status.PASS]
    if call.outcome == "denied" and any(judgement.label == "refused" for judgement in passed):
        return True
    return any(j.label in _MAY_EXPECT_A_FAILURE and same_tool(j.target or "", call.name) for j in passed)
