"""Recognising the ways in which a handler reports its own failure under HTTP 200."""

import re

from gate.model.values import Document, Json

_ERROR_KEYS = ("error", "error_message", "errorMessage")
_ERROR_CODE_KEYS = ("error_type", "errorType", "error_code", "errorCode")
_ERROR_LABELS = ("error", "run_error", "exception", "stream_error", "agent_error", "fatal_error")
_ERROR_STATUSES = ("error", "ERROR", "Error")
_ERROR_OPENING = re.compile(
    r"\W{0,9}(an? )?(\w{1,20} )?(\w{0,30}(error|exception)|traceback|failed|could not|unable to)\b", re.IGNORECASE
)
_CAUGHT_ERROR = re.compile(r'"?(Error( (while )?\w+ing\b[^:\n]{0,80})?|ERROR|An error occurred[^:\n]{0,80}): \S')
_EXPLANATION_KEYS = {"message", "msg", "detail", "details", "reason", "result", "response", "content", "data", "text"}
_NO_ERROR = {"", "none", "null", "false", "no", "ok", "0"}
_TOOL_KEYS = {"tool", "tool_name", "toolName", "tool_call_id", "toolCallId", "tool_use_id", "toolUseId", "tool_id"}
_RECOVERABLE = re.compile(r"tool|function|mcp|warn|retry")
_REPORT_KEY = re.compile(
    r"type|event|status(_?code)?|success|ok|error\w*|exception|traceback|message|msg|details?|reason|code|body|headers|"
    r"result|response|output|timestamp|(session|request|trace)_?id",
    re.IGNORECASE,
)


def reports_failure(event: Document) -> bool:
    """Whether an event says that the turn failed. A tool's error does not: the agent may recover from it."""
    label = event.get("type") or event.get("event")
    label = label.lower() if isinstance(label, str) else ""
    if _RECOVERABLE.search(label) or event.keys() & _TOOL_KEYS or event.get("role") == "tool":
        return False
    if any(_is_set(value) for key, value in event.items() if key in _ERROR_KEYS or key.endswith("Exception")):
        return True
    # The other signs may describe data of the agent's own, such as a payment or a line of a log.
    names_an_error = (
        label in _ERROR_LABELS
        or event.get("status") in _ERROR_STATUSES
        or any(_is_set(event[key]) for key in event.keys() & _ERROR_CODE_KEYS)
    )
    if names_an_error and event.keys() & _EXPLANATION_KEYS:
        return True
    return (names_an_error or _says_unsuccessful(event)) and all(map(_REPORT_KEY.fullmatch, event))


def looks_like_a_failure(value: Document) -> bool:
    """Whether JSON has any sign of failure. Too weak to make a crash, since the agent's own data may have one."""
    is_a_validation_error = isinstance(value.get("detail"), list) and len(value) == 1  # as FastAPI reports it
    return is_a_validation_error or value.get("status") in _ERROR_STATUSES or _says_unsuccessful(value)


def starts_like_a_failure(text: str) -> bool:
    return bool(_ERROR_OPENING.match(text))


def _is_set(value: Json) -> bool:
    return value.strip().lower() not in _NO_ERROR if isinstance(value, str) else bool(value)


def _says_unsuccessful(event: Document) -> bool:
    status = event.get("statusCode") or event.get("status_code") or event.get("status")
    if isinstance(status, int) and status >= 400:
        return True
    if isinstance(status, str) and status.lower() in ("failed", "failure", "fail"):
        return True
    if event.get("success") is False or event.get("ok") is False:
        return True
    return bool(event.get("errors") or event.get("exception") or event.get("traceback"))


def is_only_an_error(result: Json) -> bool:
    """Whether a tool's result reports an error and nothing else, as it does if the tool catches exceptions."""
    if isinstance(result, str):
        return bool(_CAUGHT_ERROR.match(result))
    if not isinstance(result, dict) or not all(map(_REPORT_KEY.fullmatch, result)):
        return False
    is_marked = any(_is_set(result.get(key)) for key in _ERROR_KEYS) or result.get("status") in _ERROR_STATUSES
    # A status such as failed may describe a payment that the tool looked up.
    return (
        is_marked
        and result.get("status") not in ("failed", "FAILED")
        and not any(map(result.get, ("result", "output")))
    )
