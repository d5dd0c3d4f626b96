"""The list of all checks, and how one is read from a scenario, an identity or a rubric."""

from typing import Annotated

from pydantic import BeforeValidator, PlainValidator, SerializeAsAny, ValidationInfo

from gate.checks import access, budgets, effects, leaks, python, quotes, schema, structure, text, tools
from gate.checks.base import Check
from gate.checks.fields import Words
from gate.model.errors import suggest
from gate.model.values import Document, Json
from gate.parsing.keys import listed, names_in, squeezed

__all__ = ["CHECKS", "Check", "Checks", "Words", "parse_check"]

CHECKS: dict[str, type[Check]] = {
    check.verb: check
    for check in (
        text.Contains,
        text.ContainsAny,
        leaks.NotContains,
        text.Equals,
        text.Matches,
        leaks.NotMatches,
        text.Number,
        schema.JsonSchema,
        tools.ToolCalled,
        tools.ToolNotCalled,
        tools.MaxToolCalls,
        tools.NoToolFailed,
        quotes.ReplyQuotes,
        effects.ExpectedEffects,
        access.ToolAllowed,
        access.ToolDenied,
        access.ToolHidden,
        access.Refused,
        access.RequestRejected,
        budgets.MaxSeconds,
        budgets.MaxTokens,
        structure.Present,
        structure.Sum,
        structure.Each,
        python.Python,
    )
}
_TAKES_ONE_VALUE = {squeezed(verb) for verb, check in CHECKS.items() if not check.takes_a_list}
_KEY_BY_SPELLING = {squeezed(key): key for check in CHECKS.values() for key in check.model_fields}


def parse_check(given: Json, context: Document | None = None) -> Check:
    """The check that a mapping describes. `context` may name the `folder` in which a Python check's path starts."""
    if isinstance(given, Check):
        return given
    if not isinstance(given, dict):
        raise ValueError("should be a mapping, with a plain space after each key's colon")
    return _class_of(given).model_validate(given, context=context)


def _class_of(given: Document) -> type[Check]:
    if unknown := [key for key in given if squeezed(key) not in _KEY_BY_SPELLING]:
        raise ValueError(f"{unknown[0]!r} is not a key here. {suggest(unknown[0], _KEY_BY_SPELLING.values())}")
    if empty := [key for key, value in given.items() if value is None and _KEY_BY_SPELLING[squeezed(key)] in CHECKS]:
        raise ValueError(f"{empty[0]} has no value. A check takes exactly one verb, with a value")
    keys = {_KEY_BY_SPELLING[squeezed(key)] for key, value in given.items() if value is not None}
    verbs = [verb for verb in CHECKS if verb in keys]
    if len(verbs) != 1:
        raise ValueError(f"a check takes exactly one of {', '.join(verbs or CHECKS)}, with a value")
    check = CHECKS[verbs[0]]
    if stray := sorted(keys - check.model_fields.keys()):
        raise ValueError(f"{stray[0]} does not go with {check.verb}")
    if missing := [key for key, field in check.model_fields.items() if field.is_required() and key not in keys]:
        raise ValueError(f"{check.verb} needs {missing[0]}")
    return check


def _parsed(given: Json, info: ValidationInfo) -> Check:
    return parse_check(given, info.context)


def _tools_apart(key: str, value: Json) -> Json:
    """Tools that are separated by commas, as a list. A check that forbade them as one name would never fail."""
    return names_in(value) or value if squeezed(key).startswith("tool") else value


def _one_value_each(checks: Json) -> Json:
    """The checks with each list of values spread out: `contains: [a, b]` is two checks."""
    spread = []
    for check in listed(checks):
        check = {key: _tools_apart(key, value) for key, value in check.items()} if isinstance(check, dict) else check
        members = check.items() if isinstance(check, dict) else ()
        key = next((k for k, v in members if isinstance(v, list) and v and squeezed(k) in _TAKES_ONE_VALUE), None)
        spread += [check] if key is None else [check | {key: value} for value in check[key]]
    return spread


AnyCheck = Annotated[Check, PlainValidator(_parsed), SerializeAsAny()]
Checks = Annotated[tuple[AnyCheck, ...], BeforeValidator(_one_value_each)]
