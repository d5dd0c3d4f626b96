"""How the settings of a suite's several files combine."""

from collections.abc import Iterable

from gate.model.errors import BadInput
from gate.model.values import Document, Json
from gate.suite.model import Suite

_OF_A_FILES_OWN_SCENARIOS = ("checks", "rubrics", "side_effects")
_OF_THE_WHOLE_RUN = ("payload", "reply_pointer", "rewrites_replies", "pass_rate")


def with_shared_settings(own: Suite, shared: Iterable[Suite]) -> Suite:
    """A file's settings, with the checks, rubrics, side effects and stubs of the files that hold no scenario."""
    for other in (settings for settings in shared if settings is not own):
        more = {
            key: [x for x in getattr(other, key) if x not in getattr(own, key)] for key in _OF_A_FILES_OWN_SCENARIOS
        }
        own = own.replace(**{key: (*getattr(own, key), *added) for key, added in more.items() if added})
        own = own.replace(stubs=other.stubs | own.stubs) if other.stubs else own
    return own


def combined(by_file: dict[str, Suite]) -> Suite:
    """The settings of the whole run. Its checks, rubrics and side effects are those that every file has."""
    first, *others = by_file.values()
    if not others:
        return first
    settings: Document = {
        key: tuple(item for item in getattr(first, key) if all(item in getattr(other, key) for other in others))
        for key in _OF_A_FILES_OWN_SCENARIOS
    }
    for key in _OF_THE_WHOLE_RUN:
        if stated := {name: getattr(suite, key) for name, suite in by_file.items() if key in suite.model_fields_set}:
            settings[key] = _agreed(key, stated)
    identities: dict[str, Document] = {}
    for name, suite in by_file.items():
        for identity, definition in suite.identities.items():
            identities.setdefault(identity, {})[name] = definition
    settings["identities"] = {name: _agreed(f"the identity {name}", stated) for name, stated in identities.items()}
    settings["evaluators"] = next((suite.evaluators for suite in by_file.values() if suite.evaluators), None)
    return first.replace(**settings)


def _agreed(setting: str, by_file: Document) -> Json:
    (first_file, value), *others = by_file.items()
    for other_file, other_value in others:
        if other_value != value:
            raise BadInput(
                f"{first_file} and {other_file} disagree about {setting}, which holds for the whole run. "
                "Make them the same, state it in only one of them, or run the files separately."
            )
    return value
