"""A rubric as it is written: sources, code checks, and the assertions that a judge decides."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, ClassVar, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, StringConstraints, model_validator

from gate.checks.subject import PARTS
from gate.checks.syntax import Check, Checks, Words
from gate.clients.models import MAX_OUTPUT_TOKENS, ModelSettings
from gate.config.settings import Url
from gate.model.errors import BadInput, suggest
from gate.model.pointer import Pointer, checked
from gate.model.values import Json, validating
from gate.parsing.formats import as_data, read_tree
from gate.parsing.keys import Flag, InputModel, Name, listed
from gate.suite.cases import Dataset
from gate.suite.identities import Hidden, Reference

MOST_ASSERTIONS = 100
MAX_INPUT_CHARACTERS = 200_000
CONCURRENCY = 32
THE_ITEM = "."


def _in_the_subject(pointer: str) -> str:
    part = checked(pointer).partition("/")[2].partition("/")[0]
    if part not in PARTS:
        raise ValueError(f"{pointer!r} starts at no part of a subject. {suggest(part, PARTS)}")
    return pointer


def _place(place: str) -> str:
    if place.startswith("/"):
        return _in_the_subject(place)
    return checked(f"/{place}")[1:]


_one_or_more = BeforeValidator(listed, json_schema_input_type=str | list[str])
Id = Annotated[str, StringConstraints(strip_whitespace=True, pattern=r"^\w[\w.-]*$", max_length=100)]
Within = Annotated[Pointer, AfterValidator(_in_the_subject)]
Places = Annotated[tuple[Annotated[Name, AfterValidator(_place)], ...], _one_or_more]


class Memory(InputModel):
    """The records of one namespace in AgentCore Memory."""

    memory: Name | Reference = Field(description="The memory's id.")
    namespace: Name = Field(
        description="It may hold {{actor}} and {{session}}. End it with /* to read every namespace beneath a path."
    )
    wait: float = Field(0, ge=0, le=900, description="Seconds to wait for a first record, which is extracted late.")


class Model(InputModel):
    """The model that judges: on Amazon Bedrock, or behind an OpenAI-compatible endpoint."""

    model: Name = Field(description="A Bedrock model or inference profile, or the model's name at the endpoint.")
    endpoint: Url | None = Field(None, description="An OpenAI-compatible base URL, such as https://HOST/v1.")
    api_key: Hidden | None = Field(None, description="Where the endpoint's key is, such as {env: JUDGE_KEY}.")
    temperature: float | None = Field(None, ge=0, le=1, description="If unset, the model's own.")
    max_output_tokens: int = Field(MAX_OUTPUT_TOKENS, ge=16, le=100_000)
    max_input_characters: int = Field(
        MAX_INPUT_CHARACTERS, ge=1000, le=4_000_000, description="A larger question is an error. Nothing is ever cut."
    )
    concurrency: int = Field(CONCURRENCY, ge=1, le=200, description="The most calls at once.")

    @property
    def settings(self) -> ModelSettings:
        return ModelSettings(self.model, self.endpoint, self.api_key, self.temperature, self.max_output_tokens)

    @model_validator(mode="after")
    def _key_has_an_endpoint(self) -> Self:
        if self.api_key and not self.endpoint:
            raise ValueError("api_key needs endpoint; Bedrock is called with the gate's AWS credentials")
        return self


class Assertion(InputModel):
    """One statement that a judge can find true or false on its own."""

    synonyms: ClassVar = {"for_each": "items"}

    id: Id
    claim: Words = Field(description="One sentence that is true of a good subject.")
    items: Within | None = Field(None, description="Judge each value at this pointer separately; * is every member.")
    evidence: Places = Field(
        min_length=1, description="Where quotes may come from: pointers, paths from the item, or . for the item."
    )
    facts: Annotated[tuple[Name, ...], _one_or_more] = Field(
        (), description="Sources, or paths into them, that the judge takes as true."
    )
    context: Places | None = Field(
        None, description="What else the judge reads. If unset: the turns, and the item or else the artifacts."
    )
    also_passes: Annotated[tuple[Words, ...], _one_or_more] = Field((), description="Equivalent approaches.")
    not_applicable_when: Words | None = Field(None, description="When the judge may answer NOT_APPLICABLE.")
    applies_if: Checks = Field((), description="Checks that must hold for the judge to be asked at all.")
    advisory: Flag = Field(False, description="Show the answers without gating on them. Needs no admission.")
    description: str | None = Field(None, exclude=True)

    @property
    def source_names(self) -> list[str]:
        return [fact.partition("/")[0] for fact in self.facts]

    @model_validator(mode="after")
    def _paths_have_an_item(self) -> Self:
        relative = [place for place in (*self.evidence, *(self.context or ())) if not place.startswith("/")]
        if relative and not self.items:
            raise ValueError(f"{relative[0]!r} is a path from an item; give items, or write a pointer such as /reply")
        return self


class Policy(InputModel):
    """What a judge must show on labelled samples before it gates."""

    accuracy: float = Field(
        0.8, gt=0.5, lt=1, description="The accuracy needed on good and on bad samples, at 95% confidence."
    )
    detect: float = Field(0.1, ge=0, le=0.5, description="The largest share of samples whose repeats may disagree.")


class Admission(Policy):
    """A rubric's `admission` settings: the policy, the file of samples and the number of repeats."""

    samples: Name | None = Field(None, description="The labelled samples. If unset, NAME.samples.jsonl.")
    repeats: int = Field(3, ge=2, le=25, description="Times that each sample is judged.")


class Guardrail(InputModel):
    """A Bedrock guardrail, as a signal that never gates."""

    id: Name | Reference
    version: str = Field(pattern=r"^([1-9][0-9]{0,7}|DRAFT)$", json_schema_extra={"type": ["string", "integer"]})
    at: Within = Field("/reply", description="A pointer to the text that the guardrail checks.")


def _model_alone(judge: Json) -> Json:
    return {"model": judge} if isinstance(judge, str) else judge


class Rubric(InputModel):
    """Code checks and judged assertions over one subject."""

    synonyms: ClassVar = {"$schema": "schema_"}

    schema_: str | None = Field(None, alias="$schema", exclude=True)
    format: Annotated[Literal[1], BeforeValidator(as_data)] = 1
    description: str | None = Field(None, exclude=True)
    sources: dict[Id, Name | Memory] = Field(
        {}, description="Facts by name: a file, an s3:// address, or a namespace of AgentCore Memory."
    )
    checks: Checks = Field((), description="Hard gates. No judge is asked unless they hold.")
    judge: Annotated[Model | None, BeforeValidator(_model_alone, json_schema_input_type=Model | str | None)] = None
    assertions: tuple[Assertion, ...] = Field((), max_length=MOST_ASSERTIONS)
    admission: Admission = Field(default_factory=Admission)
    guardrail: Guardrail | None = None

    @property
    def gating(self) -> list[Assertion]:
        return [assertion for assertion in self.assertions if not assertion.advisory]

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        if not (self.checks or self.assertions or self.guardrail):
            raise ValueError("it has no checks and no assertions, so it would measure nothing")
        if self.assertions and not self.judge:
            raise ValueError("assertions need a judge, such as judge: {model: A_BEDROCK_MODEL_ID}")
        if twice := [name for name, count in Counter(a.id for a in self.assertions).items() if count > 1]:
            raise ValueError(f"the id {twice[0]!r} is used more than once; give each assertion its own")
        for assertion in self.assertions:
            for name in assertion.source_names:
                if name not in self.sources:
                    raise ValueError(f"{assertion.id}: there is no source {name!r}. {suggest(name, self.sources)}")
        return self


@dataclass(frozen=True)
class RubricFile:
    """A rubric, and the files that go with it. Its own paths start at its folder."""

    path: Path
    rubric: Rubric

    @property
    def samples(self) -> Path:
        named = self.rubric.admission.samples
        return self.path.parent / named if named else self.path.with_suffix(".samples.jsonl")

    @property
    def record(self) -> Path:
        """The admission record. Its name is fixed, so that an edit of the rubric cannot hide it."""
        return self.path.with_suffix(".admission.json")

    @property
    def files(self) -> list[Path]:
        """The rubric's file, and those that it names or that are kept beside it."""
        rubric = self.rubric
        checks = [*rubric.checks, *(check for assertion in rubric.assertions for check in assertion.applies_if)]
        named = [check.file for check in checks if check.file]
        named += [source for source in rubric.sources.values() if isinstance(source, str)]
        paths = [self.path, self.samples, self.record, *(self.path.parent / name for name in named)]
        return [path for path in dict.fromkeys(paths) if path.is_file()]

    def location_of(self, name: str) -> Path | str | Memory:
        source = self.rubric.sources[name]
        return (self.path.parent / source).resolve() if isinstance(source, str) and "://" not in source else source


def load_rubric(path: Path) -> RubricFile:
    tree = read_tree(path)
    if not isinstance(tree, dict):
        raise BadInput(f"{path} is not a rubric. It should be a mapping with checks, assertions or both.")
    with validating(str(path)):
        return RubricFile(path, Rubric.model_validate(tree, context={"folder": path.parent}))


def load_rubrics(dataset: Dataset) -> dict[str, RubricFile]:
    """The suite's rubrics, by the names that it gives them. Two names for one file lead to one rubric."""
    named = dict.fromkeys([*dataset.suite.rubrics, *(name for case in dataset.cases for name in case.rubrics)])
    paths = {name: (dataset.folder / name).resolve() for name in named}
    files = {path: load_rubric(dataset.folder / name) for path, name in {p: n for n, p in paths.items()}.items()}
    owners: dict[str, RubricFile] = {}
    for file in files.values():
        for assertion in file.rubric.assertions:
            if (first := owners.setdefault(assertion.id, file)) is not file:
                raise BadInput(f"{first.path} and {file.path} both have an assertion {assertion.id}. Rename one.")
    return {name: files[path] for name, path in paths.items()}


def with_rubric_checks(dataset: Dataset) -> Dataset:
    """The dataset with its rubrics' checks among the suite's own, so that they are run and redacted alike."""
    files = load_rubrics(dataset)

    def joined(checks: tuple[Check, ...], rubrics: Iterable[str]) -> tuple[Check, ...]:
        for name in rubrics:
            checks += tuple(check for check in files[name].rubric.checks if check not in checks)
        return checks

    cases = tuple(replace(case, suite_checks=joined(case.suite_checks, case.rubrics)) for case in dataset.cases)
    return replace(
        dataset, suite=dataset.suite.replace(checks=joined(dataset.suite.checks, dataset.suite.rubrics)), cases=cases
    )
