"""One run's dealings with the past: its baseline, read before anything is spent, and its place in the archive."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path

from gate.archive.baseline import Baseline, from_archive, from_file, unfit
from gate.archive.runs import LOCAL, OTHER, Archive, Manifest, line_of
from gate.archive.stores import store_at
from gate.clients.bundle import Clients
from gate.config.settings import Settings
from gate.model.errors import BadInput, CallFailed, GateError, Unmeasurable
from gate.model.results import Checkout, Findings, PastRun, Report, unmeasured
from gate.model.values import fingerprint
from gate.verdict.compare import compare
from gate.verdict.conclude import conclude

RUNS_REMEMBERED = 20
Files = Callable[[], Mapping[str, bytes]]


def gate_key(dataset: Path | str | None, source: str | None) -> str:
    """Keeps apart the gates that share an archive. Where a live run's spans came from makes no difference."""
    kind = source if source in ("stored", "batch", "online") else "live"
    return f"{kind}-{fingerprint(dataset and os.path.relpath(dataset))}"


class History:
    def __init__(
        self, settings: Settings, checkout: Checkout, clients: Clients, gate: str, *, is_own: bool = True
    ) -> None:
        """`is_own` is false for a run that says nothing about the code that is checked out."""
        self._settings, self._clients, self._gate = settings, clients, gate
        self._archive = Archive(store_at(settings.archive, clients.aws)) if settings.archive else None
        outside = LOCAL if checkout == Checkout() else None
        own = line_of(checkout.branch) if checkout.branch else outside
        self._line = own if is_own and not (settings.shard or settings.only) else None
        word, _, named = (settings.baseline or "").partition(":")
        wants_archive = word.casefold() == "archive"
        if wants_archive and not self._archive:
            raise BadInput(f"baseline: {settings.baseline} needs the archive input too.")
        branch = (wants_archive and named.strip()) or checkout.base_branch or checkout.branch
        self.baseline: Baseline | None = None
        self._past: list[Manifest] = []
        self._previous: str | None = None
        if self._archive:
            self._recall(self._archive, line_of(branch) if branch else outside, as_baseline=wants_archive)
        if settings.baseline and not wants_archive:
            self.baseline = from_file(settings.baseline, settings.shard, ", ".join(settings.only) or None)
        self._lack = (
            f"the archive has no whole run of this suite {f'on {branch}' if branch else 'without a branch'}"
            if wants_archive
            else f"{settings.baseline} does not exist"
        )

    def _recall(self, archive: Archive, line: str | None, *, as_baseline: bool) -> None:
        try:
            entries = archive.entries(f"{line}/{self._gate}")[-RUNS_REMEMBERED:] if line else []
            self._past = archive.manifests(entries)
            if as_baseline and entries:
                self.baseline = from_archive(archive, entries[-1], self._past[-1])
            if self._line:
                own = entries if line == self._line else archive.entries(f"{self._line}/{self._gate}")
                self._previous = own[-1].id if own else None
        except CallFailed as error:
            raise Unmeasurable(f"The archive cannot be used: {error}") from None

    def claim(self) -> None:
        """Find out that the archive cannot be written before anything is spent."""
        try:
            if self._archive and self._line:
                self._archive.claim()
        except CallFailed as error:
            raise Unmeasurable(f"The archive cannot be used: {error}") from None

    def conclude(self, findings: Findings, files: Files) -> Report:
        if self._settings.baseline and not self.baseline:
            note = f"There is no baseline yet: {self._lack}. Nothing was compared."
            findings = findings.replace(notes=(note, *findings.notes))
        # A run that never got going lacks scenarios and evaluators that nobody removed.
        began = any(not j.status.missing for scenario in findings.scenarios for j in scenario.judgements())
        comparison = compare(self.baseline.findings, findings, self.baseline.name) if self.baseline and began else None
        history = tuple(_past_run(manifest, findings) for manifest in self._past)
        report = conclude(findings, comparison).replace(history=history)
        if not self._archive:
            return report
        line = self._line if self._line and not report.run.is_partial and not unfit(report) else OTHER
        try:
            self._clients.cancellation.check()
            previous = None if line == OTHER else self._previous
            name = self._archive.add(f"{line}/{self._gate}", report, files(), previous)
        except (GateError, OSError) as error:
            cause = self._clients.secrets.scrub(f"The run was not archived. {error}")
            self._clients.console.warn(cause)
            if line == OTHER or self._clients.cancellation.cause:
                return report.replace(notes=(*report.notes, cause))
            # Later runs would be compared with a stale baseline, and nobody would know.
            findings = findings.replace(judgements=(*findings.judgements, unmeasured("archive", cause)))
            return conclude(findings, comparison).replace(history=history)
        self._clients.console.info(f"The run is archived as {name}.")
        return report.replace(archived_as=name)


def _past_run(manifest: Manifest, findings: Findings) -> PastRun:
    alike = [c.id for c in findings.criteria if manifest.definitions.get(c.id) == c.fingerprint]
    scores = {name: manifest.scores.get(name) for name in alike}
    return PastRun(started=manifest.started, commit=manifest.commit, scores=scores)
