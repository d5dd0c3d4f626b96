"""Matching tool calls against the names and arguments that a suite gives."""

import re
from collections.abc import Collection, Iterator
from dataclasses import replace
from decimal import Decimal
from os.path import commonprefix

from gate.checks.outcomes import Undetermined
from gate.checks.subject import ARGUMENTS_UNREAD, REDACTED, TrialSubject
from gate.model.calls import ToolCall
from gate.model.stand_ins import has_stand_in
from gate.model.text import folded
from gate.model.turns import Turn
from gate.model.values import Json, as_text, decoded

GATEWAY_SEPARATOR = "___"  # AgentCore Gateway names a tool target___tool
_NAMESPACE = re.compile(r".*(?:__|[./:])")
_BETWEEN_WORDS = re.compile(r"[\W_]+|(?<=[a-z])(?=[A-Z])")
_PATTERN_SIGN = re.compile(r"[*?|]")
_JSON_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?")
_SHORTEST_WITH_A_TYPO = 4


def same_tool(written: str, actual: str) -> bool:
    """Whether a name in a suite means this tool. A bare name stands for that tool behind any Gateway target."""
    return actual == written or actual.endswith(GATEWAY_SEPARATOR + written)


def with_handoffs(subject: TrialSubject, names: Collection[str]) -> TrialSubject:
    """The subject with each hand-off that a suite names as a call. Its arguments are not known."""

    def with_calls(turn: Turn) -> Turn:
        named = [ToolCall(name=name) for name in turn.handoffs if name in names]
        return turn.replace(tool_calls=(*turn.tool_calls, *named)) if named else turn

    turns, abandoned = tuple(map(with_calls, subject.turns)), tuple(map(with_calls, subject.abandoned))
    if (turns, abandoned) == (subject.turns, subject.abandoned):
        return subject
    return replace(subject, turns=turns, abandoned=abandoned)


def known_tools(subject: TrialSubject) -> set[str]:
    """The tools that the agent is known to have."""
    turns = subject.turns + subject.abandoned
    listed = {name for turn in turns for name in (*(turn.offered_tools or ()), *(turn.listed_tools or ()))}
    # A call to a tool that does not exist fails.
    return listed | {call.name for turn in turns for call in turn.tool_calls if not call.failed}


def tool_meant_by(written: str, subject: TrialSubject, besides: Collection[str] = ()) -> str | None:
    """The agent's tool that a name nearly spells, unless the name is already right, or is one of `besides`."""
    known = known_tools(subject)
    calls = [call for turn in subject.turns + subject.abandoned for call in turn.tool_calls]
    if any(same_tool(written, name) for name in known):
        return None
    others = sorted(name for name in known | {call.name for call in calls} if not same_tool(written, name))
    near = (name for name in others if _nearly_the_tool(written, name))
    return next((name for name in near if not any(same_tool(other, name) for other in besides)), None)


def require_right_name(written: str, subject: TrialSubject, besides: Collection[str] = ()) -> None:
    """Raise Undetermined if a tool's name looks misspelt, since then it proves nothing that it was not called."""
    if _PATTERN_SIGN.search(written):
        raise Undetermined(f"{written} is a pattern, and only names are read. List each tool by its name.")
    if meant := tool_meant_by(written, subject, besides):
        raise Undetermined(
            f"The agent is not known to have a tool {written}, but it has {meant}. "
            "Correct the name, or give the check `exact_name: true` if it is right."
        )


def _nearly_the_tool(written: str, actual: str) -> bool:
    bare_written, bare_actual = _NAMESPACE.sub("", written), _NAMESPACE.sub("", actual)
    if GATEWAY_SEPARATOR in written and GATEWAY_SEPARATOR in actual:  # the same tool behind two targets is two tools
        return _nearly(written, actual)
    return _nearly(written, actual) or _nearly(bare_written, bare_actual)


def _nearly(written: str, actual: str) -> bool:
    """Whether two names differ only in case and separators, in the order of two words, or by one slip of the hand."""
    written_words, actual_words = words_of(written), words_of(actual)
    if len(written_words) == 2 and written_words[::-1] == actual_words:
        return True
    first, second = "".join(written_words), "".join(actual_words)
    if first == second or min(len(first), len(second)) < _SHORTEST_WITH_A_TYPO:
        return first == second
    start = len(commonprefix([first, second]))  # noqa: RUF071 (these are not paths)
    first, second = first[start:], second[start:]
    if first[1:] == second or first == second[1:] or (first[1::-1] == second[:2] and first[2:] == second[2:]):
        return True
    # One wrong letter, but get and set differ on purpose, as do v1 and v2.
    return first[1:] == second[1:] and start > 0 and not first[:1].isdigit()


def has_arguments(call: ToolCall, wanted: Json) -> bool:
    """Whether a call is known to have these arguments. It may have others too."""
    return not wanted or (isinstance(call.arguments, dict) and not any(differences(call.arguments, wanted)))


def doubt_about_arguments(call: ToolCall, wanted: Json) -> str | None:
    """Why a call may have these arguments after all, though `has_arguments` is false."""
    if has_arguments(call, wanted):
        return None
    if not isinstance(call.arguments, dict):
        return ARGUMENTS_UNREAD
    return REDACTED if has_stand_in(as_text(call.arguments)) else None


def nearly_has(actual: Json, wanted: Json) -> bool:
    """Whether arguments are the wanted ones but for letter case, spacing, a number's form, or a list's other items."""
    actual = decoded(actual)
    if isinstance(actual, list):
        members = wanted if isinstance(wanted, list) else [wanted]
        return all(any(nearly_has(item, member) for item in actual) for member in members) if members else not actual
    if isinstance(wanted, dict):
        return isinstance(actual, dict) and all(
            key in actual and nearly_has(actual[key], wanted[key]) for key in wanted
        )
    if isinstance(wanted, list):
        return len(wanted) == 1 and nearly_has(actual, wanted[0])
    first, second = folded(as_text(actual)), folded(as_text(wanted))
    are_numbers = _JSON_NUMBER.fullmatch(first) and _JSON_NUMBER.fullmatch(second)
    return Decimal(first) == Decimal(second) if are_numbers else first == second


def misspelt_argument(actual: Json, wanted: Json) -> tuple[str, str] | None:
    """A wanted argument that a call lacks, and the argument of the call that it probably means."""
    if not (isinstance(actual, dict) and isinstance(wanted, dict)):
        return None
    for key in wanted:
        if key not in actual:
            others = _fields({name: value for name, value in actual.items() if name not in wanted})
            if meant := next((path for path, name, value in others if _may_mean(key, wanted[key], name, value)), None):
                return key, meant
        if inner := misspelt_argument(actual.get(key), wanted[key]):
            return inner
    return None


def _fields(value: Json, path: str = "") -> Iterator[tuple[str, str, Json]]:
    """The path, name and value of each field, at any depth."""
    value = decoded(value)
    for member in value if isinstance(value, list) else ():
        yield from _fields(member, path)
    for name, member in value.items() if isinstance(value, dict) else ():
        yield f"{path}{name}", name, member
        yield from _fields(member, f"{path}{name}.")


def _may_mean(key: str, wanted: Json, name: str, value: Json) -> bool:
    """Whether a field has nearly the wanted name, or the wanted value. Any flag may be true, so that is no sign."""
    if _nearly(key, name):
        return True
    shares_a_word = not set(words_of(key)).isdisjoint(words_of(name))
    return not any(differences(value, wanted)) and (shares_a_word or wanted not in (None, 0, 1, "", [], {}))


def words_of(name: str) -> list[str]:
    return _BETWEEN_WORDS.sub(" ", name).casefold().split()


def differences(actual: Json, wanted: Json, path: str = "") -> Iterator[str]:
    """Each way in which a call's arguments depart from the wanted ones, in words."""
    if isinstance(wanted, dict | list):
        actual = decoded(actual)  # a model may send an object as a string of JSON
    if isinstance(wanted, dict) and isinstance(actual, dict):
        for key, member in wanted.items():
            place = f"{path}.{key}" if path else key
            yield from differences(actual[key], member, place) if key in actual else [f"{place} is missing"]
    elif isinstance(wanted, list) and isinstance(actual, list) and len(actual) == len(wanted):
        for index, member in enumerate(wanted):
            yield from differences(actual[index], member, f"{path}[{index}]")
    elif not _same_value(actual, wanted):
        yield f"{path or 'the input'} is {_shown(actual)}, not {_shown(wanted)}"


def _same_value(actual: Json, wanted: Json) -> bool:
    if isinstance(actual, str) == isinstance(wanted, str):
        return bool(actual == wanted) and isinstance(actual, bool) == isinstance(wanted, bool)
    first, second = as_text(actual), as_text(wanted)  # a model may well send 1182 as "1182"
    if _JSON_NUMBER.fullmatch(first) and _JSON_NUMBER.fullmatch(second):
        return Decimal(first) == Decimal(second)
    return first == second


def _shown(value: Json) -> str:
    """A value as a failure's reason quotes it. It is never cut, since redaction must see a forbidden value whole."""
    return f"“{value}”" if isinstance(value, str) else as_text(value)
