"""Finding the agent's own JSON in a turn, and telling it from the envelope that carried it."""

import re
from collections.abc import Collection, Iterator

from gate.model.turns import Turn
from gate.model.values import Json, as_text, decoded
from gate.replies.envelopes import unwrapped

_CODE_BLOCK = re.compile(
    r"^ {0,3}```(?:json)?[ \t\r]*\n(\s*+[{\[].*?)^ {0,3}```", re.DOTALL | re.MULTILINE | re.IGNORECASE
)
_ALL_FENCED = re.compile(r"```(?:json)?(.*)```", re.DOTALL | re.IGNORECASE)


def own_json(turn: Turn) -> Json:
    """The object or list that the reply is, or holds in its one code block. None if there is none."""
    if turn.reply is None:
        return None if turn.error else unwrapped(body_of(turn))
    fenced = _ALL_FENCED.fullmatch(turn.reply.strip())
    if (whole := _data(fenced[1] if fenced else turn.reply)) is not None:
        return whole
    blocks = _CODE_BLOCK.findall(turn.reply)
    return _data(blocks[0]) if len(blocks) == 1 else None


def why_no_json(turn: Turn) -> str:
    """What is wrong with a reply that has no JSON of its own."""
    if (count := len(_CODE_BLOCK.findall(turn.reply or ""))) > 1:
        return f"The reply holds {count} blocks of JSON, and should hold one."
    return "The reply is not a JSON object or list, and holds no code block that is."


def body_of(turn: Turn) -> Json:
    """The whole response, if it is a JSON object or list."""
    return _data(turn.body or "")


def json_with_member(turn: Turn, key: str) -> Json:
    """The JSON in which to look for a member: the agent's own, or the whole response if only that has it."""
    own, body = own_json(turn), body_of(turn)
    return body if _has(body, key) and not _has(own, key) and not turn.error else own


def json_described_by(turn: Turn, keys: Collection[str]) -> Json:
    """The JSON that a schema with these keys is about: the whole response only if it names the answer's own key."""
    own, body = own_json(turn), body_of(turn)
    for key in keys:
        if _has(body, key) and not _has(own, key):
            answers = (turn.reply or "").strip(), as_text(own)
            if body[key] is not None and any(as_text(part).strip() in answers for part in parts_of(body[key])):
                return body
    return own


def parts_of(value: Json) -> Iterator[Json]:
    """A JSON value, and every value inside it that is not null."""
    if value is not None:
        yield value
    for member in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from parts_of(member)


def _data(text: str) -> Json:
    value = decoded(text)
    return None if isinstance(value, str) else value


def _has(value: Json, key: str) -> bool:
    return isinstance(value, dict) and key in value
