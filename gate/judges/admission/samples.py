"""Labelled samples and recorded answers, a line of JSON each."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import ClassVar, TypeVar

from pydantic import Field

from gate.clients.files import write_file
from gate.judges.admission.decision import Labelled, Observed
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
    """Their order and descriptions make no difference."""
    return fingerprint(sorted(fingerprint(s.key, s.subject, s.item) for s in samples))


def as_lines(lines: Iterable[Labelled]) -> str:
    return "".join(json.dumps(line.model_dump(mode="json"), ensure_ascii=False) + "\n" for line in lines)


def append(path: Path, samples: Sequence[Sample]) -> None:
    earlier = read_text(path).rstrip() if path.exists() else ""
    if earlier.lstrip().startswith("["):
        raise BadInput(f"{path} is one JSON list, so nothing can be appended. Write it with one object a line.")
    write_file(path, (earlier and earlier + "\n") + as_lines(samples))


def answers_from(reviews: Iterable[Reviewed]) -> list[Observed]:
    """Each reviewed judgement as a recorded answer. Repeats of a scenario are too alike to count as more samples."""
    answers: dict[tuple[str, str, str], Observed] = {}
    for reviewed in reviews:
        scenario, _, judgement, _ = reviewed
        place = judgement.target if judgement.turn is None else f"turn {judgement.turn}"
        answer = Observed(
            assertion=judgement.evaluator,
            sample=f"{scenario.id} {place or ''}"[:300],
            expected="pass" if reviewed.truth is Status.PASS else "fail",
            observed=(judgement.status,),
        )
        earlier = answers[answer.key].observed if answer.key in answers else ()
        answers[answer.key] = answer.replace(observed=earlier + answer.observed)
    return list(answers.values())
