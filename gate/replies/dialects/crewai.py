"""The stream chunks and results of CrewAI."""

from gate.model.values import Document, as_text
from gate.replies.transcript import Transcript


def read(event: Document, transcript: Transcript) -> bool:
    match event:
        case {"chunk_type": "text", "content": str(text)}:
            transcript.add_piece(text, "crewai", f"{event.get('task_id')} {event.get('agent_id')}")
        case {"chunk_type": "tool_call"}:
            transcript.add_tool_call()
        case {"raw": str(text), "tasks_output": list()}:
            transcript.add_message(as_text(event.get("pydantic") or event.get("json_dict") or text))
        case _:
            return False
    return True
