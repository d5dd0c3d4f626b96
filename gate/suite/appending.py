"""Adding scenarios to a suite file by inserting text, so that every comment and spelling in it stays."""

import codecs
import csv
import io
import json
import math
import re
import tempfile
import textwrap
from collections.abc import Collection, Iterable
from pathlib import Path

import yaml

from gate.model.errors import BadInput
from gate.model.values import Document, Json, as_text
from gate.parsing.formats import read_text
from gate.suite.cases import Dataset
from gate.suite.load import SUFFIXES, TABLES, dataset_of, read_parts
from gate.suite.model import Scenario, Suite
from gate.suite.table import find_header

Parts = tuple[Document, list[Json]]  # a suite's settings and scenarios, as they are written
_BY_HAND = "It is unchanged. Promote to a new .yaml file, and copy the scenarios over."


def existing_suite(path: Path, ignore_keys: Collection[str] = (), id_prefix: str | None = None) -> Dataset:
    """A file's settings, with its first scenario and those whose id has this prefix. To load all would be slow."""
    settings, entries = _parts_of(path, ignore_keys)
    wanted = [entry for entry in entries[1:] if id_prefix and _id_in(entry).startswith(id_prefix)]
    if not entries:
        return Dataset(Suite(), path=path) if not settings else dataset_of(settings, path, ignore_keys)
    return dataset_of(settings | {"scenarios": [entries[0], *wanted]}, path, ignore_keys)


def _parts_of(path: Path, ignore_keys: Collection[str]) -> Parts:
    """The settings and the scenarios that are written in a file, which may not exist yet."""
    if path.suffix.lower() not in SUFFIXES:
        raise BadInput(f"{path} is not a suite file. Its name must end in one of {', '.join(SUFFIXES)}.")
    if not path.exists() or not read_text(path).strip():
        return {}, []
    settings, entries = read_parts(path, ignore_keys)
    return {key: value for key, value in settings.items() if value is not None}, entries


def _id_in(entry: Json) -> str:
    fields = entry.items() if isinstance(entry, dict) else ()
    return next((str(value) for key, value in fields if Scenario.field_of(key) == "id"), "")


def with_scenarios(path: Path, scenarios: list[Document], ignore_keys: Collection[str] = ()) -> bytes:
    """The file's new content, proved to hold what it held before and these scenarios, exactly as they are meant."""
    before, suffix = _parts_of(path, ignore_keys), path.suffix.lower()
    original = path.read_bytes() if path.exists() else b""
    text = original.decode("utf-8-sig")
    insert = _into_table if suffix in TABLES else _into_json if suffix == ".json" else _into_yaml
    if suffix in (".jsonl", ".ndjson"):
        insert = _into_json if text.lstrip().startswith("[") else _into_lines
    newline = next(iter(re.findall(r"\r\n?|\n", text)), "\n")
    for position, addition in sorted(insert(re.sub(r"\r(?!\n)", "\n", text), scenarios), reverse=True):
        text = text[:position] + addition.replace("\n", newline) + text[position:]
    content = (codecs.BOM_UTF8 if original.startswith(codecs.BOM_UTF8) else b"") + text.encode()
    try:
        is_as_meant = _adds_just(scenarios, before, content, path, ignore_keys)
    except (BadInput, ValueError) as error:
        raise BadInput(f"The scenarios do not fit into {path}: {error} {_BY_HAND}") from None
    if not is_as_meant:
        raise BadInput(f"{path} is laid out in a way that nothing can safely be added to. {_BY_HAND}")
    return content


def _adds_just(
    scenarios: list[Document], before: Parts, content: bytes, path: Path, ignore_keys: Collection[str]
) -> bool:
    """Whether the new content is what was written before, followed by these scenarios. Only they are validated."""
    with tempfile.TemporaryDirectory() as folder:
        (copy := Path(folder, path.name)).write_bytes(content)
        settings, entries = _parts_of(copy, ignore_keys)
    kept, added = entries[: -len(scenarios)], entries[-len(scenarios) :]
    if (settings, kept) != before:
        return False
    new_ids = set(map(_id_in, added)) - {""}
    namesakes = [entry for entry in kept if _id_in(entry) in new_ids]  # which loading refuses
    loaded = dataset_of(settings | {"scenarios": namesakes + added}, path, ignore_keys).suite.scenarios
    meant = (Scenario.model_validate(scenario, context={"folder": path.parent}) for scenario in scenarios)
    return [scenario.replace(metadata=None) for scenario in loaded] == [s.replace(metadata=None) for s in meant]


Insertions = list[tuple[int, str]]


def at_the_end(text: str, lines: str) -> tuple[int, str]:
    return len(text), lines if not text or text.endswith("\n") else f"\n{lines}"


def _into_lines(text: str, scenarios: list[Document]) -> Insertions:
    return [at_the_end(text, "".join(as_text(scenario) + "\n" for scenario in scenarios))]


def _names_the_scenarios(key: str) -> bool:
    return Suite.field_of(key) == "scenarios"


def _into_json(text: str, scenarios: list[Document]) -> Insertions:
    if not text.strip():
        return [(0, json.dumps(scenarios, indent=2, ensure_ascii=False) + "\n")]
    end, position, decoder = len(text.rstrip()), 0, json.JSONDecoder()
    while text.lstrip().startswith("{") and (key_at := text.find('"', position)) >= 0:
        key, position = decoder.raw_decode(text, key_at)
        rest = text[text.index(":", position) + 1 :].lstrip()
        value, position = decoder.raw_decode(text, len(text) - len(rest))
        if _names_the_scenarios(key) and isinstance(value, list):
            end = position
    return _into_brackets(text, len(text[: end - 1].rstrip()), map(as_text, scenarios))


def _into_brackets(text: str, position: int, scenarios: Iterable[str]) -> Insertions:
    """Insert into a list that is written in brackets.

    `position` is the end of the last item, or of the bracket that opens an empty list.
    """
    is_empty, line = text[position - 1] == "[", text[text.rfind("\n", 0, position) + 1 : position]
    indent = line[: len(line) - len(line.lstrip())] or "  "
    items = ",\n".join(indent + scenario for scenario in scenarios)
    return [(position, f"\n{items}\n{indent}" if is_empty else f",\n{items}")]


def _into_yaml(text: str, scenarios: list[Document]) -> Insertions:
    block = yaml.safe_dump(scenarios, sort_keys=False, allow_unicode=True, width=100)
    root = next((node for node in yaml.compose_all(text, yaml.CBaseLoader) if node.value != ""), None)
    if root is None:
        return [at_the_end(text, "scenarios:\n" + textwrap.indent(block, "  "))]
    members = root.value if isinstance(root, yaml.MappingNode) else ()
    node = next((value for key, value in members if _names_the_scenarios(key.value)), root)
    if isinstance(node, yaml.SequenceNode) and node.flow_style:
        last = node.value[-1].end_mark.index if node.value else node.start_mark.index + 1
        flowing = (yaml.safe_dump(s, default_flow_style=True, sort_keys=False, width=math.inf) for s in scenarios)
        return _into_brackets(text, last, map(str.strip, flowing))
    if not isinstance(node, yaml.SequenceNode):
        return [at_the_end(text, ("scenarios:\n" if node is root else "") + textwrap.indent(block, "  "))]
    dash = re.compile(r"^ *(?=-\s)", re.M).search(text, text.rfind("\n", 0, node.start_mark.index) + 1)
    indent = dash[0] if dash else ""
    lines = text[: node.end_mark.index].splitlines(keepends=True)
    # The comments above the next key belong to it.
    while re.fullmatch(rf"\s*| {{0,{len(indent)}}}#.*\s*", lines[-1]):
        lines.pop()
    return [at_the_end("".join(lines), textwrap.indent(block, indent))]


def _into_table(text: str, scenarios: list[Document]) -> Insertions:
    separator, number = find_header(text, Scenario.field_of) if text.strip() else (",", 1)
    lines = text.split("\n")
    header = next(csv.reader([lines[number - 1]], delimiter=separator, skipinitialspace=True), [])
    fields = [Scenario.field_of(heading) for heading in header]
    rows = [{Scenario.field_of(key): (key, value) for key, value in scenario.items()} for scenario in scenarios]
    missing = {field: key for row in rows for field, (key, _) in row.items() if field not in fields}
    written = io.StringIO()
    writer = csv.writer(written, delimiter=separator, lineterminator="\n")
    if not header:
        writer.writerow(missing.values())
    writer.writerows([_cell(row[field][1]) if field in row else "" for field in (*fields, *missing)] for row in rows)
    headings = "".join(separator + key for key in missing.values() if header)
    header_end = len("\n".join(lines[:number]).rstrip("\r"))
    return [(header_end, headings), at_the_end(text, written.getvalue())]


def _cell(value: object) -> str:
    """A value as a CSV cell.

    A spreadsheet would run a cell that starts like a formula. The suite's reader drops the space.
    """
    text = as_text(value)
    return f" {text}" if text.startswith(("=", "+", "-", "@")) else text
