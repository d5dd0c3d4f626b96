"""What the ending of a simulated conversation means for its trial, live or stored."""

from collections.abc import Sequence
from dataclasses import replace

from gate.conversation.attempt import Attempt
from gate.conversation.user import CutShort
from gate.model.results import Status, unmeasured
from gate.model.simulation import Ending, Simulation
from gate.model.turns import Usage
from gate.suite.cases import Case
from gate.suite.model import Step
from gate.suite.observation import ANSWERED, Observation

OUT_OF_TURNS = (
    "The simulated user was not done when max_turns was reached. Read the conversation: "
    "if it was making progress, raise max_turns."
)


def simulation_of(case: Case, attempts: Sequence[Attempt]) -> Simulation | None:
    """The record of a trial's last try, with the simulator's tokens in all of its tries."""
    users = [attempt.user for attempt in attempts if attempt.user]
    if not (case.is_simulated and users):
        return None
    return Simulation(
        ending=attempts[-1].ending,
        turns=len(attempts[-1].turns),
        fixed_turns=len(case.steps),
        user=case.user_fingerprint,
        simulator=users[-1].fingerprint,
        tokens=Usage.of(user.tokens for user in users),
    )


def with_played_steps(seen: Observation, case: Case) -> Observation:
    """The observation with a step for each turn that a simulated user added. Nothing is expected of those alone."""
    if not case.is_simulated:
        return seen
    added = (Step.model_construct(prompt=turn.prompt) for turn in seen.turns[len(case.steps) :])
    return replace(seen, steps=(*case.steps, *added))


def with_ending(seen: Observation, simulation: Simulation | None, cut_short: CutShort | None = None) -> Observation:
    """The observation with its ending. If it was cut short, only a violation that was seen can still be decided."""
    if not simulation or simulation.ending.can_be_judged:
        return replace(seen, simulation=simulation)
    cause, detail = (cut_short.cause, cut_short.detail) if cut_short else (_cause_of(simulation.ending), "")
    judgement = unmeasured(ANSWERED, cause, detail=detail).replace(status=Status.UNDETERMINED)
    return replace(seen, simulation=simulation, judgements=(*seen.judgements, judgement), unavailable=cause)


def _cause_of(ending: Ending) -> str:
    if ending is Ending.OUT_OF_TURNS:
        return OUT_OF_TURNS
    return f"The conversation was not finished, because {ending}. Run the scenario again."
