"""Putting a trial's subject together: its conversation, its artifacts and its rubrics' sources."""

import time
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from gate.checks.subject import FROM_THE_REPLY, TrialSubject, artifact_in_reply, artifact_judgement
from gate.clients.bundle import Clients
from gate.judges.evidence.artifacts import ArtifactReader, Unusable, check_address, is_per_session, is_remote
from gate.judges.evidence.question import shown_document
from gate.judges.evidence.rubric import RubricFile
from gate.model.errors import BadInput, CallFailed
from gate.model.results import Judgement, Kind, unmeasured
from gate.model.values import Document, Json, as_text, fingerprint
from gate.suite.cases import Case, Dataset
from gate.suite.observation import Observation

LARGEST_KEPT_SOURCE = 4000  # characters; a larger one would be repeated in the report for every trial
SOURCES = "sources"


class SubjectBuilder:
    """The reader of a suite's artifacts and sources, which adds them to each trial's subject."""

    def __init__(self, clients: Clients, dataset: Dataset, files: Sequence[RubricFile], *, is_live: bool) -> None:
        """Read the sources on disk, before anything is spent, and before an agent could change them."""
        self._clients, self._folder, self._reader = clients, dataset.folder, ArtifactReader(clients)
        self._written_after = time.time() if is_live else None
        self._declared: dict[str, RubricFile] = {}
        self._fixed: Document = {}
        self._too_large: set[str] = set()
        for file in files:
            self._declare(file)
        for case in dataset.cases:
            for name, address in case.scenario.artifacts.items():
                where = f"The artifact {name} of {case.id}"
                check_address(address, where, has_session=bool(case.scenario.turns or case.scenario.session_id))
                if address == FROM_THE_REPLY and not (case.converses or case.direct):
                    raise BadInput(f"{where} is to come from the reply, and the scenario has no prompt. Name a file.")
        places = [file.rubric.sources[name] for name, file in self._declared.items()]
        self.waits_on_services = any(is_remote(place) and is_per_session(place) for place in places) or any(
            is_remote(address) for case in dataset.cases for address in case.scenario.artifacts.values()
        )

    def _declare(self, file: RubricFile) -> None:
        for name, source in file.rubric.sources.items():
            check_address(source, f"{file.path}, source {name}", has_session=True)
            first = self._declared.setdefault(name, file)
            if first.location_of(name) != file.location_of(name):
                raise BadInput(f"{first.path} and {file.path} give the name {name} to different sources. Rename one.")
            if first is file and not is_remote(source) and not is_per_session(source):
                self._read_fixed(name)

    def prepare(self) -> None:
        """Read the remote sources before the first prompt, so that every scenario sees the same facts."""
        unread = [
            n for n, f in self._declared.items() if n not in self._fixed and not is_per_session(f.rubric.sources[n])
        ]
        self._clients.concurrently([partial(self._read_fixed, name) for name in unread])

    def _read_fixed(self, name: str) -> None:
        self._fixed[name] = self._reader.fixed_source(name, self._declared[name])
        if len(as_text(self._fixed[name])) > LARGEST_KEPT_SOURCE:
            self._too_large.add(name)

    @property
    def fingerprints(self) -> dict[str, str]:
        return {f"source {name}": fingerprint(value) for name, value in sorted(self._fixed.items())}

    def build(
        self, case: Case, seen: Observation, conversation: TrialSubject, files: Sequence[RubricFile]
    ) -> tuple[TrialSubject, list[Judgement]]:
        """The conversation's subject with its artifacts and sources, and a judgement of whether each could be read."""
        if case.direct or seen.unavailable or not (case.scenario.artifacts or files):
            return conversation, []
        ids = {"actor": seen.sessions[0].id, "session": seen.sessions[-1].id} if seen.sessions else {}
        artifacts: Document = {}
        sources: Document = {}
        judgements: list[Judgement] = []
        for name, address in () if was_rightly_rejected(case, seen) else case.scenario.artifacts.items():
            found = artifact_judgement(name, None)
            try:
                artifacts[name] = self._artifact(address, case, conversation, ids)
            except Unusable as error:
                found = artifact_judgement(name, str(error))
            except CallFailed as error:
                found = unmeasured(found.evaluator, str(error), Kind.CODE)
            judgements.append(found)
        for name, file in {name: each for each in files for name in each.rubric.sources}.items():
            try:
                sources[name] = self._source(name, file, ids)
            except Unusable as error:
                judgements.append(
                    unmeasured(SOURCES, f"The source {name} is absent or malformed.", Kind.CODE, str(error))
                )
            except CallFailed as error:
                judgements.append(unmeasured(SOURCES, f"The source {name} cannot be read: {error}", Kind.CODE))
        unread = next((judgement.cause for judgement in judgements if judgement.cause), None)
        return replace(conversation, artifacts=artifacts, sources=sources, unread=unread), judgements

    def _artifact(self, address: str, case: Case, conversation: TrialSubject, ids: dict[str, str]) -> Json:
        if address != FROM_THE_REPLY:
            return self._reader.artifact(address, self._folder, ids, self._written_after if case.converses else None)
        value, problem = artifact_in_reply(conversation)
        if problem:
            raise Unusable(problem)
        return value

    def _source(self, name: str, file: RubricFile, ids: dict[str, str]) -> Json:
        if name in self._fixed:
            return self._fixed[name]
        if not ids:
            raise CallFailed("it belongs to a session, and this scenario has none.")
        return self._reader.source(file.rubric.sources[name], file.path.parent, ids)

    def for_the_report(self, subject: TrialSubject, facts: set[str] | None) -> Json:
        """What the report keeps of a subject. `facts` are the sources that a judge saw, or None if none was asked."""
        if facts is None:
            return {"artifacts": dict(subject.artifacts)} if subject.artifacts else None
        kept = {name: value for name, value in subject.sources.items() if name in facts - self._too_large}
        return shown_document(subject) | {"sources": kept}


def was_rightly_rejected(case: Case, seen: Observation) -> bool:
    """Whether the request was turned away as the scenario expects, which leaves nothing to judge."""
    return seen.rejected and bool(case.refused_turns(len(case.steps)))


def incompleteness(seen: Observation) -> str | None:
    """Why a model may not judge this conversation. One that was never traced can be judged on its replies."""
    return seen.unavailable if seen.untraced else seen.gap
