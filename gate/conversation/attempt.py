"""One try of a scenario: its sessions, and what was said in each."""

from dataclasses import dataclass, field

from gate.conversation.user import CutShort, User
from gate.model.simulation import Ending
from gate.model.turns import Turn
from gate.replies.traced import with_trace
from gate.traces.session import Session


@dataclass
class Attempt:
    """The turns of one try, as the caller saw them and, once the spans are in, as the traces record them."""

    sent: dict[str, list[Turn]] = field(default_factory=dict)  # by session id
    traced: dict[str, Session] = field(default_factory=dict)
    user: User | None = None
    ending: Ending = Ending.STOPPED  # until the conversation has ended in another way
    cut_short: CutShort | None = None

    def accepted(self, session_id: str) -> list[Turn]:
        """The session's turns that reached the agent, and so have a trace."""
        return [turn for turn in self.sent[session_id] if not turn.rejected]

    @property
    def sessions(self) -> tuple[Session, ...]:
        return tuple(self.traced.get(name) or Session(name) for name in list(self.sent) if self.accepted(name))

    @property
    def is_traced(self) -> bool:
        return all(session.id in self.traced and not session.gaps for session in self.sessions)

    @property
    def turns(self) -> tuple[Turn, ...]:
        turns: list[Turn] = []
        for session_id, sent in list(self.sent.items()):
            session, accepted = self.traced.get(session_id), self.accepted(session_id)
            turns += _with_spans(accepted, session) if session else accepted
            turns += [turn for turn in sent if turn.rejected]
        return tuple(turns)


def _with_spans(sent: list[Turn], session: Session) -> list[Turn]:
    if not session.gaps:
        return list(map(with_trace, session.turns))
    # An incomplete trace proves nothing about the reply, but a call that it shows was made.
    calls = {turn.trace_id: turn.tool_calls for turn in session.turns}
    return [turn.replace(tool_calls=calls.get(turn.trace_id, ())) for turn in sent]
