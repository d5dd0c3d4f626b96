"""Keys as people type them: in any case, with spaces or hyphens, under other tools' names, or misspelt."""

import re
import unicodedata
from collections.abc import Collection, Mapping
from functools import cache, lru_cache
from typing import Annotated, Any, ClassVar

from pydantic import BeforeValidator, ConfigDict, StringConstraints, model_validator

from gate.model.errors import nearest, suggest
from gate.model.values import Document, Json, Value
from gate.parsing.formats import as_data

SOUNDS_BINDING = re.compile(
    r"^(expect|assert|must|should|forbid|require|check|threshold|not|groundtruth|gold|ideal|correctanswer|"
    r"reference(answer|response|output)?$|answers?$|target$|output$|response$|trajectory|"
    r"excludes?$|includes?$|regex|exactmatch|(denied|allowed)tool|max(latency|cost|time)|minscore|runas$)|expected"
)
HARMLESS = ("note", "notice", "checked", "requirement")


@lru_cache(4096)
def squeezed(key: str) -> str:
    return re.sub(r"[\s_-]+", "", unicodedata.normalize("NFKC", key)).casefold()


def listed(value: Json) -> Json:
    """One value where a list is expected."""
    return value if isinstance(value, list | tuple) else [value]


def _text(value: Json) -> Json:
    return str(value).lower() if isinstance(value, bool) else value


def names_in(value: Json) -> Json:
    return (
        [name for name in re.split(r"\s*(?:->|→|[,;>|\n])\s*", value.strip()) if name]
        if isinstance(value, str)
        else value
    )


def _trimmed(value: Json) -> Json:
    return value.strip() if isinstance(value, str) else value


Text = Annotated[str, BeforeValidator(_text)]
Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=300)]
Names = Annotated[tuple[Name, ...], BeforeValidator(names_in)]
Flag = Annotated[bool, BeforeValidator(_trimmed)]
Data = Annotated[Any, BeforeValidator(as_data)]


class InputModel(Value):
    """A mapping that a person wrote. Null means absent, and an unknown key is refused."""

    model_config = ConfigDict(validate_by_name=True)
    synonyms: ClassVar[Mapping[str, str]] = {}
    # If set, unknown keys are taken to be descriptive, unless they resemble one of these.
    binding: ClassVar[Collection[str] | None] = None

    @model_validator(mode="before")
    @classmethod
    def _read(cls, given: Json) -> Json:
        return cls.rearranged(cls.by_field(given), given) if isinstance(given, dict) else given

    @classmethod
    def rearranged(cls, fields: Document, given: Document) -> Document:
        """A hook for shorthands."""
        return fields

    @classmethod
    @cache
    def spellings(cls) -> dict[str, str]:
        names = {field.alias or name: name for name, field in cls.model_fields.items()}
        return {squeezed(key): name for key, name in (names | dict(cls.synonyms)).items()}

    @classmethod
    def by_field(cls, given: Document) -> Document:
        fields: Document = {}
        typed_as: dict[str, str] = {}
        for key, value in given.items():
            if value is None:
                continue
            if (name := cls.spellings().get(squeezed(key))) is None:
                cls._refuse_if_it_matters(key)
            elif name in fields:
                raise ValueError(f"{typed_as[name]!r} and {key!r} mean the same; keep one")
            else:
                fields[name], typed_as[name] = value, key
        return fields

    @classmethod
    @lru_cache(4096)
    def _refuse_if_it_matters(cls, key: str) -> None:
        if cls.binding is None:
            raise ValueError(f"{key!r} is not a key here. {suggest(key, cls.model_fields)}")
        word = squeezed(key)
        if word.startswith(HARMLESS):
            return
        if word in map(squeezed, cls.binding):
            raise ValueError(f"{key!r} has no effect here. docs/suites.md says where it belongs")
        if SOUNDS_BINDING.search(word) or nearest(word, map(squeezed, cls.binding), cutoff=0.75):
            raise ValueError(
                f"{key!r} looks like an expectation, but nothing would check it. {suggest(key, cls.binding)} "
                "If it only describes the scenario, move it under metadata"
            )
