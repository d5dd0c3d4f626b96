"""The record of a conversation with a simulated user."""

from enum import StrEnum

from gate.model.turns import Usage
from gate.model.values import Value


class Ending(StrEnum):
    """Why a conversation with a simulated user ended. Each value completes "It ended because"."""

    DONE = "the user was done"
    GAVE_UP = "the user gave up"
    REJECTED = "the caller was turned away"
    OUT_OF_TURNS = "max_turns was reached"
    SIMULATOR_FAILED = "the simulator failed"
    REPLY_UNREAD = "a reply could not be read"
    AGENT_FAILED = "the agent did not answer"
    STOPPED = "the run stopped"  # it was cancelled, or its token budget ran out

    @property
    def can_be_judged(self) -> bool:
        """Whether the conversation reached its end. That is no success yet: checks and judges decide."""
        return self in (Ending.DONE, Ending.GAVE_UP, Ending.REJECTED)


class Simulation(Value):
    """Who played the user in one trial, and how the conversation ended. It holds no conversation text."""

    ending: Ending
    turns: int  # how many were played, the fixed ones included
    user: str  # a fingerprint of the fixed prompts and the actor profile
    simulator: str = ""  # a fingerprint of the model and its instructions
    fixed_turns: int | None = None  # how many prompts came from the suite; the model wrote the rest
    tokens: Usage | None = None  # the simulator's own
