"""Server-sent events."""

import re
from collections.abc import Iterator


def read_events(stream: str) -> Iterator[tuple[str, str]]:
    """Each server-sent event's name and data. Only CR and LF end a line here, whatever else Unicode allows."""
    for block in re.split(r"\n{2,}", re.sub(r"\r\n?", "\n", stream)):
        fields = [line.partition(":")[::2] for line in block.split("\n")]
        if data := [value.removeprefix(" ") for field, value in fields if field == "data"]:
            yield dict(fields).get("event", "").strip(), "\n".join(data)
