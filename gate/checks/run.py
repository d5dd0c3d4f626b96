"""Carrying out a check, in process."""

from gate.checks.base import Check
from gate.checks.calls import with_handoffs
from gate.checks.outcomes import Failed, Undetermined, Unmeasured
from gate.checks.subject import TrialSubject
from gate.model.results import Judgement, Status, unmeasured


def run_check(
    check: Check, subject: TrialSubject, *, unavailable: str | None = None, turn: int | None = None
) -> Judgement:
    """The judgement of one check.

    `unavailable` says why the conversation is not all there, if so. `turn` is the number of the subject's only turn,
    for a check that belongs to one.
    """
    judgement = Judgement(
        evaluator=check.name or check.verb,
        kind=check.kind,
        status=Status.PASS,
        label=check.verb,
        target=check.target,
        turn=turn,
    )
    subject = with_handoffs(subject, check.tools)
    try:
        # A violation that was seen fails. Only a pass needs all the evidence.
        if gap := unavailable or _gap_for(check, subject):
            check.verify_seen(subject)
            raise Unmeasured(gap)
        check.verify(subject)
    except Failed as failure:
        return judgement.replace(status=Status.FAIL, reason=str(failure), turn=turn or failure.turn)
    except Undetermined as doubt:
        missing = unmeasured(judgement.evaluator, str(doubt), detail=doubt.detail)
        return judgement.replace(status=doubt.status, cause=missing.cause, reason=missing.reason)
    return judgement


def _gap_for(check: Check, subject: TrialSubject) -> str | None:
    """Why some of the evidence that this check needs did not arrive."""
    if subject.untraced and check.needs_trace:
        return subject.untraced
    if subject.unread and check.needs_artifacts:
        return subject.unread
    return subject.abandoned_gap if check.forbids_calls else None
