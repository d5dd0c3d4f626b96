"""Checks that are written beside the prompt, as in `contains: tea`, which suits a spreadsheet's columns."""

from collections.abc import Iterable

from gate.checks.syntax import CHECKS
from gate.model.values import Document, Json
from gate.parsing.keys import listed, squeezed

_OPTIONS_BY_VERB = {verb: check.options() for verb, check in CHECKS.items()}
# The order of a scenario's checks is part of its fingerprint, so it is that of CHECKS and not that of the file.
_POSITION = {verb: position for position, verb in enumerate(CHECKS)}
_VERB_SPELLINGS = set(map(squeezed, CHECKS))
SHORTHANDS = (*CHECKS, *sorted(set[str]().union(*_OPTIONS_BY_VERB.values())))
_IS_SHORTHAND = frozenset(SHORTHANDS)
YES_OR_NO_VERBS = ("refused", "rejected", "no_tool_failed")


def with_shorthands_as_checks(fields: Document) -> Document:
    """A turn's or a scenario's fields, with each shorthand moved into `checks`."""
    given = {key: value for key, value in fields.items() if key in _IS_SHORTHAND}
    if not given:
        return fields
    verbs = sorted((key for key in given if key in CHECKS and not _says_no(key, given[key])), key=_POSITION.__getitem__)
    checks = [{key: given[key] for key in given if key == verb or key in _OPTIONS_BY_VERB[verb]} for verb in verbs]
    if stray := [key for key in given if key not in CHECKS and not any(key in check for check in checks)]:
        raise ValueError(
            f"{stray[0]} is given without the check that it belongs to. "
            "If it is only for your own use, move it under metadata, or name it in the input ignore-keys"
        )
    others = {key: value for key, value in fields.items() if key not in given}
    return others | {"checks": [*listed(fields.get("checks", [])), *checks]}


def _says_no(verb: str, value: Json) -> bool:
    """Whether this is a column such as `refused`, in a row to which it does not apply."""
    return verb in YES_OR_NO_VERBS and str(value).strip().lower() in ("false", "no")


def refuse_a_check_without_a_value(empty_keys: Iterable[str]) -> None:
    """Raise ValueError if one of these keys, which YAML gave no value, names a check."""
    if verb := next((key for key in empty_keys if squeezed(key) in _VERB_SPELLINGS), None):
        raise ValueError(
            f"{verb} has no value, so it would check nothing. Give it one, or remove it. "
            "Put quotes around the word null, and around text that starts with #, which YAML reads as a comment"
        )
