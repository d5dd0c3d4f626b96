"""OpenAI's Responses API, streamed or not."""

from gate.model.values import Document, Json, section
from gate.replies.dialects import chat
from gate.replies.transcript import Transcript


def read(event: Document, transcript: Transcript) -> bool:
    match event:
        case {"object": "response", "output": list(items)}:
            for item in items:
                read_item(item, transcript)
        case {"type": "response.output_text.delta" | "response.refusal.delta", "delta": str(text)}:
            transcript.add_piece(text, "openai responses")
        case {"type": "response.output_item.added", "item": {"type": "message"}} | {"type": "response.created"}:
            transcript.end_message()
        case {"type": "response.output_item.added", "item": item}:
            read_item(item, transcript)
        case {"type": "response.function_call_arguments.delta"}:
            transcript.add_tool_call()
        case {"type": "response.completed", "response": {"output": [*_, last]}}:
            read_item(last, transcript)
        case {"type": "response.failed"}:
            transcript.fail(section(event, "response").get("error") or "The response failed.")
        case _:
            return str(event.get("type")).startswith("response.")
    return True


def read_item(item: Json, transcript: Transcript) -> None:
    match item:
        case {"type": "message", "role": "assistant", "content": content}:
            transcript.add_message(chat.text_of(content))
        case {"type": "mcp_approval_request"}:
            transcript.pause()
        case {"type": str(kind)} if kind.endswith("_call"):
            transcript.add_tool_call()
        case {"type": str(kind)} if kind.endswith("_call_output"):
            transcript.add_tool_result()
