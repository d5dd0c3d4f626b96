"""Stubs as a suite writes them: answers for a tool, in place of running it."""

import json
from collections.abc import Iterable
from itertools import product
from typing import Annotated, ClassVar, Self

from pydantic import AfterValidator, BeforeValidator, Field, PositiveInt, model_validator

from gate.checks.calls import same_tool
from gate.checks.fields import Arguments, Words
from gate.model.errors import BadInput
from gate.model.values import Json, decoded, fingerprint
from gate.parsing.keys import Data, Flag, InputModel, Name, listed

LONGEST_DELAY = 300
MOST_STUBS_OF_A_TOOL = 100
MOST_BYTES = 200_000  # a scenario's stubs and its suite's, escaped once more, must fit in the tap's 1 MiB


class Stub(InputModel):
    """One answer for a tool, and the calls that get it."""

    synonyms: ClassVar = {"delay_seconds": "delay"}

    result: Data = Field(None, description="What the tool returns.")
    error: Words | None = Field(None, description="The tool fails with this message.")
    passthrough: Flag = Field(False, description="The real tool runs.")
    delay: float = Field(0, ge=0, le=LONGEST_DELAY, description="Seconds to wait first.")
    arguments: Arguments = Field(None, description="Only for calls with these arguments. They may have others.")
    call: PositiveInt | None = Field(None, description="Only for the nth such call in a session.")
    optional: Flag | None = Field(None, description="Whether the scenario can pass if no call gets this stub.")

    @model_validator(mode="after")
    def _has_one_answer(self) -> Self:
        if (self.result is not None) + (self.error is not None) + self.passthrough != 1:
            raise ValueError("a stub takes exactly one of result, error and `passthrough: true`, with a value")
        return self

    @property
    def is_fault(self) -> bool:
        return self.error is not None or self.delay > 0

    @property
    def takes_every_call(self) -> bool:
        return not self.arguments and self.call is None

    def id_for(self, tool: str) -> str:
        """The fingerprint that marks the calls which this stub gets."""
        return fingerprint(tool, self.replace(optional=None))


def _one_or_more(given: Json) -> Json:
    if not given or not all(isinstance(stub, dict | Stub) for stub in listed(given)):
        raise ValueError("should be a stub, such as {result: Done} or {error: Timed out}, or a list of them")
    return listed(given)


def _all_reachable(stubs: tuple[Stub, ...]) -> tuple[Stub, ...]:
    for place, stub in enumerate(stubs):
        for earlier in stubs[:place]:
            if earlier.takes_every_call or (earlier.arguments == stub.arguments and earlier.call in (None, stub.call)):
                raise ValueError(
                    f"stub {place + 1} would never answer, since an earlier one takes all of its calls. "
                    "Give that one `call` or `arguments`, or put it last"
                )
    return stubs


def _small_enough(stubs: "Stubs") -> "Stubs":
    if len(as_sent(stubs)) > MOST_BYTES:
        raise ValueError(f"they are larger than {MOST_BYTES:,} bytes as JSON; shorten the results")
    return stubs


_OfOneTool = Annotated[
    tuple[Stub, ...],
    Field(max_length=MOST_STUBS_OF_A_TOOL),
    AfterValidator(_all_reachable),
    BeforeValidator(_one_or_more, json_schema_input_type=Stub | list[Stub]),
]
# A spreadsheet's cell may hold them as JSON.
Stubs = Annotated[dict[Name, _OfOneTool], BeforeValidator(decoded), AfterValidator(_small_enough)]


def as_sent(stubs: Stubs) -> str:
    """The JSON that the agent's tap is given."""

    def sent(tool: str, stub: Stub) -> Json:
        answer = stub.model_dump(mode="json", include={"result", "error", "delay", "passthrough"})
        return {"id": stub.id_for(tool), "arguments": stub.arguments or {}, "call": stub.call, "answer": answer}

    return json.dumps({tool: [sent(tool, stub) for stub in of_tool] for tool, of_tool in stubs.items()})


def with_suite_stubs(own: Stubs, of_suite: Stubs) -> Stubs:
    """A scenario's stubs, and the suite's for the other tools. No scenario has to use a result of the suite's."""

    def inherited(stub: Stub) -> Stub:
        return stub.replace(optional=True) if stub.optional is None and not stub.is_fault else stub

    others = (tool for tool in of_suite if not any(same_tool(name, tool) for name in own))
    return {tool: tuple(map(inherited, of_suite[tool])) for tool in others} | own


def stubs_of(tool: str, stubs: Stubs) -> tuple[Stub, ...]:
    """The stubs for one of the agent's tools. Its full name outranks its bare one."""
    name = max((name for name in stubs if same_tool(name, tool)), key=len, default="")
    return stubs.get(name, ())


def replaced_tools(stubs: Stubs) -> list[str]:
    """The tools that a stub may answer for."""
    return [tool for tool, of_tool in stubs.items() if not all(stub.passthrough for stub in of_tool)]


def require_real_tools(tools: Iterable[str], stubs: Stubs, scenario: str) -> None:
    """Refuse stubs for tools whose access is tested, which a stub would fake, or that are called past the agent."""
    for tool, name in product(tools, replaced_tools(stubs)):
        if same_tool(name, tool) or same_tool(tool, name):
            raise BadInput(
                f"Scenario {scenario}: {name} is stubbed, but a direct call or a check on access needs the real tool. "
                f"To let it run, give this scenario `stubs: {{{name}: {{passthrough: true}}}}`."
            )
