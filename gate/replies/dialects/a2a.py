"""The A2A protocol, versions 0.3 and 1.0, over JSON-RPC."""

from gate.model.values import Document, Json, as_text, section
from gate.replies.framing import objects
from gate.replies.transcript import Transcript

WAITING_STATES = ("input-required", "auth-required")
_FAILED_STATES = ("failed", "rejected", "canceled", "cancelled")
_KINDS = ("task", "message", "status-update", "artifact-update")  # in 0.3, under `kind`
_KEYS = ("task", "message", "statusUpdate", "artifactUpdate")  # in 1.0, around the item
_FILE_KEYS = ("name", "mimeType", "uri", "filename", "mediaType", "url")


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
        _note_files(item, transcript)
        transcript.add_message(_text(item))
    elif "artifact" in item:
        _read_artifact(section(item, "artifact"), transcript, append=bool(item.get("append")))
    else:
        _read_task(item, transcript)
    return True


def _read_artifact(artifact: Document, transcript: Transcript, *, append: bool) -> None:
    _note_files(artifact, transcript)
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
        _read_last_status(section(task, "status").get("message"), transcript)


def _read_last_status(message: Json, transcript: Transcript) -> None:
    """Read the message of a completed task whose artifacts hold no text."""
    _note_files(message, transcript)
    if (text := _text(message)).strip():
        transcript.add_message(text)
    elif transcript.structured is not None:
        transcript.last = None
    elif transcript.last and "status" in transcript.last.channels:
        transcript.ambiguous = True  # what it said while it worked may be the answer, or only its progress


def _note_files(holder: Json, transcript: Transcript) -> None:
    """Keep the names, types and addresses of the files, which are the answer if there is no other."""
    for part in agent_parts(holder):
        if part.keys() & {"file", "raw", "url"}:
            described = {key: value for key, value in (section(part, "file") or part).items() if key in _FILE_KEYS}
            transcript.structured = [*objects(transcript.structured), described]


def _text(message: Json) -> str:
    return "".join(_texts(message))


def _texts(holder: Json) -> list[str]:
    """What a message or an artifact says. Data beside text is meant for a program, and Google ADK marks thoughts."""
    parts = [part for part in agent_parts(holder) if not section(part, "metadata").get("adk_thought")]
    key = "text" if any(part.get("text") for part in parts) else "data"
    return [as_text(_with_integers(part[key])) for part in parts if part.get(key) is not None]


def _with_integers(data: Json) -> Json:
    """The data with 42 for 42.0. A server of version 1.0 keeps data in Protocol Buffers, which have only floats."""
    if isinstance(data, dict):
        return {key: _with_integers(member) for key, member in data.items()}
    if isinstance(data, list):
        return [_with_integers(member) for member in data]
    return int(data) if isinstance(data, float) and data.is_integer() and abs(data) <= 2**53 else data


def agent_parts(holder: Json) -> list[Document]:
    """The parts of an artifact or a message, unless that is the user's."""
    is_the_agents = isinstance(holder, dict) and holder.get("role") not in ("user", "ROLE_USER")
    return objects(holder.get("parts")) if is_the_agents else []
