"""Whether a session's spans would arrive where the gate reads them."""

from gate.clients.insights import Insights
from gate.doctor.diagnosis import Diagnoses, Diagnosis, DiagnosisState, failed
from gate.doctor.needs import Needs
from gate.model.errors import GateError, NotFound
from gate.sources.cloudwatch import transaction_search_problem
from gate.targets.readiness import hosting_runtime

_INSTRUMENT = "Start the agent with opentelemetry-instrument from aws-opentelemetry-distro, or use the tap."


def transaction_search(needs: Needs) -> Diagnoses:
    if needs.span_groups:
        doubts: list[str] = []
        problem = transaction_search_problem(needs.clients.aws, doubts.append)
        state = DiagnosisState.PROBLEM if problem else DiagnosisState.UNKNOWN if doubts else DiagnosisState.OK
        yield Diagnosis(state, "Transaction Search", problem or " ".join(doubts) or "is on")
    elif needs.is_live and needs.plan.reads_spans and needs.settings.tap_key:
        yield Diagnosis(
            DiagnosisState.UNKNOWN, "tap", "Only the agent can answer it. A run tries it before the first prompt."
        )


def log_groups(needs: Needs) -> Diagnoses:
    if needs.span_groups and needs.agent and needs.agent.is_harness:
        needs.learnt.host = hosting_runtime(needs.clients.aws, needs.agent)
    groups, missing = needs.span_groups, []
    for group in groups:
        try:
            Insights(needs.clients.aws, group).probe()
            yield Diagnosis(DiagnosisState.OK, group, "exists")
        except NotFound:
            missing.append(group)
        except GateError as error:
            yield failed(group, error)
    for group in missing:
        if missing == groups and not needs.learnt.host:  # a harness is always instrumented
            yield Diagnosis(
                DiagnosisState.PROBLEM, group, f"It does not exist, so no span has ever arrived. {_INSTRUMENT}"
            )
        else:
            yield Diagnosis(DiagnosisState.NOTE, group, "It does not exist yet. A group is made with its first event.")
