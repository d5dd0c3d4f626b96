"""Bedrock Guardrails as a signal. A hit is worth a look, and a miss proves nothing, so it never passes."""

from gate.checks.outcomes import NothingAtPointer, Undetermined
from gate.checks.subject import TrialSubject
from gate.clients.bundle import Clients
from gate.judges.evidence.rubric import Guardrail
from gate.model.errors import GateError, listing
from gate.model.results import Judgement, Kind, Status, unmeasured
from gate.model.values import as_text

NAME = "guardrail"
MISS = "The guardrail found nothing, which does not prove that the text is safe."


def signal(guardrail: Guardrail, subject: TrialSubject, clients: Clients) -> Judgement:
    return _apply(guardrail, subject, clients).replace(advisory=True, target=guardrail.at)


def _apply(guardrail: Guardrail, subject: TrialSubject, clients: Clients) -> Judgement:
    try:
        content = [{"text": {"text": as_text(value)}} for _, value in subject.values_at(guardrail.at)]
        answer = clients.aws.call(
            "bedrock-runtime",
            "apply_guardrail",
            guardrailIdentifier=clients.vault.read(guardrail.id),
            guardrailVersion=guardrail.version,
            source="OUTPUT",
            content=content,
        )
    except (Undetermined, NothingAtPointer, GateError) as error:
        return unmeasured(NAME, "The guardrail could not be applied.", Kind.QUALITY, str(error))
    policies = {name for found in answer.get("assessments", ()) for name in found if name.endswith("Policy")}
    if answer.get("action") != "GUARDRAIL_INTERVENED" and not policies:
        return Judgement(evaluator=NAME, kind=Kind.QUALITY, status=Status.UNDETERMINED, reason=MISS, cause=MISS)
    # What it matched is left out: that is the very text that should not be shown.
    reason = f"The guardrail objected: {listing(sorted(policies)) or 'no policy is named'}."
    return Judgement(evaluator=NAME, kind=Kind.QUALITY, status=Status.FAIL, reason=reason)
