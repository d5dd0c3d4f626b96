"""Carrying out a check, in process."""

from gate.checks.base import Check
from gate.checks.outcomes import Broken, Failed, Undetermined
from gate.checks.subject import Subject
from gate.model.results import Judgement, Status, unmeasured


def run_check(check: Check, subject: Subject, *, unavailable: str | None = None, turn: int | None = None) -> Judgement:
    """The judgement of one check. `unavailable` says why the conversation is not all there, if so."""
    name, about = check.name or check.verb, {"label": check.verb, "target": check.target, "turn": turn}
    try:
        if cause := unavailable or (subject.unread if check.needs_artifacts else None):
            raise Undetermined(cause)
        check.verify(subject)
    except Failed as failure:
        return Judgement(evaluator=name, kind=check.kind, status=Status.FAIL, reason=str(failure), **about)
    except Undetermined as doubt:
        status = Status.UNDETERMINED if doubt.detail and not isinstance(doubt, Broken) else Status.ERROR
        return unmeasured(name, str(doubt), check.kind, doubt.detail).replace(status=status, **about)
    return Judgement(evaluator=name, kind=check.kind, status=Status.PASS, **about)
