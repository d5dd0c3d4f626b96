"""The events of Google's Agent Development Kit, with keys in either snake case or camel case."""

from gate.model.values import Document, section
from gate.replies.dialects import chat
from gate.replies.transcript import Transcript


def read(event: Document, transcript: Transcript) -> bool:
    parts = section(event, "content").get("parts")
    if "author" not in event or not (isinstance(parts, list) or event.keys() & {"invocation_id", "invocationId"}):
        return False
    if chat.has_tool_result(parts):
        transcript.add_tool_result()
    elif event["author"] == "user":
        transcript.restart()
    elif event.get("partial"):
        chat.read_chunk(parts, transcript, "adk", event["author"])
    elif parts:
        chat.read_content(parts, transcript)
        transcript.end_message(event["author"])
    if event.get("long_running_tool_ids") or event.get("longRunningToolIds"):
        transcript.pause()
    return True
