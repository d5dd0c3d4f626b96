"""Promoting failures to scenarios and samples. Both files are worked out in full before either is written."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from gate.authoring.promote.adding import Change, add_samples, add_scenarios
from gate.authoring.promote.failures import Failure, failed_in, failures_of, fetch_session
from gate.authoring.promote.personal import Anonymiser, details_in
from gate.authoring.promote.reading import report_about, sources_of, without_garbage_collection
from gate.authoring.promote.samples import sample, samples_of
from gate.authoring.promote.scenarios import anonymised, scenario_of
from gate.clients.bundle import Clients
from gate.clients.files import replace_content
from gate.config.settings import Settings
from gate.model.errors import BadInput
from gate.model.results import Report, Status
from gate.model.values import as_text
from gate.parsing.decisions import Reviewed, read_decisions, scenarios_decided_in


@dataclass(frozen=True)
class Promotion:
    """The options of `agentcore-eval promote`."""

    ids: Sequence[str]
    report: Path
    decisions: Path | None
    session: str | None
    within: str
    to: Path | None
    samples: Path | None
    by: str | None
    expected: str | None
    assertion: Sequence[str]
    redact: Sequence[str]

    def carry_out(self, settings: Settings, clients: Clients) -> Iterator[str]:
        """Write the files, and yield a sentence about each."""
        self._check()
        with without_garbage_collection():
            changes, replaced = self._changes(settings, clients)
        for change in changes:
            if change.content:
                replace_content(change.path, change.content)
            yield change.message
        if any(change.content for change in changes):
            yield (
                f"Personal details replaced: {replaced}. Patterns miss some, such as most names, "
                "so read what was added before you commit it."
            )

    def _check(self) -> None:
        if bool(self.session) == bool(self.ids or self.decisions):
            raise BadInput("Say what to promote: scenario ids or --decisions from a report, or else --session.")
        if not (self.to or self.samples):
            raise BadInput("Say where it goes: --to SUITE for a scenario, --samples FILE.jsonl for admission samples.")
        if self.samples and (self.session or not (self.by or "").strip() or self.samples.suffix != ".jsonl"):
            raise BadInput("--samples takes a .jsonl file. It needs a report, and --by to say who gave the labels.")

    def _changes(self, settings: Settings, clients: Clients) -> tuple[list[Change], int]:
        """The files' new content, and how many personal details were replaced in it."""
        report, reviewed = (None, []) if self.session else self._reviews()
        judged = samples_of(reviewed) if self.samples else []
        if self.samples and not judged:
            raise BadInput("None of these judgements is a rubric judge's, so none can be an admission sample.")
        failures = self._failures(report, reviewed, settings, clients) if self.to else []
        folder = self.to.parent if self.to else Path()
        scenarios = [scenario_of(failure, folder, self.expected, self.assertion) for failure in failures]
        everything = as_text([scenarios, [item.trial.subject for item in judged]]).replace("\\n", " ")
        # A suite's own prompts were written to be committed, and must go on finding the agent's test data.
        recorded = (failure for failure in failures if not failure.source or failure.source.case.scenario.session_id)
        details = details_in(turn for failure in recorded for turn in failure.turns)
        anonymiser, changes = Anonymiser(clients.secrets, self.redact, everything, details), []
        if self.to and scenarios:
            cleaned = [anonymised(scenario, anonymiser) for scenario in scenarios]
            sources = [failure.source for failure in failures if failure.source]
            changes.append(add_scenarios(self.to, cleaned, sources, settings.ignore_keys))
        elif self.to:
            changes.append(Change(self.to, None, f"The decisions confirm no failure, so {self.to} is unchanged."))
        if self.samples and report:
            samples = [sample(report, item, str(self.by), anonymiser) for item in judged]
            changes.append(add_samples(self.samples, samples))
        return changes, anonymiser.count

    def _reviews(self) -> tuple[Report, list[Reviewed]]:
        """The report, and its judgements that were named or decided on."""
        decided = scenarios_decided_in(self.decisions) if self.decisions else set()
        report = report_about(self.report, decided.union(self.ids))
        return report, failed_in(report, self.ids) + (read_decisions(self.decisions, report) if self.decisions else [])

    def _failures(
        self, report: Report | None, reviewed: list[Reviewed], settings: Settings, clients: Clients
    ) -> list[Failure]:
        if not report:
            return [fetch_session(str(self.session), settings, clients, self.within)]
        confirmed = [item for item in reviewed if item.truth is Status.FAIL]
        scenarios = list({item.scenario.id: item.scenario for item in confirmed}.values())
        if not scenarios and not self.samples:
            raise BadInput("The decisions confirm no failure, so there is nothing to promote.")
        if len(scenarios) > 1 and (self.expected or self.assertion):
            raise BadInput("--expected and --assertion are about one scenario. Promote them one at a time.")
        failures = list(failures_of(report, confirmed, sources_of(scenarios, report, self.report, settings)))
        if not report.run.is_traffic:
            return failures
        # A report on traffic holds scores, and no conversation.
        fetched = (fetch_session(failure.origin["session"], settings, clients, self.within) for failure in failures)
        return [replace(failure, turns=session.turns) for failure, session in zip(failures, fetched, strict=True)]
