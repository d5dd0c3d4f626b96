"""Keys as people type them: in any case, with spaces or hyphens, or under other tools' names."""

import re
import unicodedata
from collections.abc import Collection, Mapping
from functools import cache, lru_cache
from typing import Annotated, Any, ClassVar

from pydantic import BeforeValidator, ConfigDict, StringConstraints, ValidationInfo, model_validator

from gate.model.errors import nearest, suggest
from gate.model.values import Document, Json, Value
from gate.parsing.formats import as_data


@lru_cache(4096)
def squeezed(key: str) -> str:
    """A key without the case, spaces, hyphens and underscores in which its spellings differ."""
    return re.sub(r"[\s_-]+", "", unicodedata.normalize("NFKC", key)).casefold()


def listed(value: Json) -> Json:
    """A list as it is, or a list of the one value that was given."""
    return value if isinstance(value, list | tuple) else [value]


def _text(value: Json) -> Json:
    return str(value).lower() if isinstance(value, bool) else value


def names_in(value: Json) -> Json:
    """The names in text such as `a, b` or `a > b`. Any other value stays as it is."""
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
    # If set, other keys are the writer's own notes, unless they are misspellings of one of these.
    binding: ClassVar[Collection[str] | None] = None

    @model_validator(mode="before")
    @classmethod
    def _read(cls, given: Json, info: ValidationInfo) -> Json:
        return cls.rearranged(cls.by_field(given, info.context or {}), given) if isinstance(given, dict) else given

    @classmethod
    def rearranged(cls, fields: Document, given: Document) -> Document:
        """The fields with any shorthands written out. Subclasses that have shorthands override this."""
        return fields

    @classmethod
    @cache
    def spellings(cls) -> dict[str, str]:
        """The field that each accepted key stands for, by its squeezed spelling."""
        names = {field.alias or name: name for name, field in cls.model_fields.items()}
        return {squeezed(key): name for key, name in (names | dict(cls.synonyms)).items()}

    @classmethod
    def field_of(cls, key: str) -> str | None:
        """The field that a key stands for, however it is spelt."""
        return cls.spellings().get(squeezed(key))

    @classmethod
    def by_field(cls, given: Document, context: Document) -> Document:
        """The values that were given, under their fields' own names."""
        fields: Document = {}
        spellings, unknown = cls.spellings(), []
        for key, value in given.items():
            if value is None:
                continue
            if (name := spellings.get(squeezed(key))) is None:
                unknown.append(key)
            elif name in fields:
                first = next(other for other in given if cls.field_of(other) == name and given[other] is not None)
                raise ValueError(f"{first!r} and {key!r} mean the same; keep one")
            else:
                fields[name] = value
        if unknown:
            cls.refuse_unknown(unknown)
        return fields

    @classmethod
    def refuse_unknown(cls, keys: list[str]) -> None:
        """Raise ValueError, unless all of these keys may be passed over."""
        for key in keys:
            if cls.binding is None:
                raise ValueError(f"{key!r} is not a key here. {suggest(key, cls.model_fields)}")
            if meant := nearest(key, cls.binding, cutoff=0.75):
                raise ValueError(f"{key!r} is not a key here. Did you mean {meant}?")
