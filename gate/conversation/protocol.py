"""What the engine asks of the place that conversations come from."""

from contextlib import AbstractContextManager
from typing import Protocol

from gate.suite.observation import Observation, PlannedTrial


class Conversations(Protocol):
    """The conversations of a run, live or stored."""

    planned: list[PlannedTrial]
    has_begun: bool = False  # whether the agent has answered a prompt, after which nothing is bad input
    is_closed: bool = False  # once set, a trial that has not begun is skipped

    def observe(self, planned: PlannedTrial) -> AbstractContextManager[Observation]:
        """Hold or read one trial's conversation. Its spans can be read again until the block ends."""

    def so_far(self, planned: PlannedTrial) -> Observation:
        """What is known of a trial that was cut short."""
        return Observation()
