"""The stored mode: sessions are read from trace files."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from gate.archive.places import gate_key
from gate.clients.bundle import Clients
from gate.conversation.stored import StoredConversations
from gate.engine.measurement import Parts
from gate.engine.plan import Plan
from gate.engine.saved_runs import SavedRuns
from gate.engine.suite_run import SuiteRun
from gate.engine.trials import Trials
from gate.model.redaction import Redactor
from gate.model.results import Findings
from gate.model.values import Json
from gate.report.folder import OutputFolder
from gate.sources.saved import serialised

TRIALS_AT_ONCE = 160


class StoredRun(SuiteRun):
    """A run that scores conversations from their traces, without the agent.

    The redactor must already know what the suite forbids, to put that text back where a trace has a stand-in.
    """

    def __init__(
        self,
        plan: Plan,
        clients: Clients,
        redactor: Redactor,
        folder: OutputFolder,
        parts: Parts,
        earlier_answers: Mapping[str, Json] = {},
    ) -> None:
        self.conversations = StoredConversations(plan.settings.traces, plan.dataset, restore=redactor.restored)
        self._saved_runs = SavedRuns(plan.settings.traces, self.conversations.traces.ids)
        if "repeats" not in plan.settings.model_fields_set:
            repeats = max(self._saved_runs.repeats, self.conversations.traces.repeats)
            plan = replace(plan, settings=plan.settings.replace(repeats=repeats))
        super().__init__(plan, self.conversations.dataset, clients, redactor, folder, parts, earlier_answers)
        self.gate, self._clients = gate_key(plan.dataset.path, "stored"), clients
        self.cases = self.dataset.cases[len(plan.dataset.cases) :]
        self.conversations.plan(self.selected, plan.settings.repeats)

    def measure(self) -> Findings:
        trials = Trials(self.selected, self.conversations, self.scorer, self._clients)
        # Work that never waits is quickest on one thread.
        trials.run(TRIALS_AT_ONCE if self.scorer.waits_on_services else 1)
        return self._saved_runs.added_to(self._findings(trials, source="stored"), self.plan.dataset)

    def archive_files(self, findings: Findings) -> Mapping[str, bytes]:
        return self._archive_files(findings, self._traces())

    def _traces(self) -> Iterator[bytes]:
        cases = {session_id: planned.case for planned in self.conversations.planned for session_id in planned.stored}
        for session_id, case in cases.items():
            # An incomplete session is left out, since its saved form would hide what it lacks.
            if not (session := self.conversations.traces.read(session_id)).gaps:
                yield serialised(session, case, self._redactor).encode()

    def close(self) -> None:
        self.conversations.traces.close()
