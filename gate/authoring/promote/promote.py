"""Writing promoted scenarios and samples. Both files are worked out in full before either is touched."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from gate.authoring.promote import failures as promote
from gate.authoring.promote.personal import Anonymiser
from gate.clients.bundle import Clients
from gate.clients.files import replace_content
from gate.config.settings import Settings
from gate.judges.admission.samples import Sample, as_lines, read_samples
from gate.model.errors import BadInput, listing
from gate.model.results import Report, read_report
from gate.model.values import Document, as_text
from gate.parsing.decisions import Reviewed, read_decisions
from gate.suite.appending import at_the_end, existing_suite, with_scenarios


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
        """Yields what it did."""
        self._check()
        report = None if self.session else read_report(self.report)
        reviewed = promote.failed_in(report, self.ids) if report else []
        reviewed += read_decisions(self.decisions, report) if self.decisions and report else []
        drafts = self._drafts(report, reviewed, settings, clients) if self.to else []
        judged = promote.samples_of(reviewed) if self.samples else []
        if self.samples and not judged:
            raise BadInput("None of these judgements is a rubric judge's, so none can be an admission sample.")
        everything = as_text([drafts, [item.trial.subject for item in judged]]).replace("\\n", " ")
        anonymiser = Anonymiser(clients.secrets, self.redact, everything)
        changes = []
        if self.to:
            changes.append(
                _for_the_suite(self.to, [promote.golden(draft, anonymiser) for draft in drafts], settings.ignore_keys)
            )
        if self.samples and report:
            samples = [promote.sample(report, item, str(self.by), anonymiser) for item in judged]
            changes.append(_for_the_samples(self.samples, samples))
        for path, content, said in changes:
            if content:
                replace_content(path, content)
            yield said
        if any(content for _, content, _ in changes):
            yield (
                f"Personal details replaced: {anonymiser.count}. Patterns miss some, such as most names, "
                "so read what was added before you commit it."
            )

    def _check(self) -> None:
        if bool(self.session) == bool(self.ids or self.decisions):
            raise BadInput("Say what to promote: scenario ids or --decisions from a report, or else --session.")
        if not (self.to or self.samples):
            raise BadInput("Say where it goes: --to SUITE for a scenario, --samples FILE.jsonl for admission samples.")
        if self.samples and (self.session or not (self.by or "").strip() or self.samples.suffix != ".jsonl"):
            raise BadInput("--samples takes a .jsonl file. It needs a report, and --by to say who gave the labels.")

    def _drafts(
        self, report: Report | None, reviewed: list[Reviewed], settings: Settings, clients: Clients
    ) -> list[Document]:
        if report:
            failures = list(promote.failures_of(report, reviewed, settings, clients, self.within))
        else:
            failures = [promote.fetch_session(str(self.session), settings, clients, self.within)]
        if not failures and not self.samples:
            raise BadInput("The decisions confirm no failure, so there is nothing to promote.")
        if len(failures) > 1 and (self.expected or self.assertion):
            raise BadInput("--expected and --assertion are about one scenario. Promote them one at a time.")
        drafts = [promote.draft(failure, self.expected, self.assertion) for failure in failures]
        names_files = any({"rubrics", "artifacts"} & draft.keys() for draft in drafts)
        if (
            names_files
            and report
            and self.to
            and Path(str(report.run.dataset)).resolve().parent != self.to.resolve().parent
        ):
            raise BadInput(
                f"The scenario names files beside {report.run.dataset}. Promote it to a suite in that folder."
            )
        return drafts


Change = tuple[Path, bytes | None, str]


def _for_the_suite(path: Path, scenarios: list[Document], ignore_keys: Sequence[str]) -> Change:
    known = {scenario.id for scenario in existing_suite(path, ignore_keys).suite.scenarios}
    new = {scenario["id"]: scenario for scenario in scenarios if scenario["id"] not in known}
    if not new:
        return path, None, f"{path} already holds every confirmed failure."
    expectations = {"expected", "assertions", "checks", "rubrics", "expected_trajectory", "as"}
    bare = [name for name, s in new.items() if not any(expectations & part.keys() for part in (s, *s.get("turns", ())))]
    advice = f" Nothing is expected of {listing(bare)} yet: give it expected, assertions or checks." if bare else ""
    return path, with_scenarios(path, list(new.values()), ignore_keys), f"Added to {path}: {listing(new, 20)}.{advice}"


def _for_the_samples(path: Path, samples: list[Sample]) -> Change:
    labels = {(sample.assertion, sample.sample): sample.expected for sample in read_samples(path)}
    original = path.read_bytes().decode() if path.exists() else ""
    if original.lstrip("\ufeff \r\n").startswith("["):
        raise BadInput(f"{path} is one JSON list. Write it with one sample a line.")
    new = []
    for sample in samples:
        key = sample.assertion, sample.sample
        new += [] if key in labels else [sample]
        if labels.setdefault(key, sample.expected) != sample.expected:
            raise BadInput(f"The sample {key[1]} of {key[0]} would be labelled both pass and fail. Settle on one.")
    if not new:
        return path, None, f"{path} already holds these samples."
    _, added = at_the_end(original, as_lines(new))
    return path, (original + added).encode(), f"Samples added to {path}: {len(new)}. Admit the judge again."
