"""Finding a span's input and output: in its attributes, its events, or the log records that ADOT moves them to."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from gate.model.values import Document, Json, section

_MESSAGE_EVENT = re.compile(r"gen_ai\.(\w+)\.message")
_WITHHELD = ("[REDACTED]", "__REDACTED__")  # what Strands and OpenInference record when told to hide text


class Item(NamedTuple):
    """One recorded value, not yet parsed."""

    role: str
    content: Json
    choice: Document | None = None  # the fields of the gen_ai.choice event that held it


class Content(NamedTuple):
    """What went into a span, and what came out of it."""

    given: list[Item]
    produced: list[Item]


def find_content(
    attributes: Document, events: list[Document], records: list[Document], inputs: Sequence[str], outputs: Sequence[str]
) -> Content:
    """A span's content. `inputs` and `outputs` name the attributes that may hold it, best first."""
    given: list[Item] = []
    produced: list[Item] = []
    for record in records:
        given += _in_envelope(section(record["body"], "input"), "user")
        produced += _in_envelope(section(record["body"], "output"), "assistant")
    for event in events:
        name, details = str(event.get("name")), section(event, "attributes")
        if name == "gen_ai.choice":
            produced.append(Item("assistant", details.get("message", ""), details))
        elif found := _MESSAGE_EVENT.fullmatch(name):
            given.append(Item(found[1], details.get("content", "")))
        elif "body" in event:
            given += _in_envelope(section(event["body"], "input"), "user")
            produced += _in_envelope(section(event["body"], "output"), "assistant")
        else:
            attributes = attributes | details
    given = given or [Item("user", attributes[key]) for key in inputs if key in attributes][:1]
    produced = produced or [Item("assistant", attributes[key]) for key in outputs if key in attributes][:1]
    return Content(_not_withheld(given), _not_withheld(produced))


def _in_envelope(side: Document, default_role: str) -> Iterator[Item]:
    for message in side.get("messages") or ():
        role, content = str(message.get("role") or default_role), message.get("content", "")
        if isinstance(content, dict) and "message" in content:
            yield Item("assistant", content["message"], content)
        else:
            text = content.get("content", content) if isinstance(content, dict) else content
            yield Item(default_role if role == "unknown" else role, text)


def _not_withheld(items: list[Item]) -> list[Item]:
    return [item for item in items if item.content not in _WITHHELD]
