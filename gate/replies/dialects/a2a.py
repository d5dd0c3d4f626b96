"""The A2A protocol, versions 0.3 and 1.0, over JSON-RPC."""

from gate.model.values import Document, Json, as_text, section
from gate.replies.framing import objects
from gate.replies.transcript import Transcript

WAITING_STATES = ("input-required", "auth-required")
_FAILED_STATES = ("failed", "rejected", "canceled", "cancelled")
_KINDS = ("task", "message", "status-update", "artifact-update")  # in 0.3, under `kind`
_KEYS = ("task", "message", "statusUpdate", "artifactUpdate")  # in 1.0, around the item


def item_of(event: Json) -> Document:
    """The task, message or update in a JSON-RPC response. It is empty if there is none."""
    result = section(event, "result")
    return result if result.get("kind") in _KINDS else next(filter(None, (section(result, key) for key in _KEYS)), {})


def state_of(task: Document) -> str:
    """The state of a task or a status update, as 0.3 spells it."""
    return str(section(task, "status").get("state")).lower().removeprefix("task_state_").replace("_", "-")


def read(event: Document, transcript: Transcript) -> bool:
    if "jsonrpc" not in event or not (item := item_of(event)):
        return False
    if "parts" in item:
        transcript.awaited = None
        transcript.add_message(_text(item))
    elif "artifact" in item:
        _read_artifact(section(item, "artifact"), transcript, append=bool(item.get("append")))
    else:
        _read_task(item, transcript)
    return True


def _read_artifact(artifact: Document, transcript: Transcript, *, append: bool) -> None:
    transcript.add_artifact(str(artifact.get("artifactId")), _texts(artifact), append=append)


def _read_task(task: Document, transcript: Transcript) -> None:
    state, text = state_of(task), _text(section(task, "status").get("message"))
    for number, artifact in enumerate(objects(task.get("artifacts"))):
        _read_artifact({"artifactId": number} | artifact, transcript, append=False)
    transcript.awaited = transcript.question = None
    if state in _FAILED_STATES:
        transcript.fail(f"The task's state is {state}. {text}".strip())
    elif state in WAITING_STATES:
        transcript.end_artifacts()
        transcript.pause(text)
    elif state != "completed":
        transcript.awaited = "a final state of the task"
        transcript.add_piece(text, "status")
    elif not transcript.end_artifacts():  # they are the answer, and a status message only reports progress
        transcript.add_message(text)


def _text(message: Json) -> str:
    """What a message from the agent says. Data beside its text is meant for a program."""
    has_text = any("text" in part for part in _parts(message))
    return (
        "".join(as_text(part.get("text") or "") for part in _parts(message)) if has_text else "".join(_texts(message))
    )


def _texts(holder: Json) -> list[str]:
    values = [part.get("text", part.get("data")) for part in _parts(holder)]
    return [as_text(value) for value in values if value is not None]


def _parts(holder: Json) -> list[Document]:
    is_the_agents = isinstance(holder, dict) and holder.get("role") not in ("user", "ROLE_USER")
    return objects(holder.get("parts")) if is_the_agents else []
