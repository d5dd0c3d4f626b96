"""Reconciling a turn's reply with the answer that its trace records."""

from gate.model.text import folded
from gate.model.turns import Turn


def with_trace(turn: Turn) -> Turn:
    """The turn with its reply settled by the trace. A stored trace's answer stands for the reply."""
    if turn.reply is None and not (turn.unread or turn.error or turn.body):
        return turn.replace(reply=turn.traced_reply)
    return turn


def differs_from_trace(turn: Turn) -> bool:
    """Whether the caller got something other than the answer that judges read in the trace."""
    return bool(turn.reply and turn.traced_reply) and folded(turn.traced_reply or "") not in folded(turn.reply or "")
