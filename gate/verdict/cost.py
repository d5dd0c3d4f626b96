"""Tokens, dollars and latency."""

import math
from collections.abc import Sequence

from gate.model.results import Cost, Findings, is_built_in
from gate.model.turns import Usage

# AgentCore Evaluations' list prices, in dollars.
BUILTIN_PER_MILLION = (2.4, 12.0)
CUSTOM_PER_EVALUATION = 0.0015  # its model is billed besides
BATCH_DISCOUNT = 0.25


def dollars(usage: Usage, per_million: tuple[float, float]) -> float:
    return (usage.input * per_million[0] + usage.output * per_million[1]) / 1e6


def percentile(values: Sequence[float], share: float) -> float | None:
    """A percentile by nearest rank, so that it is a time that some turn really took."""
    return sorted(values)[math.ceil(share * len(values)) - 1] if values else None


def cost_of(findings: Findings) -> Cost:
    """What the agent and the judges spent in a run, and how long its turns took."""
    turns = [turn for s in findings.scenarios if not s.direct for trial in s.trials for turn in trial.turns]
    judged = [judgement for scenario in findings.scenarios for judgement in scenario.judgements() if judgement.tokens]
    managed = {criterion.id for criterion in findings.criteria}
    builtin = [j for j in judged if is_built_in(j.evaluator)]
    custom = sum(j.evaluator in managed for j in judged if not is_built_in(j.evaluator))
    listed = dollars(Usage.of(j.tokens for j in builtin) or Usage(), BUILTIN_PER_MILLION)
    listed *= 1 - BATCH_DISCOUNT * (findings.run.source == "batch")
    agent, price = Usage.of(turn.tokens for turn in turns), findings.run.agent_price
    times = [turn.seconds for turn in turns if turn.seconds is not None]
    simulations = [trial.simulation for s in findings.scenarios for trial in s.trials if trial.simulation]
    return Cost(
        agent_tokens=agent,
        judge_tokens=Usage.of(judgement.tokens for judgement in judged),
        simulator_tokens=Usage.of(simulation.tokens for simulation in simulations),
        agent_dollars=round(dollars(agent, price), 6) if agent and price else None,
        judge_dollars=round(listed + custom * CUSTOM_PER_EVALUATION, 6) if builtin or custom else None,
        all_judges_priced=len(builtin) == len(judged),
        p50=percentile(times, 0.5),
        p95=percentile(times, 0.95),
    )


def cost_phrases(cost: Cost) -> list[str]:
    """The cost and latency in a few phrases, for a report."""

    def spent(who: str, usage: Usage, amount: float | None, qualifier: str = "about") -> str:
        priced = "" if amount is None else f", {qualifier} ${amount:,.2f}" if amount >= 0.01 else ", under $0.01"
        return f"{who} {usage.total:,} tokens{priced}"

    phrases = [f"turn p50 {cost.p50:.2f} s, p95 {cost.p95:.2f} s"] if cost.p50 is not None else []
    if cost.agent_tokens:
        phrases.append(spent("agent", cost.agent_tokens, cost.agent_dollars))
    if cost.judge_tokens:
        phrases.append(
            spent("judges", cost.judge_tokens, cost.judge_dollars, "about" if cost.all_judges_priced else "at least")
        )
    if cost.simulator_tokens:
        phrases.append(spent("simulated users", cost.simulator_tokens, None))
    return phrases
