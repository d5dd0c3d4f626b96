"""Checks on JSON: in a reply, or in an artifact."""

import pickle
from collections.abc import Iterator
from decimal import Decimal
from functools import cache
from typing import Any

from gate.checks.subject import CannotTell, Finding, Subject, unless
from gate.checks.syntax import Check
from gate.checks.text import close_to, found, values_at
from gate.model.results import Status
from gate.model.values import Json, as_text

_LISTED: dict[str, tuple[Json, frozenset[str]]] = {}  # by pointer: the last source that it led into, and its values


def json_schema(check: Check, subject: Subject) -> Finding:
    import jsonschema
    from referencing import Registry
    from referencing.exceptions import Unresolvable

    if check.at is None and subject.json is None:
        subject.reply_of(subject.last)
        return unless("The reply is not a JSON object or list.")

    def within_time(validator: object, pattern: str, value: Json, schema: Json) -> Iterator[Exception]:
        if isinstance(value, str) and not found(pattern, value):
            yield jsonschema.ValidationError(f"{value!r} does not match {pattern!r}")

    dialect = jsonschema.validators.validator_for(check.json_schema)
    schema = {key: value for key, value in check.json_schema.items() if key != "$schema"}  # it would undo `extend`
    # With an empty registry, a $ref is never fetched from the network.
    validator = jsonschema.validators.extend(dialect, {"pattern": within_time})(schema, registry=Registry())  # type: ignore[no-untyped-call]
    for where, value in [("The reply", subject.json)] if check.at is None else values_at(check.at, subject):
        try:
            error = jsonschema.exceptions.best_match(validator.iter_errors(value))
        except (Unresolvable, RecursionError):
            raise CannotTell("The schema has a $ref that leads outside it, or in a circle.") from None
        if error:
            return unless(f"{where} does not fit the schema at {error.json_path}: {error.message}")
    return unless(None)


def present(check: Check, subject: Subject) -> Finding:
    values = values_at(str(check.present), subject)
    empty = (at for at, value in values if (value.strip() if isinstance(value, str) else value) in ("", [], {}))
    return unless(next((f"{at} is empty." for at in empty), None))


def adds_up(check: Check, subject: Subject) -> Finding:
    total = str(check.total)
    parts, totals = values_at(str(check.sum), subject), values_at(total, subject) if total.startswith("/") else []
    if odd := [at for at, value in parts + totals if type(value) not in (int, float)]:
        return unless(f"{odd[0]} is not a number.")
    wanted, actual = (_sum(totals) if totals else Decimal(total)), _sum(parts)
    return unless(
        None if close_to(actual, wanted, check.tolerance) else f"{check.sum} adds up to {actual}, not {wanted}."
    )


def _sum(values: list[tuple[str, Json]]) -> Decimal:
    return sum((Decimal(str(value)) for _, value in values), Decimal())


def each_among(check: Check, subject: Subject) -> Finding:
    allowed = _allowed(str(check.among), subject)
    strays = (
        (at, as_text(value)) for at, value in values_at(str(check.each), subject) if as_text(value) not in allowed
    )
    return unless(next((f"{at} is “{text}”, which is not at {check.among}." for at, text in strays), None))


def _allowed(among: str, subject: Subject) -> frozenset[str]:
    """A source is one object for a whole run and may be large, so its values are listed only once."""
    source = subject.sources.get(among.split("/")[2]) if among.startswith("/sources/") else None
    known_for, allowed = _LISTED.get(among, (None, frozenset[str]()))
    if source is None or source is not known_for:
        allowed = frozenset(as_text(value) for _, value in values_at(among, subject))
        _LISTED[among] = source, allowed
    return allowed


def python(check: Check, subject: Subject) -> Finding:
    """The user's function returns a truth value, or one and a reason."""
    file, _, function = str(check.python).rpartition(":")
    if subject.untraced:
        raise CannotTell(subject.untraced)
    try:
        own_copy = pickle.loads(pickle.dumps(subject.document))  # several times as fast as deepcopy
        answer = _namespace(check.source, file)[function](own_copy)
    except (Exception, SystemExit) as error:
        return Finding(Status.ERROR, f"{check.python} raised {type(error).__name__}: {error}")
    holds, reason = (
        answer if isinstance(answer, tuple) and len(answer) == 2 else (answer, f"{check.python} does not hold.")
    )
    if not isinstance(holds, bool):
        raise CannotTell(f"{check.python} should return True or False, alone or with a reason.")
    return unless(None if holds else str(reason) or f"{check.python} does not hold.")


@cache
def _namespace(source: str, file: str) -> dict[str, Any]:
    namespace: dict[str, Any] = {"__name__": __name__}
    exec(compile(source, file, "exec", dont_inherit=True), namespace)
    return namespace
