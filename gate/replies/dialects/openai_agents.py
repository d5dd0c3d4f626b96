"""The stream events and results of the OpenAI Agents SDK."""

from gate.model.values import Document, as_text
from gate.replies.dialects import openai_responses
from gate.replies.transcript import Transcript


def read(event: Document, transcript: Transcript) -> bool:
    match event:
        case {"type": "raw_response_event", "data": dict(data)}:
            openai_responses.read(data, transcript)
        case {"type": "run_item_stream_event", "name": "tool_output" | "handoff_occured"}:
            transcript.add_tool_result()
        case {"type": "run_item_stream_event", "item": {"raw_item": item}}:
            openai_responses.read_item(item, transcript)
        case {"final_output": output, "new_items": list()} if output is not None:
            transcript.add_message(as_text(output))
        case _:
            return event.get("type") in ("run_item_stream_event", "agent_updated_stream_event")
    return True
