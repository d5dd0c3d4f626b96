"""The admit command: from where the answers come, to the summary and the record."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from gate.authoring.admit.summary import summary_lines
from gate.clients.bundle import Clients
from gate.clients.files import claim_folder, write_file
from gate.config.settings import Settings
from gate.judges.admission.calibration import Calibration
from gate.judges.admission.decision import Observed, Standing, standings
from gate.judges.admission.record import write_record
from gate.judges.admission.samples import Sample, answers_from, append, as_lines, read_lines, read_samples
from gate.judges.evidence.rubric import Admission, RubricFile, load_rubric
from gate.model.budget import Budget
from gate.model.errors import BadInput
from gate.model.results import Kind, Report, read_report
from gate.model.values import as_text, validating
from gate.parsing.decisions import Reviewed, read_decisions

Say = Callable[[str], None]


@dataclass(frozen=True)
class AdmitOptions:
    rubric: Path | None = None
    verdicts: Path | None = None
    managed: Path | None = None
    decisions: Path | None = None
    report: Path | None = None
    accuracy: str | None = None
    detect: str | None = None
    times: str | None = None
    save: Path | None = None

    def __post_init__(self) -> None:
        origins = [path for path in (self.rubric or self.decisions, self.verdicts, self.managed) if path]
        if len(origins) != 1:
            raise BadInput(
                "Give one of RUBRIC, --verdicts, --managed and --decisions. Only RUBRIC takes --decisions too."
            )
        if bool(self.decisions) != bool(self.report):
            raise BadInput("--decisions and --report go together: the exported decisions, and that run's report.json.")
        if self.rubric and (self.accuracy or self.detect or self.times):
            raise BadInput(
                f"Set accuracy, detect and repeats under admission in {self.rubric}, where the gate reads them."
            )
        if self.save and self.save.exists() and any(self.save.samefile(p) for p in self._inputs() if p.exists()):
            raise BadInput(f"--save would overwrite {self.save}. Choose another name.")

    def _inputs(self) -> list[Path]:
        named = [path for path in (self.verdicts, self.managed, self.decisions, self.report) if path]
        return named + (load_rubric(self.rubric).files if self.rubric else [])

    def reviews(self) -> tuple[Report, list[Reviewed]]:
        """The decisions about judges, as opposed to code."""
        assert self.decisions and self.report
        report = read_report(self.report)
        return report, [r for r in read_decisions(self.decisions, report) if r.judgement.kind is Kind.QUALITY]


def admit(options: AdmitOptions, settings: Settings, clients: Clients, say: Say) -> bool:
    """Test a judge, say how it did, and return whether it may gate."""
    budget = Budget(settings.token_budget)
    if options.save:
        claim_folder(options.save.parent)
    if options.rubric:
        return _admit_rubric(load_rubric(options.rubric), options, clients, budget, say)
    with validating("Option"):
        policy = Admission.model_validate(
            {"accuracy": options.accuracy, "detect": options.detect, "repeats": options.times}
        )
    if options.managed:
        from gate.authoring.admit.managed import calibrate_evaluators

        answers = calibrate_evaluators(options.managed, policy.repeats, settings.threshold, clients, budget)
    else:
        answers = read_lines(options.verdicts, Observed) if options.verdicts else answers_from(options.reviews()[1])
    if not answers:
        raise BadInput(
            f"{options.verdicts or options.decisions} holds no judge's answer, so there is nothing to admit."
        )
    return not any(standing.objections for standing in _present(answers, standings(answers, policy), options, say))


def _admit_rubric(file: RubricFile, options: AdmitOptions, clients: Clients, budget: Budget, say: Say) -> bool:
    gates = [assertion.id for assertion in file.rubric.gating]
    if not file.rubric.assertions and not file.record.exists():
        raise BadInput(f"{file.path} has no assertions, and code checks need no admission.")
    claim_folder(file.record.parent)
    samples = read_samples(file.samples)
    reviewed = _new_samples(options, file, samples, clients) if options.decisions else []
    calibration = Calibration(file, samples + reviewed, clients)
    if options.decisions:
        append(file.samples, reviewed)
        clients.console.info(f"Added {len(reviewed)} reviewed samples to {file.samples}. Read them before you commit.")
    if shortages := list(calibration.shortages()):
        for name, shortage in shortages:
            say(f"{name}: refused. {shortage}")
        say(f"No judge was asked. Add pairs to {file.samples}, or mark these assertions advisory.")
        return False
    answers = calibration.run(budget)
    found = _present(answers, standings(answers, file.rubric.admission), options, say)
    clients.console.info(f"The judge used {budget.spent:,} tokens.")
    say(f"Wrote {write_record(file, samples + reviewed, answers)}, which the gate reads beside the rubric.")
    if len(gates) < len(file.rubric.assertions):
        say("An advisory assertion does not gate. Remove advisory from it, and admit again.")
    return not any(standing.objections for standing in found if standing.assertion in gates or not gates)


def _new_samples(options: AdmitOptions, file: RubricFile, known: list[Sample], clients: Clients) -> list[Sample]:
    """As promote would write them, with personal details replaced, since they are going to be committed."""
    from gate.authoring.promote import failures as promote
    from gate.authoring.promote.personal import Anonymiser

    report, reviews = options.reviews()
    ids, taken = {assertion.id for assertion in file.rubric.assertions}, {sample.key for sample in known}
    judged = [reviewed for reviewed in promote.samples_of(reviews) if reviewed.judgement.evaluator in ids]
    anonymiser = Anonymiser(clients.secrets, (), as_text([r.trial.subject for r in judged]).replace("\\n", " "))
    samples = (promote.sample(report, reviewed, "a reviewer of the report", anonymiser) for reviewed in judged)
    return list({sample.key: sample for sample in samples if sample.key not in taken}.values())


def _present(answers: list[Observed], found: list[Standing], options: AdmitOptions, say: Say) -> list[Standing]:
    if options.save:
        write_file(options.save, as_lines(answers))
    for standing in found:
        say("\n".join(summary_lines(standing)))
    return found
