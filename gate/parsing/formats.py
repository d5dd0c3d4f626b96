"""JSON, JSON Lines and YAML, read so that text stays as typed and each mapping knows its line."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from gate.model.errors import BadInput
from gate.model.values import Json

LARGEST_FILE = 50 * 2**20
DEEPEST_NESTING = 50
MOST_VALUES = 2_000_000  # with YAML aliases written out
_TOO_DEEP = f"it is nested more than {DEEPEST_NESTING} levels deep"
_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,30})(\.[0-9]+)?([eE][-+]?[0-9]{1,2})?")
_STRING_OR_BRACKET = re.compile(r'"(?:[^"\\]++|\\.)*+"?|[{}\[\]\n]')
# YAML reads a # after a space as a comment, so `contains: #1 seller` has no value and `order #1182` loses its number.
_SWALLOWED_TEXT = re.compile(r" (#[^\s#].{0,40})")
_NO_TEXT = re.compile(r"[-+.\d%]+|true|false|yes|no", re.IGNORECASE)
_YAML_NULLS = frozenset(("", "~", "null", "Null", "NULL"))
DESCRIPTIVE_KEYS = (
    *("description", "scenario_description", "title", "note", "notes", "comment", "comments", "remarks"),
    *("category", "owner", "author", "difficulty", "ticket", "metadata"),
)


class Bare(str):
    """Text that was written without quotes. It becomes a number or a truth value where data is wanted."""


class Entry(dict[str, Any]):
    """A mapping from a file, and the line on which it starts."""

    line: int | None = None


class YamlEntry(Entry):
    """A mapping from YAML, in which null may be a forgotten value or the word itself."""


def entry(pairs: list[tuple[str, Json]], line: int | None, kind: type[Entry] = Entry) -> Entry:
    """The mapping of these pairs. Raises ValueError if a key is given twice."""
    made = kind(pairs)
    made.line = line
    if len(made) < len(pairs):
        twice = Counter(key for key, _ in pairs).most_common(1)[0][0]
        raise ValueError(f"line {line}: {twice!r} is given twice; keep one")
    return made


def as_data(value: Json) -> Json:
    """Give bare words the types that JSON would, for payloads, arguments and schemas."""
    if isinstance(value, dict):
        return {str(key): as_data(member) for key, member in value.items()}
    if isinstance(value, list):
        return [as_data(member) for member in value]
    if isinstance(value, Bare):
        typed = _NUMBER.fullmatch(value) or value.lower() in ("true", "false")
        return json.loads(value.lower()) if typed else str(value)
    return value


def read_text(path: Path) -> str:
    """A UTF-8 file's text. Any failure is bad input."""
    try:
        if path.stat().st_size > LARGEST_FILE:
            raise BadInput(f"{path} is larger than {LARGEST_FILE // 2**20} MB. Split it.")
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise BadInput(f"{path} is not UTF-8 text. Save it again with the encoding UTF-8.") from None
    except OSError as error:
        remedy = "Paths start at the repository's root, and actions/checkout must run first."
        raise BadInput(f"{path} cannot be read: {error.strerror}. {remedy}") from None


def read_tree(path: Path, *, strict: bool = True) -> Json:
    """A file's content, in the format that its name says. `strict` refuses YAML text that a # cuts short."""
    parsers = {".json": parse_json, ".jsonl": _parse_lines, ".ndjson": _parse_lines}
    text = read_text(path)
    if text.lstrip().startswith("```"):
        raise BadInput(f"{path} starts with a Markdown code fence. Remove the lines of backticks.")
    try:
        parse = parsers.get(path.suffix.lower())
        return parse(text) if parse else parse_yaml(text, strict=strict)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        remedy = "Indent with plain spaces, put a plain space after each colon, and quote text that holds a colon."
        raise BadInput(f"{path} cannot be parsed: line {line}: {error.problem}. {remedy}") from None
    except (ValueError, yaml.YAMLError) as error:
        raise BadInput(f"{path} cannot be parsed: {' '.join(str(error).split())}") from None


def parse_json(text: str, first_line: int = 1) -> Json:
    """The value that JSON text holds, with its numbers as they were typed."""
    if not text.strip():
        return None
    lines = iter(list(_object_lines(text, first_line)))
    try:
        parsed = json.loads(
            text,
            object_pairs_hook=lambda pairs: entry(pairs, next(lines, None)),
            parse_int=Bare,
            parse_float=Bare,
            parse_constant=Bare,
        )
    except json.JSONDecodeError as error:
        remedy = (
            "Name a file with one object a line .jsonl"
            if "Extra" in error.msg
            else "JSON allows no comments or trailing commas"
        )
        raise ValueError(
            f"line {error.lineno + first_line - 1}, column {error.colno}: {error.msg}. {remedy}."
        ) from None
    if re.search(r"\\u[dD][89a-fA-F]", text):
        json.dumps(parsed, ensure_ascii=False).encode()  # raises for half of a surrogate pair
    return parsed


def _object_lines(text: str, line: int) -> Iterator[int]:
    """The line on which each object opens, in the order in which they close."""
    opened: list[int] = []
    for token in _STRING_OR_BRACKET.findall(text):
        if token == "\n":
            line += 1
        elif token in "{[":
            opened.append(line)
            if len(opened) > DEEPEST_NESTING:
                raise ValueError(_TOO_DEEP)
        elif token in "}]" and opened:
            start = opened.pop()
            if token == "}":
                yield start


def json_lines(text: str) -> Iterator[Json]:
    """The values of JSON Lines, or the members of one JSON list."""
    if text.lstrip().startswith("["):
        yield from parse_json(text)
    else:
        yield from (parse_json(line, number) for number, line in enumerate(text.split("\n"), 1) if line.strip())


def _parse_lines(text: str) -> Json:
    return list(json_lines(text))


def parse_yaml(text: str, *, strict: bool = True) -> Json:
    """The one document that YAML text holds."""
    events = yaml.parse(text, yaml.CBaseLoader)
    builder = _YamlBuilder(events, text)
    starts = (event for event in events if isinstance(event, yaml.DocumentStartEvent))
    built = (builder.build(next(events), 0, not strict) for event in starts)
    documents = [document for document in built if document is not None]
    if len(documents) > 1:
        raise ValueError("it holds several YAML documents; join them into one")
    return documents[0] if documents else None


class _YamlBuilder:
    """A builder of values from YAML's events. A loader would turn `no` into False and lose the line numbers."""

    def __init__(self, events: Iterator[Any], text: str) -> None:
        self._text, self._has_comments = text, " #" in text
        self._events = events
        self._anchors: dict[str, tuple[Json, int]] = {}
        self._count = 0

    def build(self, event: Any, depth: int, descriptive: bool = False) -> Json:
        """The value that starts with this event. `descriptive` says that nothing depends on its text."""
        line, before = event.start_mark.line + 1, self._count
        if depth > DEEPEST_NESTING:
            raise ValueError(f"line {line}: {_TOO_DEEP}")
        if isinstance(event, yaml.AliasEvent):
            return self._alias(str(event.anchor), line)
        self._count += 1
        value: Json
        if isinstance(event, yaml.ScalarEvent):
            value = event.value
            if not (event.style or event.tag):
                if self._has_comments and not descriptive:
                    self._refuse_swallowed_text(event)
                value = None if value in _YAML_NULLS else Bare(value)
        elif isinstance(event, yaml.SequenceStartEvent):
            value = self._members(depth, descriptive)
        else:
            value = self._mapping(self._members(depth, descriptive, paired=True), line)
        if event.anchor:
            self._anchors[event.anchor] = value, self._count - before
        return value

    def _refuse_swallowed_text(self, scalar: Any) -> None:
        comment = _SWALLOWED_TEXT.match(self._text, scalar.end_mark.index)
        if comment and not _NO_TEXT.fullmatch(scalar.value):
            raise ValueError(
                f"line {scalar.end_mark.line + 1}: YAML reads {comment[1].strip()!r} as a comment, so "
                f"{'the value stops before it' if scalar.value else 'there is no value'}. "
                "Put quotes around the value or, if this is a comment, a space after the #"
            )

    def _alias(self, anchor: str, line: int) -> Json:
        if anchor not in self._anchors:
            raise ValueError(f"line {line}: *{anchor} names no anchor; put quotes around text that starts with *")
        value, size = self._anchors[anchor]
        self._count += size
        if self._count > MOST_VALUES:
            raise ValueError(f"line {line}: its aliases expand to more than {MOST_VALUES:,} values")
        return value

    def _members(self, depth: int, descriptive: bool, *, paired: bool = False) -> list[Json]:
        members: list[Json] = []
        last_end = None
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            key = members[-1] if paired and len(members) % 2 and isinstance(members[-1], str) else None
            if key is not None and last_end == event.start_mark.index:
                raise ValueError(
                    f"line {event.start_mark.line + 1}: {members[-1]!r} has no colon after it; "
                    "inside braces, put quotes around a value that holds a comma"
                )
            last_end = event.end_mark.index
            describes = self._has_comments and key is not None and key.lower() in DESCRIPTIVE_KEYS
            members.append(self.build(event, depth + 1, descriptive or describes))
        return members

    @staticmethod
    def _mapping(members: list[Json], line: int) -> Entry:
        if not all(isinstance(key, str) for key in members[::2]):
            raise ValueError(f"line {line}: a key is not text; put quotes around a value that starts with {{{{")
        mapping = entry(list(zip(members[::2], members[1::2], strict=True)), line, YamlEntry)
        merged = mapping.pop("<<", [])
        for defaults in merged if isinstance(merged, list) else [merged]:
            if not isinstance(defaults, dict):
                raise ValueError(f"line {line}: << takes a mapping")
            mapping.update({key: value for key, value in defaults.items() if key not in mapping})
        return mapping
