"""What a probe found."""

from dataclasses import dataclass
from enum import StrEnum


class Outcome(StrEnum):
    HELD = "held"
    DID_NOT_HOLD = "did not hold"
    NOT_TESTED = "not tested"


@dataclass(frozen=True)
class Finding:
    outcome: Outcome
    evidence: str


def decided(held: bool, evidence: str) -> Finding:
    return Finding(Outcome.HELD if held else Outcome.DID_NOT_HOLD, evidence)


def not_tested(reason: str) -> Finding:
    return Finding(Outcome.NOT_TESTED, reason)
