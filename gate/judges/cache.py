"""Judges' answers, kept so that rescoring an archived run does not pay for them again."""

from dataclasses import dataclass, field

from gate.model.values import Json


@dataclass(frozen=True)
class AnswerCache:
    """Judges' raw answers, by a fingerprint of all that the judge was given."""

    records: bool = False  # whether this run's answers will be archived
    earlier: dict[str, Json] = field(default_factory=dict)  # filled only for a rescore, so repeats stay independent
    given: dict[str, Json] = field(default_factory=dict)
