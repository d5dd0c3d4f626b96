"""Turning reviewed judgements into the labelled samples on which a judge is admitted."""

import re

from gate.authoring.promote.personal import Anonymiser
from gate.authoring.promote.reading import origin_of
from gate.judges.admission.samples import Sample
from gate.model.results import Report, Status
from gate.model.values import fingerprint
from gate.parsing.decisions import Reviewed


def samples_of(reviewed: list[Reviewed]) -> list[Reviewed]:
    """The judgements that can become samples: those of a rubric's judge, since the report keeps what it was shown."""
    return [item for item in reviewed if item.trial.subject is not None and item.judgement.model]


def sample(report: Report, item: Reviewed, labelled_by: str, anonymiser: Anonymiser) -> Sample:
    """The sample for one judgement, labelled as the reviewer says that it should have been."""
    subject, judgement = anonymiser.value(item.trial.subject), item.judgement
    pointer = judgement.target and re.sub(r"[^/]+", lambda token: anonymiser.text(token[0]), judgement.target)
    note = {"note": anonymiser.text(item.decision.note)} if item.decision.note else {}
    return Sample(
        assertion=judgement.evaluator,
        sample=f"review-{fingerprint(item.trial.subject, judgement.target)}",  # as `admit` names it
        expected="pass" if item.truth is Status.PASS else "fail",
        subject=subject,
        item=pointer,
        labelled_by=labelled_by,
        origin=origin_of(report, item.scenario, item.trial) | note,
    )
