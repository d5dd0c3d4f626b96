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

# The last two go by common words and not by a framework's own, so they get only what the others leave.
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
    chat.read,
    typed.read,
)


def read_event(event: Json, transcript: Transcript) -> bool:
    """Give an event to the reader of its dialect. False if there is none."""
    if isinstance(event, str):
        transcript.add_piece(event, BARE_TEXT)
        return True
    if isinstance(event, list):
        return langgraph.read_tuple(event, transcript) or chat.read_history(event, transcript)
    if not isinstance(event, dict):
        return False
    if reports_failure(event):
        transcript.fail(event)
        return True
    return any(read(event, transcript) for read in READERS)
