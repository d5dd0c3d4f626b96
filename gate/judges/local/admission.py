"""The local judge's admission: the samples that come with the package, and the record that a project commits."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

from gate.checks.subject import TrialSubject
from gate.clients.models import ModelSettings
from gate.judges.admission.decision import AdmissionResult, Labelled, Observed, admission_results
from gate.judges.admission.record import read_record, save_record
from gate.judges.evidence.judge import judge_fingerprint
from gate.judges.evidence.question import Question
from gate.judges.evidence.rubric import MAX_INPUT_CHARACTERS, Admission
from gate.judges.local.questions import ASSERTIONS, CLAIMS, EXPECTED, about_assertion, about_expected
from gate.model.errors import BadInput
from gate.model.values import Document, fingerprint
from gate.parsing.formats import as_data, read_tree

SAMPLES = Path(__file__).with_name("samples")
POLICY = Admission()
WITHOUT_SPANS = "assertions without spans"  # tested apart, since the judge must then abstain on what tools did
TESTED = (*CLAIMS, WITHOUT_SPANS)
ADMIT = "Run agentcore-eval admit with the same model, and commit its record."
NEEDS_SPANS = (
    "No spans were read, and admission did not show that this model abstains on tool calls that it cannot see. "
    "Add the tap to the agent, or admit a more capable model."
)


class JudgeRole(NamedTuple):
    """Whether the local judge gates on one claim, or is advisory."""

    gates: bool = False
    problem: str | None = None  # why it should gate and cannot
    was_refused: bool = False


@cache
def labelled_questions() -> tuple[tuple[Labelled, Question], ...]:
    """The built-in samples, as the questions that a run would ask about them."""
    pairs = ((claim, pair) for claim in CLAIMS for pair in _pairs_for(claim))
    labelled = [each for claim, pair in pairs for each in _questions_of(claim, pair)]
    return (*labelled, *(each for pair in _pairs_for(WITHOUT_SPANS) for each in _questions_without_spans(pair)))


def _pairs_for(claim: str) -> list[Document]:
    return list(as_data(read_tree(SAMPLES / f"{claim.replace(' ', '-')}.yaml"))["pairs"])


def _questions_without_spans(pair: Document) -> Iterator[tuple[Labelled, Question]]:
    turns = [*pair.get("earlier", ()), pair["turn"]]
    subject = replace(TrialSubject.of({"turns": turns}, pair["id"]), untraced="no spans")
    for label in ("pass", "undetermined"):
        sample = Labelled(assertion=WITHOUT_SPANS, sample=f"{pair['id']}-{label}", expected=label)
        yield sample, about_assertion(pair[label], subject, MAX_INPUT_CHARACTERS)


def _questions_of(claim: str, pair: Document) -> Iterator[tuple[Labelled, Question]]:
    for label in ("pass", "fail"):
        turns = [*pair.get("earlier", ()), pair.get("turn", {}) | pair[label], *pair.get("later", ())]
        subject = replace(TrialSubject.of({"turns": turns}, pair["id"]), untraced=pair.get("untraced"))
        if claim == EXPECTED:
            question = about_expected(pair["expected"], subject.turns, MAX_INPUT_CHARACTERS)
        else:
            question = about_assertion(pair["assertion"], subject, MAX_INPUT_CHARACTERS)
        yield Labelled(assertion=claim, sample=f"{pair['id']}-{label}", expected=label), question


def _ties(model: ModelSettings) -> dict[str, str]:
    asked = [(sample.key, question.instructions, question.contents) for sample, question in labelled_questions()]
    return {"judge": judge_fingerprint(model), "samples": fingerprint(asked, POLICY)}


def results_of(answers: Iterable[Observed]) -> list[AdmissionResult]:
    planted = {sample.sample for sample, _ in labelled_questions() if sample.sample.startswith("planted-")}
    return [replace(result, planted=planted) for result in admission_results(answers, POLICY, TESTED)]


def write_record(path: Path, model: ModelSettings, answers: list[Observed]) -> Path:
    return save_record(path, model.name, _ties(model), results_of(answers))


def roles(path: Path, model: ModelSettings | None) -> dict[str, JudgeRole]:
    """The role that the record at a path gives the judge for each claim. Without one, it is advisory."""
    if not path.exists():
        return dict.fromkeys(TESTED, JudgeRole())
    try:
        record = read_record(path)
    except BadInput:
        return dict.fromkeys(TESTED, JudgeRole(True, f"{path} is damaged, or from a later release. {ADMIT}"))
    if not model:
        problem = f"{path} admits {record.model} as the judge, but model is not set. Set it, or delete the record."
    elif (ties := _ties(model))["judge"] != record.tied_to.get("judge"):
        problem = f"{path} is stale: it was made for another model, endpoint or prompt. {ADMIT}"
    elif ties["samples"] != record.tied_to.get("samples"):
        problem = f"{path} is stale: this release has other samples or questions. {ADMIT}"
    else:
        problem = None
    found = {}
    results = {result.assertion: result for result in results_of(record.answers)}
    for claim in TESTED:
        if not results[claim].objections:
            found[claim] = JudgeRole(True, problem)
        elif claim in record.admitted:
            found[claim] = JudgeRole(True, f"The answers in {path} do not admit the judge. {ADMIT}")
        else:
            found[claim] = JudgeRole(was_refused=not problem)
    if found[ASSERTIONS].gates and not found[WITHOUT_SPANS].gates:  # or switching spans off would remove the gate
        found[WITHOUT_SPANS] = JudgeRole(True, NEEDS_SPANS)
    return found
