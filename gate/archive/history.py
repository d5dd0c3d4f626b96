"""One run's dealings with earlier ones: its baseline, read before anything is spent, and its place in the archive."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager

from gate.archive.baseline import Baseline, baseline_in_file, why_unfit
from gate.archive.contents import TRACES, describe_missing_traces
from gate.archive.places import LOCAL, OTHER, baseline_folders, gates_to_compare, kind_of, own_folder
from gate.archive.runs import Archive, ArchivedRun, Manifest
from gate.archive.stores import store_at
from gate.clients.bundle import Clients
from gate.config.settings import Settings
from gate.model.errors import BadInput, CallFailed, GateError, Unmeasurable
from gate.model.results import Checkout, Comparison, Findings, Judgement, PastRun, Report, unmeasured
from gate.verdict.compare import compare
from gate.verdict.conclude import conclude

RUNS_REMEMBERED = 20
MOST_GATES_SEARCHED = 20  # for a suite that has been renamed
Files = Callable[[], Mapping[str, bytes]]


class History:
    """The baseline and the archive of one run."""

    def __init__(
        self, settings: Settings, checkout: Checkout, clients: Clients, gate: str, *, is_own: bool = True
    ) -> None:
        """`is_own` is false for a run that says nothing about the code that is checked out."""
        self._settings, self._checkout, self._clients, self._gate = settings, checkout, clients, gate
        self._compared_gates = gates_to_compare(gate, settings)
        self._archive = Archive(store_at(settings.archive, clients.aws)) if settings.archive else None
        self._folder = own_folder(checkout) if is_own and not (settings.shard or settings.only) else None
        word, _, branch = (settings.baseline or "").partition(":")
        self._compares_with_archive = word.casefold() == "archive"
        if self._compares_with_archive and not self._archive:
            raise BadInput(f"baseline: {settings.baseline} needs the archive input too.")
        self._named_branch = (branch.strip() or None) if self._compares_with_archive else None
        self.baseline: Baseline | None = None
        self._past: dict[ArchivedRun, Manifest] = {}  # oldest first
        self._previous: str | None = None
        if self._archive:
            with _using_the_archive():
                self._recall(self._archive)
        if settings.baseline and not self._compares_with_archive:
            self.baseline = baseline_in_file(settings.baseline, settings, checkout.commit)

    def claim(self) -> None:
        """Find out that the archive cannot be written before anything is spent."""
        if self._archive and self._folder:
            with _using_the_archive():
                self._archive.claim()

    def conclude(self, findings: Findings, files: Files) -> Report:
        """Compare the findings with the baseline, give the verdict, and archive the run with these files."""
        # A run that never got going lacks scenarios and evaluators that nobody removed.
        began = any(not j.status.missing for scenario in findings.scenarios for j in scenario.judgements())
        if began and self._archive and self._compares_with_archive:
            try:
                self._look_for_the_same_evaluators(self._archive, findings)
                self._look_under_other_names(self._archive, findings)
            except GateError as error:
                findings = _with(findings, unmeasured("archive", f"No baseline could be read. {error}"))
        comparison = compare(self.baseline.findings, findings, self.baseline.name) if self.baseline and began else None
        report = self._report(findings, comparison)
        return self._archived(self._archive, report, files) if self._archive else report

    def _recall(self, archive: Archive) -> None:
        runs: list[ArchivedRun] = []
        for folders in baseline_folders(self._checkout, self._named_branch):
            places = (f"{folder}/{gate}" for folder in folders for gate in self._compared_gates)
            runs = runs or sorted(run for place in places for run in archive.entries(place))
        self._past = dict(zip(runs[-RUNS_REMEMBERED:], archive.manifests(runs[-RUNS_REMEMBERED:]), strict=True))
        if runs and self._compares_with_archive:
            self.baseline = self._baseline_at(archive, runs[-1], self._past[runs[-1]])
        if self._folder:
            own = [run for run in runs if (run.folder, run.gate) == (self._folder, self._gate)]
            own = own or archive.entries(f"{self._folder}/{self._gate}")
            self._previous = own[-1].id if own else None
            if own and self._is_overtaken_by(archive, own[-1]):
                self._folder = None

    def _is_overtaken_by(self, archive: Archive, newest: ArchivedRun) -> bool:
        """Whether this is a re-run of an old workflow run, which must not take a later commit's place as baseline."""
        if self._checkout.attempt == 1:
            return False
        ours, theirs = self._checkout.run_id or "", archive.report(newest, archive.manifest(newest)).run.run_id or ""
        return ours.isdecimal() and theirs.isdecimal() and int(ours) < int(theirs)

    def _baseline_at(self, archive: Archive, run: ArchivedRun, manifest: Manifest) -> Baseline:
        # A regression becomes the standard only once a later commit builds on it in the base branch.
        checkout, report = self._checkout, archive.report(run, manifest)
        base = self._named_branch or checkout.base_branch or checkout.branch
        is_of_the_base = run.folder != LOCAL and report.run.branch == base
        return Baseline.of(report, run.id, is_rerun=not is_of_the_base or manifest.commit == checkout.commit)

    def _look_for_the_same_evaluators(self, archive: Archive, findings: Findings) -> None:
        """Pass over newer runs that share no evaluator with this one, such as a quick run of the checks alone."""
        wanted = {(criterion.id, criterion.fingerprint) for criterion in findings.criteria if criterion.averaged}
        if not self.baseline or wanted & {(c.id, c.fingerprint) for c in self.baseline.findings.criteria}:
            return
        if alike := [run for run, manifest in self._past.items() if wanted & manifest.definitions.items()]:
            self.baseline = self._baseline_at(archive, alike[-1], self._past[alike[-1]])

    def _look_under_other_names(self, archive: Archive, findings: Findings) -> None:
        """Take the baseline from the gate that has most of these scenarios, if the suite was renamed or moved."""
        if findings.run.is_traffic or (self.baseline and self.baseline.likeness_to(findings)):
            return
        for folders in baseline_folders(self._checkout, self._named_branch):
            runs = sorted(run for folder in set(folders) for run in archive.entries(folder) if run.folder == folder)
            newest = {run.gate: run for run in runs if kind_of(run.gate) in map(kind_of, self._compared_gates)}
            searched = sorted(newest.values(), reverse=True)[:MOST_GATES_SEARCHED]
            candidates = (self._baseline_at(archive, run, archive.manifest(run)) for run in searched)
            best = max(candidates, key=lambda candidate: candidate.likeness_to(findings), default=None)
            if best and best.likeness_to(findings):
                self.baseline = best
                return

    def _report(self, findings: Findings, comparison: Comparison | None) -> Report:
        report = conclude(findings, comparison)
        return report.replace(
            history=tuple(_past_run(manifest, findings) for manifest in self._past.values()),
            not_compared=self._why_there_is_no_baseline(),
            kept_baseline=self.baseline.kept_by(report) if self.baseline and self._settings.baseline else None,
        )

    def _why_there_is_no_baseline(self) -> str | None:
        if self.baseline or not self._settings.baseline:
            return None
        branch = self._named_branch or self._checkout.base_branch or self._checkout.branch
        lack = f"{self._settings.baseline} does not exist"
        if self._compares_with_archive:
            lack = "the archive has no complete run of this suite" + (f" on {branch}" if branch else "")
        return f"There is no baseline yet: {lack}. Nothing was compared."

    def _archived(self, archive: Archive, report: Report, files: Files) -> Report:
        folder = self._folder if self._folder and not report.run.is_partial and not why_unfit(report) else OTHER
        try:
            self._clients.cancellation.check()
            contents = files()
            if lack := describe_missing_traces(report, contents.get(TRACES)):
                self._clients.console.warn(note := f"The archived run is incomplete: {lack}")
                report = report.replace(notes=(note, *report.notes))
            previous = None if folder == OTHER else self._previous
            name = archive.add(f"{folder}/{self._gate}", report, contents, previous)
        except (GateError, OSError) as error:
            cause = self._clients.secrets.scrub(f"The run was not archived. {error}")
            self._clients.console.warn(cause)
            if folder == OTHER or self._clients.cancellation.cause:
                return report.replace(notes=(*report.notes, cause))
            # Later runs would be compared with a stale baseline, and nobody would know.
            return self._report(_with(report, unmeasured("archive", cause)), report.comparison)
        self._clients.console.info(f"The run is archived as {name}.")
        return report.replace(archived_as=name)


@contextmanager
def _using_the_archive() -> Iterator[None]:
    try:
        yield
    except CallFailed as error:
        raise Unmeasurable(f"The archive cannot be used: {error}") from None


def _with(findings: Findings, judgement: Judgement) -> Findings:
    return findings.replace(judgements=(*findings.judgements, judgement))


def _past_run(manifest: Manifest, findings: Findings) -> PastRun:
    alike = [c.id for c in findings.criteria if manifest.definitions.get(c.id) == c.fingerprint]
    scores = {name: manifest.scores.get(name) for name in alike}
    return PastRun(started=manifest.started, commit=manifest.commit, scores=scores)
