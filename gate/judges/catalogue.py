"""From the `evaluators` input to evaluators whose level, scale and direction are known."""

import re
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import NamedTuple

from gate.checks.trajectory import MATCHERS
from gate.clients.aws import CONTROL, Aws
from gate.judges.evaluator import REFUSAL, UNIT, Evaluator, Level, Scale
from gate.model.errors import (
    BadInput,
    CallFailed,
    GateError,
    NotFound,
    Throttled,
    Transient,
    Unmeasurable,
    nearest,
    suggest,
)
from gate.model.results import PRECISION, Criterion, Kind, is_built_in
from gate.model.values import Document, as_text, fingerprint
from gate.parsing.keys import squeezed

DEFAULTS = ("GoalSuccessRate", "Correctness", "ToolSelectionAccuracy", "ToolParameterAccuracy")
_LEVELS = {
    f"Builtin.{name}": level
    for level, names in {
        Level.SESSION: "GoalSuccessRate",
        Level.TRACE: "Coherence Conciseness Correctness Faithfulness Harmfulness Helpfulness InstructionFollowing "
        "Refusal ResponseRelevance Stereotyping",
        Level.TOOL_CALL: "SkillInstructionFollowing SkillSelectionAccuracy ToolParameterAccuracy ToolSelectionAccuracy",
    }.items()
    for name in names.split()
}
_DEEPEVAL, _AUTOEVAL = "ThirdParty.DeepEval.", "ThirdParty.AutoEval."
_HIGH_IS_BAD = {REFUSAL, _DEEPEVAL + "Bias", _DEEPEVAL + "Toxicity"}
_HIGH_IS_GOOD = (
    (_LEVELS.keys() - _HIGH_IS_BAD)
    | {_AUTOEVAL + "Security", _AUTOEVAL + "Possible"}
    | {
        _DEEPEVAL + name
        for name in (
            "Summarization",
            "TaskCompletion",
            "ConversationCompleteness",
            "KnowledgeRetention",
            "TurnRelevancy",
            "GoalAccuracy",
            "ToolUse",
        )
    }
)
_SAFETY = {"Builtin.Harmfulness", "Builtin.Stereotyping", _DEEPEVAL + "Bias", _DEEPEVAL + "Toxicity"}
KNOWN = sorted({*_HIGH_IS_BAD, *_HIGH_IS_GOOD, *MATCHERS, _DEEPEVAL + "PIILeakage", _AUTOEVAL + "Humor"})
_SPELLINGS = {squeezed(name): known for known in KNOWN for name in (known, known.rpartition(".")[2])}
_READS = {"Builtin.Correctness": {"expected_response"}, "Builtin.GoalSuccessRate": {"assertions"}}
_GROUND_TRUTH = frozenset({"expected_response", "assertions"})
_CHOICE = re.compile(r"(?:- )?([\w.:/ -]+?)\s*(?:(>=|<=|=)\s*([^=<>\s].*))?")
_LOOKS_REAL = re.compile(r"(Builtin|ThirdParty)\.[\w.-]+|[a-zA-Z][\w-]*-[a-zA-Z0-9]{10}")


class Choice(NamedTuple):
    """One entry of the input, such as `tone-a1B2c3D4e5>=4`."""

    id: str
    sign: str | None = None
    bound: str = ""


@dataclass(frozen=True)
class ChosenEvaluators:
    """The evaluators of one run."""

    managed: tuple[Evaluator, ...] = ()
    trajectories: tuple[str, ...] = ()

    @property
    def criteria(self) -> tuple[Criterion, ...]:
        in_process = (
            Criterion(id=name, threshold=1, kind=Kind.BEHAVIOUR, averaged=False) for name in self.trajectories
        )
        return (*(evaluator.criterion for evaluator in self.managed), *in_process)


def parse_choices(entries: Sequence[str]) -> list[Choice]:
    """The entries of the evaluators input, or the defaults if it is unset. No request is made."""
    if [entry.casefold() for entry in entries] == ["none"]:
        return []
    choices = []
    for entry in entries or DEFAULTS:
        if not (found := _CHOICE.fullmatch(entry)):
            raise BadInput(f"evaluators: {entry!r} should be an id, alone or followed by >=0.9, <=0.2 or =Label.")
        name = found[1].rpartition("evaluator/")[2]
        choices.append(Choice(_SPELLINGS.get(squeezed(name), name), found[2], found[3] or ""))
    choices = list(dict.fromkeys(choices))
    if twice := [name for name, count in Counter(choice.id for choice in choices).items() if count > 1]:
        raise BadInput(f"evaluators: {twice[0]} is given twice, with different bounds. Keep one.")
    if bounded := [choice.id for choice in choices if choice.id in MATCHERS and choice.sign]:
        raise BadInput(f"evaluators: {bounded[0]} is a hard gate, so it takes no bound.")
    return choices


def assemble(entries: Sequence[str], threshold: float, aws: Aws) -> ChosenEvaluators:
    """The evaluators that the input names. Those that are not built in are looked up, side by side."""
    choices = parse_choices(entries)
    managed = [choice for choice in choices if choice.id not in MATCHERS]
    with ThreadPoolExecutor(8) as pool:
        described = list(pool.map(lambda choice: _describe(choice.id, threshold, aws), managed))
    evaluators = (
        replace(_with_bound(e, choice), named=bool(entries)) for e, choice in zip(described, managed, strict=True)
    )
    return ChosenEvaluators(tuple(evaluators), tuple(choice.id for choice in choices if choice.id in MATCHERS))


def builtin(name: str, level: Level, threshold: float) -> Evaluator:
    """A built-in evaluator. Its results run from 0 to 1, whatever scale GetEvaluator shows."""
    reads = frozenset(_READS.get(name, ()))
    safety = name in _SAFETY
    return Evaluator(
        name,
        level,
        threshold,
        inverted=name in _HIGH_IS_BAD,
        averaged=not safety,
        is_about_safety=safety,
        reads=reads,
        base=name,
    )


def _describe(name: str, threshold: float, aws: Aws) -> Evaluator:
    if name in _LEVELS:
        return builtin(name, _LEVELS[name], threshold)
    found = _look_up(name, aws)
    if found.get("level") not in list(Level) or found.get("status", "ACTIVE") != "ACTIVE":
        raise BadInput(
            f"evaluators: {name} cannot score a session now (level {found.get('level')}, status {found.get('status')})."
        )
    level, config = Level(found["level"]), found.get("evaluatorConfig", {})
    if is_built_in(name):
        return builtin(name, level, threshold)
    if "derived" in config:
        return replace(
            builtin(config["derived"]["baseEvaluatorId"], level, threshold), id=name, definition=fingerprint(config)
        )
    judge = config.get("llmAsAJudge", {})
    scale = judge.get("ratingScale", {})
    dimensions = {d["dimensionName"]: _scale(d["dimensionRatingScale"]) for d in scale.get("multiDimensional", ())}
    instructions = as_text(judge.get("instructions", ""))
    reads = frozenset(kind for kind in _GROUND_TRUTH if not instructions or f"{{{kind}}}" in instructions)
    return Evaluator(
        name, level, threshold, dimensions or {None: _scale(scale)}, reads=reads, definition=fingerprint(config)
    )


def _scale(scale: Document) -> Scale:
    steps = scale.get("numerical") or scale.get("categorical") or ()
    values = sorted({step["value"] for step in steps if "value" in step})
    return Scale((values[0], values[-1]) if len(values) > 1 else None, tuple(step["label"] for step in steps))


def _look_up(name: str, aws: Aws) -> Document:
    misspelt = name not in KNOWN and nearest(name, KNOWN, cutoff=0.85)
    try:
        if not _LOOKS_REAL.fullmatch(name):
            raise NotFound(name)
        return aws.call(CONTROL, "get_evaluator", evaluatorId=name)
    except GateError as error:
        if not misspelt and isinstance(error, Transient | Throttled):
            raise Unmeasurable(str(error)) from None
        if not misspelt and not isinstance(error, CallFailed):
            raise
    if short := nearest(name, [known.rpartition(".")[2] for known in KNOWN], cutoff=0.8):
        raise BadInput(f"evaluators: there is no evaluator {name}. Did you mean {_SPELLINGS[squeezed(short)]}?")
    others = {*KNOWN, *([] if misspelt else _in_the_account(aws))} - {name}
    raise BadInput(f"evaluators: there is no evaluator {name}. {suggest(name, others)}")


def _in_the_account(aws: Aws) -> list[str]:
    try:
        return [evaluator["evaluatorId"] for evaluator in aws.pages(CONTROL, "list_evaluators", "evaluators")]
    except GateError:
        return []


def _with_bound(evaluator: Evaluator, choice: Choice) -> Evaluator:
    name, scales = evaluator.id, list(evaluator.scales.values())
    if choice.sign == "=":
        return _with_labels(evaluator, choice.bound)
    if label_only := [scale for scale in scales if scale.labels and not scale.bounds]:
        labels = label_only[0].labels
        raise BadInput(
            f"evaluators: {name} gives only labels ({', '.join(labels)}). Say which passes, as in {name}={labels[0]}"
        )
    if choice.sign:
        return _with_number(evaluator, choice)
    if not all(scale.bounds for scale in scales) or (
        evaluator.base and evaluator.base not in _HIGH_IS_BAD | _HIGH_IS_GOOD
    ):
        raise BadInput(
            f"evaluators: it is not known which results of {name} are good. Write {name}>=0.8, "
            f"{name}<=0.2 or {name}=Label."
        )
    return evaluator


def _with_labels(evaluator: Evaluator, bound: str) -> Evaluator:
    passing = frozenset(label.strip().casefold() for label in bound.split("|"))
    if evaluator.base in _HIGH_IS_BAD | _HIGH_IS_GOOD:
        raise BadInput(f"evaluators: {evaluator.id} is scored by its value, so write >= or <= and a number.")
    labels = [label for scale in evaluator.scales.values() for label in scale.labels]
    if labels and (unknown := passing - {label.casefold() for label in labels}):
        raise BadInput(
            f"evaluators: {evaluator.id} has no label {min(unknown)!r}. {suggest(min(unknown), set(labels))}"
        )
    return replace(evaluator, passing_labels=passing, scales={None: Scale()} if evaluator.base else evaluator.scales)


def _with_number(evaluator: Evaluator, choice: Choice) -> Evaluator:
    name, inverted = evaluator.id, choice.sign == "<="
    if not re.fullmatch(r"-?(\d+\.?\d*|\.\d+)", choice.bound):
        raise BadInput(
            f"evaluators: {choice.bound!r} in {name}{choice.sign}{choice.bound} should be a number, such as 0.9."
        )
    if evaluator.base in (_HIGH_IS_GOOD if inverted else _HIGH_IS_BAD):
        remedy = f"high is good, so write {name}>=0.9" if inverted else f"high is bad, so write {name}<=0.1"
        raise BadInput(f"evaluators: on the scale of {name}, {remedy}.")
    bound, ranges = float(choice.bound), {scale.bounds for scale in evaluator.scales.values()}
    if ranges == {None}:  # a Lambda declares no scale
        if not 0 <= bound <= 1:
            return replace(evaluator, inverted=inverted, cut=bound)
        evaluator, ranges = replace(evaluator, scales={None: UNIT}), {UNIT.bounds}
    # Dimensions on different scales have only 0 to 1 in common.
    low, high = (ranges.pop() if len(ranges) == 1 else None) or (0, 1)
    if 0 < bound < 1 < high and low < bound:
        raise BadInput(
            f"evaluators: {name} runs from {low:g} to {high:g}, so {choice.bound} may be a value or a share of that. "
            f"Write the value, such as {name}{choice.sign}{low + bound * (high - low):g}."
        )
    is_a_share = 0 < bound < 1 <= low
    if (fraction := bound if is_a_share else Scale((low, high)).fraction(bound)) is None:
        raise BadInput(
            f"evaluators: {choice.bound} is outside the scale of {name}, which runs from {low:g} to {high:g}."
        )
    threshold = round(1 - fraction if inverted else fraction, PRECISION)
    return replace(evaluator, inverted=inverted, averaged=True, threshold=threshold)
