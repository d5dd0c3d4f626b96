"""The admit command: from where the answers come, to the summary and the record."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from gate.authoring.admit.summary import summary_lines
from gate.clients.bundle import Clients
from gate.clients.files import claim_folder, write_file
from gate.clients.models import model_in
from gate.config.settings import Settings
from gate.judges.admission.calibration import Calibration, ask_repeatedly
from gate.judges.admission.decision import AdmissionResult, Observed, admission_results
from gate.judges.admission.record import write_record
from gate.judges.admission.samples import Sample, add_samples, answers_from, as_lines, read_lines, read_samples
from gate.judges.cache import AnswerCache
from gate.judges.evidence.judge import ModelJudge
from gate.judges.evidence.rubric import Admission, RubricFile, load_rubric
from gate.judges.local import RECORD
from gate.judges.local import admission as local
from gate.judges.local.questions import ASSERTIONS, CLAIMS
from gate.model.budget import Budget
from gate.model.errors import BadInput, listing
from gate.model.results import Kind, Report, read_report
from gate.model.values import as_text, validating
from gate.parsing.decisions import Reviewed, read_decisions

Say = Callable[[str], None]


@dataclass(frozen=True)
class AdmitOptions:
    """The admit command's own options. With no rubric and no file of answers, it tests the local judge."""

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
        if len(self._origins) > 1:
            raise BadInput(
                "Give only one of RUBRIC, --verdicts, --managed and --decisions. Only RUBRIC takes --decisions too."
            )
        if bool(self.decisions) != bool(self.report):
            raise BadInput("--decisions and --report go together: the exported decisions, and that run's report.json.")
        if self.rubric and (self.accuracy or self.detect or self.times):
            raise BadInput(
                f"Set accuracy, detect and repeats under admission in {self.rubric}, where the gate reads them."
            )
        if self.is_local_judge and (self.accuracy or self.detect or self.times):
            raise BadInput("The local judge is admitted by a fixed rule. Remove --accuracy, --detect and --repeats.")
        if self.save and self.save.exists() and any(self.save.samefile(p) for p in self._inputs() if p.exists()):
            raise BadInput(f"--save would overwrite {self.save}. Choose another name.")

    @property
    def _origins(self) -> list[Path]:
        return [path for path in (self.rubric or self.decisions, self.verdicts, self.managed) if path]

    @property
    def is_local_judge(self) -> bool:
        return not self._origins

    def _inputs(self) -> list[Path]:
        named = [path for path in (self.verdicts, self.managed, self.decisions, self.report) if path]
        return named + (load_rubric(self.rubric).files if self.rubric else [])

    def reviews(self) -> tuple[Report, list[Reviewed]]:
        """The decisions about judges, as opposed to code."""
        assert self.decisions and self.report
        report = read_report(self.report)
        return report, [r for r in read_decisions(self.decisions, report) if r.judgement.kind is Kind.QUALITY]


def admit(options: AdmitOptions, settings: Settings, project: Path, clients: Clients, say: Say) -> bool:
    """Test a judge, say how it did, and return whether it may gate. `project` is the config file's folder."""
    budget = Budget(settings.token_budget)
    if options.save:
        claim_folder(options.save.parent)
    if options.is_local_judge:
        return _admit_local_judge(settings, project / RECORD, options, clients, budget, say)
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
    return not any(result.objections for result in _present(answers, admission_results(answers, policy), options, say))


def _admit_local_judge(
    settings: Settings, record: Path, options: AdmitOptions, clients: Clients, budget: Budget, say: Say
) -> bool:
    if not (model := model_in(settings)):
        raise BadInput(
            "There is no judge to test. Give --model, or set model in agentcore-eval.yaml; "
            "or give one of RUBRIC, --verdicts, --managed and --decisions."
        )
    claim_folder(record.parent)
    questions, repeats = local.labelled_questions(), local.POLICY.repeats
    clients.console.info(f"Asking {model.name} about {len(questions)} samples, {repeats} times each.")
    answers = ask_repeatedly(ModelJudge(model, clients, budget, AnswerCache()), questions, repeats, clients, budget)
    results = _present(answers, local.results_of(answers), options, say)
    clients.console.info(f"The judge used {budget.spent:,} tokens.")
    say(f"Wrote {local.write_record(record, model, answers)}. Commit it, and give each run the same model.")
    refused = [result.assertion for result in results if result.objections]
    if advisory := [claim for claim in CLAIMS if claim in refused]:
        say(f"The judge's answers about {' and '.join(advisory)} stay advisory. Try a more capable model.")
    if local.WITHOUT_SPANS in refused and ASSERTIONS not in refused:
        say("It may judge assertions only in runs that read spans. With traces set to none, they are inconclusive.")
    say("The samples are general and model-labelled. They do not show how well it judges your agent's own subject.")
    return not refused


def _admit_rubric(file: RubricFile, options: AdmitOptions, clients: Clients, budget: Budget, say: Say) -> bool:
    gates = [assertion.id for assertion in file.rubric.gating]
    if not file.rubric.assertions and not file.record.exists():
        raise BadInput(f"{file.path} has no assertions, and code checks need no admission.")
    claim_folder(file.record.parent)
    samples = read_samples(file.samples)
    reviewed = _new_samples(options, file, samples, clients) if options.decisions else []
    names = {(sample.assertion, sample.sample) for sample in reviewed}
    relabelled = {sample.key for sample in samples if (sample.assertion, sample.sample) in names}
    samples = [sample for sample in samples if sample.key not in relabelled]
    calibration = Calibration(file, samples + reviewed, clients)
    if options.decisions:
        add_samples(file.samples, reviewed, relabelled)
        if relabelled:
            clients.console.info(f"The decisions changed the label of {listing(sorted(key[1] for key in relabelled))}.")
        clients.console.info(f"Added {len(reviewed)} reviewed samples to {file.samples}. Read them before you commit.")
    if shortages := list(calibration.shortages()):
        for name, shortage in shortages:
            say(f"{name}: refused. {shortage}")
        say(f"No judge was asked. Add pairs to {file.samples}, or mark these assertions advisory.")
        return False
    answers = calibration.run(budget)
    found = _present(answers, admission_results(answers, file.rubric.admission), options, say)
    clients.console.info(f"The judge used {budget.spent:,} tokens.")
    say(f"Wrote {write_record(file, samples + reviewed, answers)}, which the gate reads beside the rubric.")
    if len(gates) < len(file.rubric.assertions):
        say("An advisory assertion does not gate. Remove advisory from it, and admit again.")
    return not any(result.objections for result in found if result.assertion in gates or not gates)


def _new_samples(options: AdmitOptions, file: RubricFile, known: list[Sample], clients: Clients) -> list[Sample]:
    """The reviewed judgements that are new or relabelled, as samples. Personal details are replaced."""
    from gate.authoring.promote import samples as promote
    from gate.authoring.promote.personal import Anonymiser

    report, reviews = options.reviews()
    ids, taken = {assertion.id for assertion in file.rubric.assertions}, {sample.key for sample in known}
    judged = [reviewed for reviewed in promote.samples_of(reviews) if reviewed.judgement.evaluator in ids]
    anonymiser = Anonymiser(clients.secrets, (), as_text([r.trial.subject for r in judged]).replace("\\n", " "))
    samples = (promote.sample(report, reviewed, "a reviewer of the report", anonymiser) for reviewed in judged)
    latest = {(sample.assertion, sample.sample): sample for sample in samples}
    return [sample for sample in latest.values() if sample.key not in taken]


def _present(
    answers: list[Observed], found: list[AdmissionResult], options: AdmitOptions, say: Say
) -> list[AdmissionResult]:
    if options.save:
        write_file(options.save, as_lines(answers))
    for result in found:
        say("\n".join(summary_lines(result)))
    return found
