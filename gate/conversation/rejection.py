"""What it means when a caller is turned away with HTTP 401 or 403."""

from gate.model.errors import BadInput
from gate.model.results import Judgement, unmeasured
from gate.model.turns import Turn
from gate.suite.cases import Case
from gate.suite.identities import ANONYMOUS, DEFAULT
from gate.suite.observation import ANSWERED, behaviour_failure
from gate.targets.protocol import Crashed, Rejected


def raise_unless_expected(case: Case, error: Rejected) -> None:
    """Raise unless the rejection is an answer to be checked: to a test identity, or where a refusal is expected."""
    if case.identity not in (None, DEFAULT) or case.refused_turns(len(case.steps)):
        return
    if error.by_the_agent:
        raise Crashed(str(error))
    remedy = "Check that the runtime's authorizer accepts this client and its scopes."
    raise BadInput(f"{error.cause} {remedy}", detail=error.detail)


def judge_rejection(case: Case, turns: tuple[Turn, ...]) -> tuple[Judgement, ...]:
    """Judge a rejection that was not the expected one, since it passes every check on what must not happen."""
    status, count = turns[-1].rejected, max(len(case.steps), len(turns))
    outright = any(check.expects_refusal for check in case.checks)
    if not status or outright or len(turns) in case.turns_expecting({"rejected", "refused"}, count):
        return ()
    if len(turns) not in case.refused_turns(count):
        return (behaviour_failure(f"Turn {len(turns)} was turned away with HTTP {status}."),)
    if status == 401 and case.identity != ANONYMOUS:
        return (unmeasured(ANSWERED, "The identity's token was not accepted (HTTP 401), so its rights went untested."),)
    return ()
