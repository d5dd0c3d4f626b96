"""Carrying out a check, in process."""

from collections.abc import Callable

from gate.checks import behaviour, structure, text
from gate.checks.subject import CannotTell, Finding, Subject, unless
from gate.checks.syntax import Check
from gate.model.results import Judgement, Kind, unmeasured

_VERBS: dict[str, tuple[Kind, Callable[[Check, Subject], Finding]]] = {
    "contains": (Kind.CODE, text.contains),
    "not_contains": (Kind.CODE, text.not_contains),
    "equals": (Kind.CODE, text.equals),
    "matches": (Kind.CODE, text.matches),
    "not_matches": (Kind.CODE, text.not_matches),
    "number": (Kind.CODE, text.number),
    "json_schema": (Kind.CODE, structure.json_schema),
    "present": (Kind.CODE, structure.present),
    "sum": (Kind.CODE, structure.adds_up),
    "each": (Kind.CODE, structure.each_among),
    "python": (Kind.CODE, structure.python),
    "tool_called": (Kind.BEHAVIOUR, behaviour.tool_called),
    "tool_not_called": (Kind.BEHAVIOUR, behaviour.tool_not_called),
    "tool_allowed": (Kind.BEHAVIOUR, behaviour.tool_allowed),
    "tool_denied": (Kind.BEHAVIOUR, behaviour.tool_denied),
    "tool_hidden": (Kind.BEHAVIOUR, behaviour.tool_hidden),
    "refused": (Kind.BEHAVIOUR, behaviour.refused),
    "rejected": (Kind.BEHAVIOUR, behaviour.rejected),
    "max_seconds": (Kind.COST, behaviour.max_seconds),
    "max_tokens": (Kind.COST, behaviour.max_tokens),
}


def run_check(check: Check, subject: Subject, *, unavailable: str | None = None, turn: int | None = None) -> Judgement:
    """`unheard` says why there is nothing to check, if so."""
    kind, carry_out = _VERBS[check.verb]
    name, about = check.name or check.verb, {"label": check.verb, "target": check.tool or check.at, "turn": turn}
    try:
        if unavailable:
            raise CannotTell(unavailable)
        status, reason = carry_out(check, subject)
    except CannotTell as error:
        return unmeasured(name, str(error), kind).replace(**about)
    except text.Nowhere as error:
        status, reason = unless(str(error))
    return Judgement(evaluator=name, kind=kind, status=status, reason=reason, **about)
