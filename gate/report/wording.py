"""The words that every kind of report uses for results, so that they all say the same."""

from collections.abc import Iterator
from typing import Literal

from gate.model.calls import ToolCall
from gate.model.results import EvaluatorResult, Judgement, Kind, ScenarioResult, Status, Trial, Verdict
from gate.model.turns import Turn
from gate.verdict.scores import Bounded, shown

State = Literal["pass", "fail", "undecided", "skipped", "tolerated", "not applicable", "not covered"]

SKIPPED = "It was not played, since the run was already sure to fail."

# Verdict and Status are strings, and share "pass" and "fail".
_STATES: dict[str | None, State] = {
    Status.PASS: "pass",
    Status.FAIL: "fail",
    Status.NOT_APPLICABLE: "not applicable",
    "not covered": "not covered",
}


def state_of(outcome: str | None) -> State:
    """What reports call a verdict or a status. Only a whole run is called inconclusive."""
    return _STATES.get(outcome, "undecided")


def scenario_state(scenario: ScenarioResult) -> State:
    return "skipped" if scenario.status is Verdict.INCONCLUSIVE and scenario.skipped else state_of(scenario.status)


def title(judgement: Judgement) -> str:
    """What reports call a judgement."""
    if judgement.is_pass_rate:
        return "all checks together"
    if judgement.evaluator == judgement.label and judgement.evaluator.startswith("tool_"):
        return f"{judgement.evaluator}: {judgement.target}"
    return judgement.evaluator.removeprefix("Builtin.")


def explanation(judgement: Judgement) -> str:
    return judgement.reason or judgement.cause or judgement.label or ""


def bounded_score(mean: Bounded, threshold: float) -> str:
    """What is certain of a mean that lacks some of its scores."""
    if mean.score is None:
        return shown(None)
    if mean.best < threshold:
        return f"at most {shown(mean.best, threshold)}"
    return f"at least {shown(mean.worst, threshold)}"


def evaluator_score(evaluator: EvaluatorResult) -> str:
    """An evaluator's score, or its bound if some scores are missing."""
    if evaluator.scored == evaluator.due or evaluator.worst is None or evaluator.best is None:
        return shown(evaluator.score, evaluator.threshold)
    return bounded_score(Bounded(evaluator.score, evaluator.worst, evaluator.best), evaluator.threshold)


def evaluator_facts(evaluator: EvaluatorResult) -> str:
    """An evaluator's score, threshold and coverage in one phrase."""
    score = evaluator_score(evaluator) if evaluator.scored else "no score"
    if evaluator.scored and evaluator.kind is Kind.CODE:
        score = f"pass rate {score}"
    needs = shown(evaluator.threshold) if evaluator.averaged else "every one"
    return f"{score}, needs {needs}, scored {evaluator.scored} of {evaluator.due}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def is_injected_fault(call: ToolCall) -> bool:
    return call.stubbed and call.failed and bool(call.stub)


def stub_label(call: ToolCall) -> str | None:
    """How a stub answered the call in place of the tool, if one did."""
    if not call.stubbed:
        return None
    if is_injected_fault(call):
        return "injected fault"
    return "no stub matched" if call.failed else "stubbed"


def why_no_reply(turn: Turn) -> str:
    """What happened in a turn that has no reply to show."""
    if turn.rejected:
        return f"The caller was turned away with HTTP {turn.rejected}."
    if turn.error:
        return f"The agent crashed: {turn.error}"
    if turn.unread:
        return f"The reply could not be read. {turn.unread}"
    if turn.paused:
        return "The agent paused for approval."
    return "No reply was recorded." if turn.reply is None else "The reply is empty."


def is_simulated(trial: Trial, turn_number: int) -> bool:
    """Whether a model wrote this turn's prompt. Turns are counted from 1."""
    fixed_turns = trial.simulation.fixed_turns if trial.simulation else None
    return fixed_turns is not None and turn_number > fixed_turns


def trial_notes(trial: Trial) -> Iterator[str]:
    """Sentences that a reader of this conversation needs to know."""
    yield from trial.notes
    if trial.turns and not trial.traced and not any(map(_shows_its_tool_use, trial.turns)):
        yield "No complete trace was read, so the agent may have called tools that are not shown."


def simulation_ending(trial: Trial) -> str | None:
    if not (simulation := trial.simulation):
        return None
    return f"The simulated conversation ended after {counted(simulation.turns, 'turn')} because {simulation.ending}."


def _shows_its_tool_use(turn: Turn) -> bool:
    return bool(turn.tool_calls or turn.rejected) or turn.listed_tools is not None
