"""One reader for each dialect in which agents reply.

A reader is a function `read(event, transcript) -> bool`. It returns False for an event of another dialect. For one
of its own, it tells the transcript what the event means. To add a dialect, write its module, list it here, and add
examples to tests/replies/examples.
"""

from collections.abc import Callable

from gate.model.values import Document, Json
from gate.replies.dialects import (
    a2a,
    adk,
    agui,
    anthropic,
    chat,
    converse,
    crewai,
    langgraph,
    llamaindex,
    openai_agents,
    openai_chat,
    openai_responses,
    pydantic_ai,
    strands,
    typed,
)
from gate.replies.failures import reports_failure
from gate.replies.transcript import BARE_TEXT, Transcript

READERS: tuple[Callable[[Document, Transcript], bool], ...] = (
    converse.read,
    strands.read,
    agui.read,
    a2a.read,
    openai_chat.read,
    openai_responses.read,
    openai_agents.read,
    anthropic.read,
    adk.read,
    pydantic_ai.read,
    llamaindex.read,
    crewai.read,
    langgraph.read,
    chat.read,  # last, since other dialects' events have a role too
)
_LIST_READERS = (langgraph.read_tuple, chat.read_history, strands.read_interrupts)


def read_event(event: Json, transcript: Transcript) -> bool:
    """Read one event of a stream. False if no reader recognises it."""
    return read_known(event, transcript) or (isinstance(event, dict) and typed.read(event, transcript))


def read_known(event: Json, transcript: Transcript) -> bool:
    """Read text, a report of failure, or something of a framework's own. False for anything else."""
    if isinstance(event, str):
        transcript.add_piece(event, BARE_TEXT)
        return True
    if isinstance(event, list):
        return any(read(event, transcript) for read in _LIST_READERS)
    if not isinstance(event, dict):
        return False
    if reports_failure(event):
        transcript.fail(event)
        return True
    return any(read(event, transcript) for read in READERS)
