"""Writing a failure as a scenario that asks the same and expects the same, in whichever suite it is put."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from gate.authoring.promote.failures import Failure
from gate.authoring.promote.personal import Anonymiser
from gate.authoring.promote.reading import Source
from gate.checks.base import Check
from gate.checks.subject import FROM_THE_REPLY
from gate.conversation.stored import lined_up
from gate.model.errors import BadInput
from gate.model.text import folded
from gate.model.turns import Turn
from gate.model.values import Document, Json, Value, as_text, map_text
from gate.suite.model import AS_STORED, Step, filled

TAG = "promoted"
# A changed pattern would leave a check that cannot fail, and a changed name would lead nowhere.
_KEPT_AS_TYPED = (
    *("not_matches", "json_schema", "python", "rubrics", "artifacts", "side_effects", "tool"),
    *("session", "run", "archived_as", "commit", "scenario"),
)
_HOLDS_DATA = ("prompt", "arguments")
_WRITTEN_ANEW = {"id", "turns", "session_id", "metadata", "checks", "rubrics", "artifacts", "as_", "call"}
_OF_A_SIMULATED_USER = {"actor_profile", "max_turns"}


def scenario_of(failure: Failure, folder: Path, expected: str | None, assertions: Sequence[str]) -> Document:
    """The scenario for a suite in `folder`. It never holds the reply that failed."""
    fields = _expectations(failure.source, folder) if failure.source else {}
    steps = [_step(step, failure.source, folder) for step in _steps(failure)]
    if expected and steps:
        steps[-1] |= {"expected": expected}
    is_one_prompt = len(steps) == 1 and steps[0].keys() <= {"prompt", "expected"}
    scenario = (steps[0] if is_one_prompt else {"turns": steps}) | fields
    scenario |= {"assertions": [*fields.get("assertions", ()), *assertions], "critical": True}
    scenario |= {"tags": list(dict.fromkeys([*fields.get("tags", ()), TAG])), "metadata": {"origin": failure.origin}}
    return {key: value for key, value in scenario.items() if value or key == "expected_trajectory"}


def _steps(failure: Failure) -> list[Step]:
    """The suite's own turns. Where it does not give them all, they are those that were played."""
    case = failure.source.case if failure.source else None
    if case and (case.direct or not case.converses):
        return []
    steps = list(case.steps) if case else []
    if failure.source and case and case.is_simulated and not case.scenario.session_id:
        steps += _simulated_steps(failure.source, failure.turns[len(steps) :])
    elif failure.turns and (not case or not steps or case.scenario.session_id):
        placed = lined_up(tuple(steps), failure.turns) or [Step(prompt=AS_STORED)] * len(failure.turns)
        steps = [step.replace(prompt=turn.prompt) for step, turn in zip(placed, failure.turns, strict=True)]
    if not steps or any(not step.text.strip() or step.prompt == AS_STORED for step in steps):
        name = failure.origin.get("scenario") or failure.origin["session"]
        raise BadInput(f"Not every prompt of {name} was recorded, so it cannot be asked again. Write it by hand.")
    return steps


def _simulated_steps(source: Source, turns: Sequence[Turn]) -> list[Step]:
    """Fixed turns that send what a simulated user said, in the shape in which it was sent."""
    last_fixed = source.case.steps[-1]
    if isinstance(last_fixed.prompt, str):
        return [Step(prompt=turn.prompt) for turn in turns]
    payload = source.dataset.suite.payload_after(last_fixed)
    return [Step(prompt=filled(payload, {"prompt": turn.prompt})) for turn in turns]


def _step(step: Step, source: Source | None, folder: Path) -> Document:
    checks = [_check(check, source, folder) for check in step.checks] if source else []
    return _as_written(step) | ({"checks": checks} if checks else {})


def _expectations(source: Source, folder: Path) -> Document:
    """A scenario's keys besides its turns, with all that its suite adds to it and with paths that start at `folder`."""
    case, scenario = source.case, source.case.scenario
    left_out = _WRITTEN_ANEW | _OF_A_SIMULATED_USER
    fields = scenario.model_dump(mode="json", by_alias=True, exclude_defaults=True, exclude=left_out)
    of_rubrics = _checks_of_rubrics(source)  # these come along with the rubrics
    checks = [*case.own_checks, *(check for check in case.suite_checks if check not in of_rubrics)]
    fields["checks"] = [_check(check, source, folder) for check in checks]
    fields["as"] = {case.identity: []} if case.identity else {}
    if case.direct and scenario.call:
        return fields | {"call": _as_written(scenario.call)}
    fields["rubrics"] = [_moved(name, source.dataset.folder, folder) for name in case.rubrics]
    fields["artifacts"] = {
        name: place if place == FROM_THE_REPLY or "://" in place else _moved(place, source.dataset.folder, folder)
        for name, place in scenario.artifacts.items()
    }
    return fields


def _checks_of_rubrics(source: Source) -> list[Check]:
    if not source.case.rubrics:
        return []
    from gate.judges.evidence.rubric import load_rubric

    files = (load_rubric(source.dataset.folder / name) for name in source.case.rubrics)
    return [check for file in files for check in file.rubric.checks]


def _check(check: Check, source: Source, folder: Path) -> Document:
    written = _as_written(check)
    if check.file:
        start = (source.case.path or source.dataset.path or Path()).parent
        written[check.verb] = _moved(check.file, start, folder) + written[check.verb].removeprefix(check.file)
    return written


def _as_written(value: Value) -> Document:
    return value.model_dump(mode="json", by_alias=True, exclude_defaults=True)


def _moved(path: str, start: Path, new_start: Path) -> str:
    """A path that starts at one folder, made to lead to the same file from another."""
    if Path(path).is_absolute() or start.resolve() == new_start.resolve():
        return path
    return Path(os.path.relpath(start.resolve() / path, new_start.resolve())).as_posix()


def anonymised(scenario: Document, anonymiser: Anonymiser) -> Document:
    """The scenario without personal details and secrets.

    What a stub plants or a check forbids is changed only along with the prompts. Otherwise the agent would be given one
    value and the checks would look for another.
    """
    prompts = as_text([step.get("prompt") for step in scenario.get("turns", [scenario])])
    asked = folded(prompts)
    planted = folded(as_text(list(_planted_and_forbidden(scenario))))
    anonymiser = anonymiser.sparing(lambda detail: folded(detail) in planted and folded(detail) not in asked)

    def as_in_the_prompts(value: Json, key: str) -> Json:
        if isinstance(value, dict):
            return {name: as_in_the_prompts(member, name) for name, member in value.items()}
        if isinstance(value, list):
            return [as_in_the_prompts(member, key) for member in value]
        if folded(str(value)) in asked:
            return anonymiser.value(value, key)
        return map_text(value, anonymiser.without_details)

    def cleaned(value: Json, key: str = "") -> Json:
        if _is_planted_or_forbidden(value, key):
            return as_in_the_prompts(value, key)
        if key in _KEPT_AS_TYPED:
            return value
        if isinstance(value, dict) and key not in _HOLDS_DATA:
            return {name: cleaned(member, name) for name, member in value.items()}
        return [cleaned(member) for member in value] if isinstance(value, list) else anonymiser.value(value)

    written: Document = {key: cleaned(value, key) for key, value in scenario.items()}
    for holder in (written, *written.get("turns", ())):
        # A pattern that forbade a detail of the prompt does not match what now stands in for it.
        for pattern in [check["not_matches"] for check in holder.get("checks", ()) if "not_matches" in check]:
            holder["checks"] += [{"not_contains": text} for text in anonymiser.placeholders_for(pattern, prompts)]
    return written


def _is_planted_or_forbidden(value: Json, key: str) -> bool:
    return key in ("stubs", "not_contains") or (isinstance(value, dict) and "tool_not_called" in value)


def _planted_and_forbidden(value: Json, key: str = "") -> Iterator[Json]:
    """A scenario's stubs, and what its checks forbid."""
    if _is_planted_or_forbidden(value, key):
        yield value
    elif isinstance(value, dict) and key not in _HOLDS_DATA:
        for name, member in value.items():
            yield from _planted_and_forbidden(member, name)
    elif isinstance(value, list):
        for member in value:
            yield from _planted_and_forbidden(member)
