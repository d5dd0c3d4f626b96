"""Reading a suite's recorded sessions, and keeping those that pass its checks."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, replace

from gate.authoring.audit.checker import Checker
from gate.authoring.audit.result import LeftOut
from gate.config.settings import Settings
from gate.conversation.stored import StoredConversations
from gate.model import layout
from gate.model.errors import BadInput, listing
from gate.model.redaction import Redactor
from gate.model.results import Status
from gate.suite.cases import Case, Dataset
from gate.suite.observation import Observation, PlannedTrial
from gate.suite.select import chosen


@dataclass(frozen=True)
class Recording:
    """One recorded trial of a scenario."""

    case: Case
    sessions: tuple[str, ...]
    seen: Observation


def with_recorded_traces(settings: Settings) -> Settings:
    """The settings with the traces that the last run saved, unless they name others."""
    if any(pattern.startswith("archive:") for pattern in settings.traces):
        raise BadInput("traces: an archived run cannot be read here. Give a folder of trace files.")
    if settings.traces:
        return settings
    saved = settings.output_dir / layout.TRACES
    if not any(saved.glob("*.json")):
        raise BadInput(
            f"There are no recorded sessions in {saved}. Run the suite first, or name them with --traces. "
            "A run saves traces only if it reads spans."
        )
    return settings.replace(traces=(str(saved),))


def read_recordings(settings: Settings, dataset: Dataset, redactor: Redactor) -> Iterator[Recording]:
    """Each trial that a run on these traces would score, including those of sessions that no scenario is about."""
    conversations = StoredConversations(settings.traces, dataset, redactor.restored)

    def recording(planned: PlannedTrial) -> Recording:
        with conversations.observe(planned) as seen:
            # The spans are the bulk of a session, and no check reads them.
            sessions = tuple(replace(session, documents=()) for session in seen.sessions)
            return Recording(planned.case, planned.stored, replace(seen, sessions=sessions))

    with closing(conversations.traces):
        conversations.plan([case for case in chosen(conversations.dataset.cases, settings.only) if case.converses], 1)
        yield from map(recording, conversations.planned)


def why_left_out(recording: Recording, checker: Checker) -> LeftOut | None:
    """Why a recording cannot be audited, in words that hold none of its text. None if it can be."""
    reason = _obstacle(recording, checker)
    return LeftOut(scenario=recording.case.id, sessions=recording.sessions, reason=reason) if reason else None


def _obstacle(recording: Recording, checker: Checker) -> str | None:
    case, seen = recording.case, recording.seen
    if seen.gap or not seen.turns:
        return seen.gap or "Its session holds no turn."
    if checker.needs_account(case):
        return "Its checks read an artifact or a source in AWS, and an audit makes no request."
    judgements = list(checker.judgements(case, seen))
    if failed := [judgement.evaluator for judgement in judgements if judgement.status is Status.FAIL]:
        return f"It fails {listing(dict.fromkeys(failed))}."
    undecided = (judgement for judgement in judgements if judgement.status.missing)
    return next((f"{judgement.evaluator} could not be decided. {judgement.cause}" for judgement in undecided), None)
