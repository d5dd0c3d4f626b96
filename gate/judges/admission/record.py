"""The record of an admission, and whether it still lets a rubric's assertions gate."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from gate.clients.files import write_file
from gate.judges.admission.decision import AdmissionResult, Observed, admission_results
from gate.judges.admission.samples import Sample, read_samples, samples_fingerprint
from gate.judges.evidence.judge import judge_fingerprint
from gate.judges.evidence.rubric import RubricFile
from gate.model.errors import BadInput, listing
from gate.model.values import Value, fingerprint, validating
from gate.parsing.formats import read_text

ADMISSION = "admission"  # what a stale record is reported as, if the rubric has no gating assertion left


class AdmissionRecord(Value):
    """A judge's answers on the samples, and what they are tied to. Each run decides again from the answers."""

    format: Literal[1] = 1
    made: datetime
    model: str
    admitted: tuple[str, ...]  # these must go on gating until a new record says otherwise
    tied_to: dict[str, str]
    answers: tuple[Observed, ...]


def rubric_fingerprint(file: RubricFile) -> str:
    """A fingerprint of all that gates, without advisory assertions, descriptions or the order of assertions."""
    rubric = file.rubric
    gating = sorted(rubric.gating, key=lambda assertion: assertion.id)
    checks = [*rubric.checks, *(check for assertion in gating for check in assertion.applies_if)]
    core = rubric.replace(assertions=tuple(gating), judge=None, guardrail=None)
    return fingerprint(core, [check.source for check in checks if check.source])


def _ties(file: RubricFile, samples: list[Sample]) -> dict[str, str]:
    model, gates = file.rubric.judge, {assertion.id for assertion in file.rubric.gating}
    return {
        "rubric": rubric_fingerprint(file),
        "judge": judge_fingerprint(model.settings) if model and gates else "",
        "samples": samples_fingerprint(sample for sample in samples if sample.assertion in gates),
    }


def write_record(file: RubricFile, samples: list[Sample], answers: list[Observed]) -> Path:
    """Write the record of a rubric's admission beside it."""
    gates = {assertion.id for assertion in file.rubric.gating}
    kept = [answer for answer in answers if answer.assertion in gates]
    model = file.rubric.judge.model if file.rubric.judge else ""
    return save_record(file.record, model, _ties(file, samples), admission_results(kept, file.rubric.admission))


def save_record(path: Path, model: str, ties: dict[str, str], results: list[AdmissionResult]) -> Path:
    record = AdmissionRecord(
        made=datetime.now(UTC).replace(microsecond=0),
        model=model,
        admitted=tuple(result.assertion for result in results if not result.objections),
        tied_to=ties,
        answers=tuple(answer for result in results for answer in result.samples),
    )
    head = record.model_dump_json(indent=1, exclude={"answers"}).removesuffix("\n}")
    lines = ",\n".join(f"  {answer.model_dump_json()}" for answer in record.answers)  # one a line, for review
    return write_file(path, f'{head},\n "answers": [\n{lines}\n ]\n}}\n')


def read_record(path: Path) -> AdmissionRecord:
    with validating(f"{path} is damaged, or from a later release"):
        return AdmissionRecord.model_validate_json(read_text(path))


def admission_problems(file: RubricFile) -> dict[str, str]:
    """Why each assertion that should gate may not. Empty if all is in order."""
    gates, remedy = [a.id for a in file.rubric.gating], f"Run agentcore-eval admit {file.path} and commit its record."
    if not file.record.exists():
        return dict.fromkeys(gates, f"Its judge has not been admitted. {remedy}")
    try:
        record = read_record(file.record)
    except BadInput:
        return dict.fromkeys(gates or [ADMISSION], f"{file.record} is damaged, or from a later release. {remedy}")
    if dropped := [name for name in record.admitted if name not in gates]:
        cause = f"The rubric no longer gates on {listing(dropped)}, and its admission record does. {remedy}"
        return dict.fromkeys(gates or [ADMISSION], cause)
    ties = _ties(file, read_samples(file.samples)) if gates else {}
    if changed := [name for name, value in ties.items() if record.tied_to.get(name) != value]:
        return dict.fromkeys(gates, f"Its admission record is stale: the {' and '.join(changed)} changed. {remedy}")
    return {
        result.assertion: f"Its judge was refused admission. {result.objections[0]}"
        for result in admission_results(record.answers, file.rubric.admission, gates)
        if result.objections and result.assertion in gates
    }
