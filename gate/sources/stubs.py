"""What the agent's tap says about a session's stubs."""

from collections.abc import Sequence

from pydantic import ValidationError

from gate.model.errors import CallFailed, listing
from gate.model.turns import Turn
from gate.model.values import Document, Value
from gate.traces.session import Session, read_session
from gate.traces.stub_marks import StubbedCall, with_stub_marks

_OLD_TAP = "The agent's tap is too old for stubs. Write it out again with `agentcore-eval tap`, and deploy the agent."
_INNER_TOOLS = "If only a later agent has it, such as one inside a tool, give its name to stub_strands_tools()."
_PROBLEMS = {
    "no such tool": (
        "The agent has no stubbable tool named {tools}. Correct the name, or mark the tool's function with @stubbable."
    ),
    "not armed": (
        "The agent's tap no longer holds the session's stubs, and refuses its prompts. "
        "Its process may have restarted, or it is served by more than one worker."
    ),
    "full": "The agent's tap has no room for more stubs. Lower concurrency, or shorten the stubs.",
    "too many calls": "The agent made more stubbed calls in one session than its tap keeps.",
    "tool seen late": f"A tool was kept from running, since the agent did not yet have a stubbed one. {_INNER_TOOLS}",
    "unknown session": (
        "A stubbed tool was kept from running, since it was called where its session cannot be told. "
        "Hand work to other threads with asyncio.to_thread or contextvars.copy_context().run."
    ),
}


class StubsUnconfirmed(CallFailed):
    """The agent does not confirm that a session's stubs hold."""


class StubReport(Value):
    """The state of one session's stubs in the agent."""

    armed: str | None = None  # their SHA-256
    calls: tuple[StubbedCall, ...] = ()
    unseen: tuple[str, ...] = ()  # names that no Strands agent has yet been seen to have
    problem: str | None = None
    tools: tuple[str, ...] = ()  # those that the problem is about

    @classmethod
    def of(cls, answer: Document) -> "StubReport":
        try:
            return cls.model_validate(answer.get("stubs"))
        except ValidationError:
            raise StubsUnconfirmed(_OLD_TAP) from None

    def require_no_problem(self) -> None:
        if self.problem:
            cause = _PROBLEMS.get(self.problem, "The agent's tap did not take the stubs.")
            raise StubsUnconfirmed(cause.format(tools=listing(self.tools)))

    def require_every_tool(self) -> None:
        if self.unseen:
            raise StubsUnconfirmed(
                f"The agent has no tool named {listing(self.unseen)}, so none of its real tools was allowed to run. "
                f"Correct the stub's name. {_INNER_TOOLS}"
            )


def with_stubbed_calls(session: Session, spans: list[Document], report: StubReport, sent: Sequence[Turn]) -> Session:
    """The session read again, with its stubbed calls marked."""
    if not report.armed:  # its calls would all look as if they had really run
        return Session(session.id, gaps=("the tap has lost its record of the stubbed calls",))
    marked = with_stub_marks(spans, [call for turn in session.turns for call in turn.tool_calls], report.calls)
    session = read_session(session.id, marked.documents, sent) if report.calls else session
    if report.problem or report.unseen:
        return session.lacking("the tap kept tools from running")
    if session.gaps or not marked.unplaced:
        return session
    return session.lacking(
        "a stub answered a call that has no tool span of that name "
        "(if a tool is not named after its function, use @stubbable(name=...); "
        "if your own code calls the tool, stub the tool that does so)"
    )
