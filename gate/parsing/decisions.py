"""What a reviewer made of a report's findings: the file that the HTML report exports."""

from datetime import datetime
from pathlib import Path
from typing import Literal, NamedTuple

from pydantic import Field

from gate.model.errors import BadInput
from gate.model.results import Judgement, Report, ScenarioResult, Status, Trial
from gate.model.values import Value, validating
from gate.parsing.formats import read_text


class Decision(Value):
    """A reviewer's agreement or disagreement with one judgement."""

    scenario: str
    repeat: int
    judgement: int = Field(ge=0)  # its position among the trial's judgements
    evaluator: str
    decision: Literal["confirm", "reject"]
    note: str = ""


class Decisions(Value):
    """The format of decisions.json."""

    format: Literal[1]
    started: datetime  # the run's start, which ties the decisions to their report
    decisions: tuple[Decision, ...]


class Reviewed(NamedTuple):
    """A decision, with the judgement that it is about."""

    scenario: ScenarioResult
    trial: Trial
    judgement: Judgement
    decision: Decision

    @property
    def truth(self) -> Status:
        """What the reviewer says that the judgement should have been."""
        passed = self.judgement.status is Status.PASS
        return Status.PASS if passed == (self.decision.decision == "confirm") else Status.FAIL


def _read(path: Path) -> Decisions:
    with validating(f"{path} is not a file of decisions from report.html"):
        return Decisions.model_validate_json(read_text(path))


def scenarios_decided_in(path: Path) -> set[str]:
    """The ids of the scenarios that a file of decisions is about."""
    return {decision.scenario for decision in _read(path).decisions}


def read_decisions(path: Path, report: Report) -> list[Reviewed]:
    """Each decision in a file, with its judgement in the report. A file that is about another run is bad input."""
    exported = _read(path)
    mismatch = BadInput(
        f"{path} is about another run. Give the report.json that came with the page it was exported from."
    )
    if exported.started != report.run.started:
        raise mismatch
    trials = {(s.id, trial.repeat): (s, trial) for s in report.scenarios for trial in s.trials}
    reviewed = []
    for decision in exported.decisions:
        try:
            scenario, trial = trials[decision.scenario, decision.repeat]
            judgement = trial.judgements[decision.judgement]
        except LookupError:
            raise mismatch from None
        if judgement.evaluator != decision.evaluator or judgement.status not in (Status.PASS, Status.FAIL):
            raise mismatch
        reviewed.append(Reviewed(scenario, trial, judgement, decision))
    return reviewed
