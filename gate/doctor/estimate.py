"""What a run would cost, from the number of its turns and a few stated assumptions."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from gate.config.settings import Settings
from gate.doctor.diagnosis import Diagnoses, Diagnosis, DiagnosisState
from gate.judges.evaluator import Evaluator, Level
from gate.judges.local.judge import statements_of
from gate.model.results import is_built_in
from gate.model.turns import Usage
from gate.suite.cases import Case
from gate.verdict import cost

READ_A_TURN, WRITTEN_A_JUDGEMENT = 1000, 200
SIMULATOR_INSTRUCTIONS, SIMULATOR_READS_A_TURN, SIMULATOR_WRITES = 500, 200, 60
AGENT_A_TURN = Usage(input=3000, output=300)


class Size(NamedTuple):
    """The size of one session."""

    turns: int
    tool_calls: int
    is_upper_bound: bool = False  # a simulated user may end it sooner


def size_of(case: Case) -> Size:
    expected = case.scenario.expected_trajectory
    return Size(case.most_turns, case.most_turns if expected is None else len(expected), case.is_simulated)


def estimate(
    sizes: Sequence[Size], evaluators: Sequence[Evaluator], settings: Settings, rubric_calls: int
) -> Diagnoses:
    alike, turns = Counter(sizes), sum(size.turns for size in sizes)
    bound = "up to " if any(size.is_upper_bound for size in alike) else ""
    yield _note("run", f"{len(sizes):,} sessions with {bound}{turns:,} turns")
    if evaluators:
        count = sum(times * _judgements(e, size) for e in evaluators for size, times in alike.items())
        price = sum(times * _judgements(e, size) * _price(e, size) for e in evaluators for size, times in alike.items())
        price *= 1 - cost.BATCH_DISCOUNT * bool(settings.traffic)
        tools = "" if settings.traces else ", and one tool call a turn where no trajectory is expected"
        yield _note(
            "evaluators",
            f"{count:,} evaluations, {_about(price)} at list prices. This assumes that each reads "
            f"{READ_A_TURN:,} tokens for every turn of its session and writes {WRITTEN_A_JUDGEMENT}{tools}.",
        )
    is_live = not (settings.traces or settings.traffic)
    if is_live and turns:
        assumed = f"{AGENT_A_TURN.input:,} input and {AGENT_A_TURN.output} output tokens a turn"
        priced = settings.agent_price and _about(turns * cost.dollars(AGENT_A_TURN, settings.agent_price))
        yield _note(
            "agent", f"{priced}, assuming {assumed}" if priced else "not priced. Give agent-price, such as 3/15."
        )
    besides = {
        f"at least {rubric_calls:,} calls to the rubrics' judges": rubric_calls,
        "custom evaluators' models and functions": not all(is_built_in(e.id) for e in evaluators),
        "the runtime's hours": is_live and not settings.agent_url,
        "log queries": not (settings.traces or settings.tap_key or settings.spans_off or settings.agent_url),
    }
    if any(besides.values()):
        yield _note("billed besides", "; ".join(filter(besides.get, besides)))


def estimate_model(cases: Sequence[Case], settings: Settings) -> Diagnoses:
    """The most calls that a run makes to the input `model`. Its price is not known."""
    repeats = 1 if settings.traces else settings.repeats
    simulated = [case for case in cases if case.is_simulated and not settings.traces]
    # The simulator is asked after each reply, from the last fixed turn on.
    if turns_read := [turn for case in simulated for turn in range(len(case.steps), case.most_turns + 1)]:
        calls = len(turns_read) * repeats
        read = calls * SIMULATOR_INSTRUCTIONS + sum(turns_read) * repeats * SIMULATOR_READS_A_TURN
        yield _note(
            "simulated users",
            f"up to {calls:,} calls to the model, of about {read:,} input and {calls * SIMULATOR_WRITES:,} output "
            "tokens in all. They are not priced.",
        )
    if settings.model and (statements := sum(len(statements_of(case)) for case in cases) * repeats):
        yield _note("local judge", f"up to {statements:,} judgements by the model. They are not priced.")


def _judgements(evaluator: Evaluator, size: Size) -> int:
    return {Level.SESSION: 1, Level.TRACE: size.turns, Level.TOOL_CALL: size.tool_calls}[evaluator.level]


def _price(evaluator: Evaluator, size: Size) -> float:
    usage = Usage(input=READ_A_TURN * size.turns, output=WRITTEN_A_JUDGEMENT)
    return cost.dollars(usage, cost.BUILTIN_PER_MILLION) if is_built_in(evaluator.id) else cost.CUSTOM_PER_EVALUATION


def _about(dollars: float) -> str:
    return f"about ${dollars:,.2f}" if dollars >= 0.01 else "under $0.01"


def _note(subject: str, text: str) -> Diagnosis:
    return Diagnosis(DiagnosisState.NOTE, subject, text)
