"""The base class of every check."""

from typing import ClassVar

from pydantic import Field

from gate.checks.subject import TrialSubject
from gate.model.calls import ToolCall
from gate.model.results import Kind
from gate.parsing.keys import InputModel, Name


class Check(InputModel):
    """One rule that code decides. A subclass holds its syntax as fields, and its logic in `verify`."""

    verb: ClassVar[str]  # the field that names the check, such as `contains`
    kind: ClassVar[Kind] = Kind.CODE
    always_gates: ClassVar[bool] = False  # one failure fails the run, even under a pass rate
    about_access: ClassVar[bool] = False  # also applies to a call that goes straight to the MCP server
    forbids: ClassVar[bool] = False  # names text that must never be sent, and that reports therefore hide
    expects_refusal: ClassVar[bool] = False
    takes_a_list: ClassVar[bool] = False  # otherwise a list of values stands for one check each

    name: Name | None = Field(None, description="What reports call this check.")
    description: str | None = Field(None, exclude=True)

    def verify(self, subject: TrialSubject) -> None:
        """Return if the check holds. Raise Failed if it does not, and Undetermined if that cannot be known."""
        raise NotImplementedError

    def verify_seen(self, subject: TrialSubject) -> None:
        """Raise Failed for a violation that no missing evidence could undo. The subject may be incomplete."""

    def expects_failure_of(self, call: ToolCall) -> bool:
        """Whether the check expects this call not to succeed."""
        return False

    @classmethod
    def options(cls) -> set[str]:
        """The keys that go with this verb, besides those that every check takes."""
        return cls.model_fields.keys() - Check.model_fields.keys() - {cls.verb}

    @property
    def tool(self) -> str | None:
        """The tool that the check is about."""
        return None

    @property
    def tools(self) -> list[str]:
        """Every tool that the check names."""
        return [self.tool] if self.tool else []

    @property
    def denied_tool(self) -> str | None:
        """The tool that the caller must be kept from."""
        return None

    @property
    def target(self) -> str | None:
        """The tool or pointer that reports show beside the check's name."""
        return self.tool

    @property
    def pointers(self) -> list[str]:
        """The places in the subject's document that the check reads."""
        return []

    @property
    def file(self) -> str | None:
        """The path, as written, of the file that holds the check's code."""
        return None

    @property
    def source(self) -> str:
        """The text of that file."""
        return ""

    @property
    def needs_trace(self) -> bool:
        """Whether the check cannot pass without the agent's spans."""
        return any(map(TrialSubject.is_traced, self.pointers))

    @property
    def needs_artifacts(self) -> bool:
        """Whether the check may read an artifact or a source."""
        return any(not pointer or pointer.startswith(("/artifacts", "/sources", "/*")) for pointer in self.pointers)

    @property
    def needs_refusal_judge(self) -> bool:
        """Whether Builtin.Refusal decides the check."""
        return False

    @property
    def forbids_calls(self) -> bool:
        """Whether a tool call can break the check, so that the calls of abandoned tries must be fetched too."""
        return False
