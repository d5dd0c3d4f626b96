"""The check that exactly the expected side effects happened."""

from typing import Annotated

from pydantic import BeforeValidator, Field

from gate.checks.fields import Arguments
from gate.model.values import Json
from gate.parsing.keys import InputModel, Name, listed


class Effect(InputModel):
    """One successful call to a tool that changes something."""

    tool: Name = Field(description="One of the suite's side_effects.")
    arguments: Arguments = Field(None, description="Arguments that the call must have. It may have others.")


def _effects(given: Json) -> Json:
    return [{"tool": effect} if isinstance(effect, str) else effect for effect in listed(given)]


Effects = Annotated[tuple[Effect, ...], BeforeValidator(_effects)]
