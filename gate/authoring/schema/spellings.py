"""The keys that the loaders accept and refuse, as regular expressions that both JSON Schema and Python can read."""

import re
from collections.abc import Iterable, Iterator

from gate.parsing.keys import HARMLESS, SOUNDS_BINDING, InputModel, squeezed


def keys_by_field(model: type[InputModel]) -> dict[str, list[str]]:
    own = {field.alias or name: name for name, field in model.model_fields.items()}
    keys: dict[str, list[str]] = {}
    for key, name in (own | dict(model.synonyms)).items():
        keys.setdefault(name, []).append(key)
    return keys


def any_spelling(keys: Iterable[str]) -> str:
    """In any letter case, with a space, a hyphen or nothing for each underscore."""
    return "^(?:" + "|".join(_any_case(re.escape(key)).replace("_", "[ _-]*") for key in keys) + ")$"


def unlisted_spelling(keys: list[str]) -> str:
    """Without the keys as they stand, which an editor would otherwise complain of twice."""
    return f"^(?!(?:{'|'.join(map(re.escape, keys))})$){any_spelling(keys)}"


def misspelt_expectation(model: type[InputModel]) -> str:
    """For a model that accepts descriptive keys. The loader also refuses some that are further from a real key."""
    accepted = "|".join([*(f"{spelling}$" for spelling in model.spellings()), *HARMLESS])
    slips = {slip for key in model.binding or () for slip in _slips(key.replace("-", "_"))}
    refused = sorted(slip for slip in slips if _is_refused(model, slip) and not SOUNDS_BINDING.search(squeezed(slip)))
    suspect = "|".join([f".*(?:{_unsqueezed(SOUNDS_BINDING.pattern)})", *(f"{slip}$" for slip in refused)])
    return f"^(?![ _-]*(?:{_unsqueezed(accepted)}))(?:{suspect})"


def _unsqueezed(pattern: str) -> str:
    """From a pattern for squeezed keys, one for keys as they are typed."""
    return re.sub(r"(?<=\])", "[ _-]*", _any_case(pattern))


def _any_case(pattern: str) -> str:
    return re.sub("[a-z]", lambda letter: f"[{letter[0]}{letter[0].upper()}]", pattern)


def _slips(key: str) -> Iterator[str]:
    """A letter dropped, two swapped, or a plural."""
    yield f"{key}s"
    for n in range(len(key)):
        yield key[:n] + key[n + 1 :]
        yield key[:n] + key[n : n + 2][::-1] + key[n + 2 :]


def _is_refused(model: type[InputModel], key: str) -> bool:
    try:
        model.by_field({key: "given"})
    except ValueError:
        return True
    return False
