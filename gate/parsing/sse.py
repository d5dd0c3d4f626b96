"""Server-sent events."""

import re
from collections.abc import Iterator

_FIELDS = ("data", "event", "id", "retry", "")  # a line with no field name is a comment


def read_events(stream: str) -> Iterator[tuple[str, str]]:
    """Each server-sent event's name and data. An event that the stream leaves unfinished counts too."""
    name, data = "", []
    for line in (*_lines(stream), ""):
        field, _, value = line.partition(":")
        if field == "data":
            data.append(value.removeprefix(" "))
        elif field == "event":
            name = value.strip()
        elif not line:
            if data or name == "error":
                yield name, "\n".join(data)
            name, data = "", []


def stray_lines(stream: str) -> Iterator[str]:
    """The lines that are neither a field nor a comment, as when a handler does not escape a line break."""
    return (line for line in _lines(stream) if line.partition(":")[0] not in _FIELDS)


def _lines(stream: str) -> list[str]:
    """The stream's lines. Only CR and LF end one, whatever else Unicode allows."""
    return re.split(r"\r\n?|\n", stream) if "\r" in stream else stream.split("\n")
