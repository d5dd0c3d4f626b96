"""Labelled samples and recorded answers, a line of JSON each."""

import json
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import ClassVar, TypeVar

from pydantic import Field

from gate.clients.files import write_file
from gate.judges.admission.decision import Labelled, Observed, PassOrFail
from gate.model.errors import BadInput
from gate.model.pointer import Pointer
from gate.model.results import Status
from gate.model.values import Json, fingerprint, validating
from gate.parsing.decisions import Reviewed
from gate.parsing.formats import json_lines, read_text
from gate.parsing.keys import Data, Name

L = TypeVar("L", bound=Labelled)


class Sample(Labelled):
    """A subject, and what a judge should say of it. Other keys describe it."""

    binding: ClassVar = ["assertion", "sample", "expected", "subject", "item"]

    expected: PassOrFail
    subject: Data = Field(description="The JSON that pointers refer to. Sources may be left to the rubric.")
    item: Pointer | None = None
    pair: Name | None = None
    labelled_by: str | None = None
    origin: Data = None


def read_lines(path: Path, kind: type[L]) -> list[L]:
    lines: dict[tuple[str, str, str], L] = {}
    for entry in _entries(path):
        where = f"{path}, line {getattr(entry, 'line', '?')}"
        with validating(where):
            line = kind.model_validate(entry, context={"folder": path.parent})
        if line.key in lines:
            raise BadInput(f"{where}: the sample {line.sample} of {line.assertion} is given twice. Keep one.")
        lines[line.key] = line
    return list(lines.values())


def _entries(path: Path) -> Iterator[Json]:
    try:
        yield from json_lines(read_text(path))
    except ValueError as error:
        raise BadInput(f"{path} should hold one JSON object a line: {error}") from None


def read_samples(path: Path) -> list[Sample]:
    samples = read_lines(path, Sample) if path.exists() else []
    for (assertion, pair), members in pairs_of(samples).items():
        if Counter(sample.expected for sample in members) != {"pass": 1, "fail": 1}:
            raise BadInput(
                f"{path}: the pair {pair} of {assertion} should be one sample that passes and one that fails. "
                "Complete it, or set pair to null."
            )
    return samples


def pairs_of(samples: Iterable[Sample]) -> dict[tuple[str, str], list[Sample]]:
    pairs = defaultdict(list)
    for sample in samples:
        if sample.pair:
            pairs[sample.assertion, sample.pair].append(sample)
    return pairs


def samples_fingerprint(samples: Iterable[Sample]) -> str:
    """A fingerprint of the samples, without their order and descriptions."""
    return fingerprint(sorted(fingerprint(s.key, s.subject, s.item) for s in samples))


def as_lines(lines: Iterable[Labelled]) -> str:
    return "".join(json.dumps(line.model_dump(mode="json"), ensure_ascii=False) + "\n" for line in lines)


def add_samples(path: Path, samples: Sequence[Sample], replaced: Collection[tuple[str, str, str]]) -> None:
    """Append samples to a file, and remove those with the keys in `replaced`. Other lines stay as they are."""
    earlier = read_text(path).rstrip() if path.exists() else ""
    if earlier.lstrip().startswith("["):
        raise BadInput(f"{path} is one JSON list, so nothing can be appended. Write it with one object a line.")
    lines = [line for line in earlier.split("\n") if line.strip()]
    known = read_lines(path, Sample) if lines else []
    kept = [f"{line}\n" for line, sample in zip(lines, known, strict=True) if sample.key not in replaced]
    write_file(path, "".join(kept) + as_lines(samples))


def answers_from(reviews: Iterable[Reviewed]) -> list[Observed]:
    """Each reviewed judgement as a sample with one answer.

    Repeats of a scenario are too alike to count as more samples, and too unlike to show a judge's flips. They count
    once, and as wrong if any of them was.
    """
    latest = {(r.scenario.id, r.trial.repeat, r.decision.judgement): r for r in reviews}
    answers: dict[tuple[str, str, str], Observed] = {}
    for reviewed in latest.values():
        answer = Observed(
            assertion=reviewed.judgement.evaluator,
            sample=_sample_name(reviewed),
            expected="pass" if reviewed.truth is Status.PASS else "fail",
            observed=(reviewed.judgement.status,),
        )
        if answer.key not in answers or answer.outcome != "right":
            answers[answer.key] = answer
    return list(answers.values())


def _sample_name(reviewed: Reviewed) -> str:
    """A name for what was judged that is the same in every repeat, which a span's id is not."""
    judgement = reviewed.judgement
    earlier = reviewed.trial.judgements[: reviewed.decision.judgement]
    number = 1 + sum((other.evaluator, other.turn) == (judgement.evaluator, judgement.turn) for other in earlier)
    turn = f", turn {judgement.turn}" if judgement.turn else ""
    return f"{reviewed.scenario.id[:250]}{turn}, judgement {number}"
