"""Choosing who plays the user in each scenario of a run."""

from collections.abc import Callable, Sequence

from gate.clients.bundle import Clients
from gate.clients.models import model_in
from gate.config.settings import Settings
from gate.conversation.simulator import SimulatedUser, Simulator
from gate.conversation.user import ScriptedUser, User
from gate.model.budget import Budget
from gate.model.errors import BadInput, listing
from gate.suite.cases import Case


class Users:
    """The users of a run. Making one refuses simulated users that have no model."""

    def __init__(
        self,
        settings: Settings,
        cases: Sequence[Case],
        clients: Clients,
        budget: Budget,
        given: Callable[[Case], User] | None = None,
    ) -> None:
        """`given` is the library caller's own, which then plays every scenario."""
        self._given = given
        self._simulator: Simulator | None = None
        if given or not (simulated := [case.id for case in cases if case.is_simulated]):
            return
        if not (model := model_in(settings)):
            raise BadInput(
                f"A model must play the simulated user of {listing(simulated)}. Set the input model to a Bedrock "
                "model's id, or to a model's name at model-endpoint."
            )
        self._simulator = Simulator(model, clients, budget)

    def open(self) -> None:
        """Find out, before any prompt is paid for, whether the simulator's credentials are there."""
        if self._simulator:
            self._simulator.open()

    def new(self, case: Case) -> User:
        """The user for one try of a scenario."""
        if self._given:
            return self._given(case)
        return SimulatedUser(case, self._simulator) if self._simulator and case.is_simulated else ScriptedUser(case)
