"""The A2A protocol, versions 0.3 and 1.0, over JSON-RPC."""

from gate.model.values import Document, Json, as_text, section
from gate.replies.transcript import Transcript

_KINDS = ("task", "message", "status-update", "artifact-update")  # in 0.3, under `kind`
_KEYS = ("task", "message", "statusUpdate", "artifactUpdate")  # in 1.0, around the item


def read(event: Document, transcript: Transcript) -> bool:
    if "jsonrpc" not in event:
        return False
    result = section(event, "result")
    item = result if result.get("kind") in _KINDS else next(filter(None, (section(result, key) for key in _KEYS)), None)
    if item is None:
        return False
    if "parts" in item:
        transcript.add_message(_text(item))
    elif "artifact" in item:
        _read_artifact(section(item, "artifact"), bool(item.get("append")), transcript)
    else:
        _read_task(item, transcript)
    return True


def _read_artifact(artifact: Document, append: bool, transcript: Transcript) -> None:
    # All artifacts together are the answer, and status messages before them only report progress.
    if not append and transcript.last and "artifact" in transcript.last.channels:
        transcript.add_piece("\n", "artifact", "artifacts")
    transcript.add_piece(_text(artifact), "artifact", "artifacts")


def _read_task(task: Document, transcript: Transcript) -> None:
    status = section(task, "status")
    state = str(status.get("state")).lower().removeprefix("task_state_").replace("_", "-")
    text = _text(status.get("message"))
    if isinstance(artifacts := task.get("artifacts"), list):
        transcript.add_message("\n".join(map(_text, artifacts)))
    has_artifact = transcript.last and (transcript.last.whole or "artifact" in transcript.last.channels)
    transcript.awaited = None
    if state in ("failed", "rejected", "canceled"):
        transcript.fail(f"The task's state is {state}. {text}".strip())
    elif state in ("input-required", "auth-required"):
        transcript.pause(text)
    elif state != "completed":
        transcript.awaited = "a final state of the task"
        if not has_artifact:
            transcript.add_piece(text, "status")
    elif not has_artifact:
        transcript.add_message(text)


def _text(holder: Json) -> str:
    """The text and data parts of an artifact, or of a message from the agent."""
    match holder:
        case {"parts": list(parts)} if holder.get("role") not in ("user", "ROLE_USER"):
            values = [part.get("text", part.get("data")) for part in parts if isinstance(part, dict)]
            return "".join(as_text(value) for value in values if value is not None)
    return ""
