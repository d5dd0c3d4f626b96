"""Reading Python reprs, which the AgentCore SDK sends in place of whatever it cannot serialise.

`ast.literal_eval` cannot read them, since they hold calls and objects such as `<Agent object at 0x7f3a>`.
"""

import codecs
import re
from collections.abc import Iterator

from gate.model.values import Document, Json

CLASS = "__class__"  # the key that holds the name in `Name(field=value)`

_STRING = r"""'(?:[^'\\]++|\\.)*+'|"(?:[^"\\]++|\\.)*+\""""
_TOKEN = re.compile(
    rf"""[\s,]*+(?:
        b?(?P<string>{_STRING})
      | (?P<open>[\[{{(]|[A-Za-z_][\w.]*+\()
      | (?P<close>[\]}})])
      | (?P<colon>:)
      | (?P<field>\w++)=
      | <[\w.]++:\ (?P<member>{_STRING}|\d++)>
      | (?P<object><(?:[^<>]++|<[^<>]*+>)*+>)
      | (?P<word>[\w.+-]++|[^'"<])
      | (?P<stray>.)
    )""",
    re.VERBOSE | re.DOTALL,
)
_START = re.compile(r"""[\[(]{0,3}(\{'|[A-Z]\w*+\(\w++=)|\(['(]|<[\w. <>]+ at 0x\w+>\Z""")
_FIELDS = re.compile(r"[a-z_]++=")  # how a pydantic model prints: `content='Hi' id=None`
_CONSTANTS = {"None": None, "True": True, "False": False}
_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")
_Tokens = Iterator[re.Match[str]]


def looks_like_repr(text: str) -> bool:
    return bool(_START.match(text))


def parse_repr(text: str) -> Document | list[Json] | None:
    """The mapping, sequence or object that a repr spells, or None if the text is not such a repr."""
    has_fields = bool(_FIELDS.match(text))
    if not has_fields and not looks_like_repr(text):
        return None
    tokens = _TOKEN.finditer(f"{text})")
    try:
        items, fields = _members(tokens)
    except ValueError:
        return None
    if next(tokens, None):
        return None
    if has_fields:
        return fields if len(fields) > 1 and not items and "'" in text else None
    return items[0] if len(items) == 1 and not fields and isinstance(items[0], dict | list) else None


def _members(tokens: _Tokens) -> tuple[list[Json], Document]:
    """The positional and the named values up to the closing bracket."""
    items: list[Json] = []
    fields: Document = {}
    name = None
    for token in tokens:
        kind = token.lastgroup
        if kind == "close":
            return items, fields
        if kind == "field":
            name = token["field"]
        elif kind == "colon" and items:
            name = str(items.pop())
        elif name is None:
            items.append(_value(token, tokens))
        else:
            fields[name], name = _value(token, tokens), None
    raise ValueError("a bracket is not closed")


def _value(token: re.Match[str], tokens: _Tokens) -> Json:
    match token.lastgroup:
        case "string":
            return _unquoted(token["string"])
        case "open":
            return _container(token["open"], *_members(tokens))
        case "member":
            return _unquoted(token["member"]) if token["member"][0] in "'\"" else token["member"]
        case "object":
            return None if _ADDRESS.search(token["object"]) else token["object"]
        case "word":
            return _word(token["word"])
    raise ValueError("not a value")


def _container(opening: str, items: list[Json], fields: Document) -> Json:
    if len(opening) > 1:
        return {CLASS: opening[:-1], **fields, **({"__args__": items} if items else {})}
    if items and fields:
        raise ValueError("neither a sequence nor a mapping")
    return fields if fields or (opening == "{" and not items) else items


def _word(word: str) -> Json:
    if word in _CONSTANTS:
        return _CONSTANTS[word]
    try:
        return int(word) if word.isdecimal() else float(word)
    except ValueError:
        return word


def _unquoted(literal: str) -> str:
    text = literal[1:-1]
    if "\\" not in text:
        return text
    return codecs.decode(text.encode("latin-1", "backslashreplace"), "unicode_escape")


def without_classes(value: Json) -> Json:
    """A parsed repr as the plain data that it stands for."""
    if isinstance(value, dict):
        return {key: without_classes(member) for key, member in value.items() if key != CLASS}
    return [without_classes(member) for member in value] if isinstance(value, list) else value
