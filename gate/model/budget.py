"""The limit on the tokens that a run may use."""

import threading

from gate.model.turns import Usage


class Budget:
    """A count of the tokens that the agent and the judges have used, against the user's limit."""

    def __init__(self, most: int | None = None) -> None:
        self.most = most
        self.spent = 0
        self.refused = False  # whether any work was left undone for want of tokens
        self._lock = threading.Lock()

    def spend(self, usage: Usage | None) -> None:
        with self._lock:
            self.spent += usage.total if usage else 0

    def allows_more(self) -> bool:
        self.refused |= self.most is not None and self.spent >= self.most
        return not self.refused

    @property
    def complaint(self) -> str:
        return f"The budget of {self.most:,} tokens ran out. Raise token-budget, or run fewer scenarios."
