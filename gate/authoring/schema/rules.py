"""What each model asks of its keys together, in JSON Schema."""

from collections.abc import Callable, Iterator

from gate.authoring.schema.spellings import any_spelling, keys_by_field
from gate.checks.syntax import NEEDED_OPTION, VERBS, Check
from gate.judges.evidence.rubric import Rubric
from gate.model.values import Document
from gate.parsing.keys import InputModel
from gate.suite.identities import NEEDS, Identity, Reference
from gate.suite.model import OF_A_SCENARIO, Scenario, Step

NULL = {"type": "null"}
Rules = Iterator[Document]


def flagged(message: str) -> Document:
    """Editors show errorMessage for a wrong type, and little else. Null means absent, so it is never wrong."""
    return NULL | {"errorMessage": message}


def lacks(model: type[InputModel], *fields: str) -> Document:
    """However they are spelt. `required` would miss other spellings, and be content with null."""
    return {"patternProperties": {any_spelling(key for field in fields for key in keys_by_field(model)[field]): NULL}}


def has(model: type[InputModel], *fields: str) -> Document:
    return {"not": lacks(model, *fields)}


def _refuse(message: str, *conditions: Document) -> Document:
    return {"if": {"type": "object", "allOf": list(conditions)}, "then": flagged(message)}


def _not_just_one(model: type[InputModel], *fields: str) -> Document:
    return {"not": {"oneOf": [has(model, field) for field in fields]}}


def _holds(key: str, schema: Document) -> Document:
    return {"properties": {key: schema}, "required": [key]}


def _of_a_step() -> Rules:
    yield _refuse(f"{', '.join(OF_A_SCENARIO)} and as belong to the scenario.", has(Scenario, *OF_A_SCENARIO, "as_"))


def _of_a_scenario() -> Rules:
    yield _refuse("It has no prompt.", lacks(Scenario, "prompt", "turns", "session_id", "call", "artifacts"))
    beside_turns = has(Scenario, "turns"), has(Scenario, "prompt", "expected")
    yield _refuse("With turns, prompt and expected belong in a turn.", *beside_turns)


def _of_a_check() -> Rules:
    yield _refuse(f"A check takes exactly one of {', '.join(VERBS)}.", _not_just_one(Check, *VERBS))
    for option in sorted(set[str]().union(*VERBS.values())):
        verbs = [verb for verb in VERBS if option in VERBS[verb]]
        yield _refuse(f"{option} goes only with {', '.join(verbs)}.", has(Check, option), lacks(Check, *verbs))
    for verb, option in NEEDED_OPTION.items():
        yield _refuse(f"{verb} needs {option}.", has(Check, verb), lacks(Check, option))


def _of_a_reference() -> Rules:
    yield _refuse("Give one of env, output and secret.", _not_just_one(Reference, "env", "output", "secret"))


def _of_an_identity() -> Rules:
    for grant, needed in NEEDS.items():
        incomplete = {"anyOf": [lacks(Identity, field, "secret") for field in needed]}
        message = f"This grant needs {', '.join(needed)}, or a secret that holds them."
        yield _refuse(message, _holds("grant", {"const": grant}), incomplete)


def _of_a_rubric() -> Rules:
    yield _refuse("It would measure nothing.", lacks(Rubric, "checks", "assertions", "guardrail"))
    asserts = _holds("assertions", {"type": "array", "minItems": 1})
    yield _refuse("Assertions need a judge.", asserts, lacks(Rubric, "judge"))


_RULES: dict[type[InputModel], Callable[[], Rules]] = {
    Step: _of_a_step,
    Scenario: _of_a_scenario,
    Check: _of_a_check,
    Reference: _of_a_reference,
    Identity: _of_an_identity,
    Rubric: _of_a_rubric,
}


def rules_of(model: type[InputModel]) -> list[Document]:
    required = [name for name, field in model.model_fields.items() if field.is_required()]
    missing = [_refuse(f"{name} is missing.", lacks(model, name)) for name in required]
    return [*missing, *(_RULES[model]() if model in _RULES else ())]
