"""Adding scenarios to a suite file by inserting text, so that every comment and spelling in it stays."""

import codecs
import csv
import io
import json
import math
import re
import textwrap
from collections.abc import Collection, Iterable
from pathlib import Path

import yaml

from gate.model.errors import BadInput
from gate.model.values import Document, as_text
from gate.parsing.formats import read_text, read_tree
from gate.suite.cases import Dataset
from gate.suite.load import SUFFIXES, TABLES, TREES, load_suite, suite_in
from gate.suite.model import Scenario, Suite
from gate.suite.table import find_header

_BY_HAND = "It is unchanged. Promote to a new .yaml file, and copy the scenarios over."


def existing_suite(path: Path, ignore_keys: Collection[str] = ()) -> Dataset:
    """The suite in a file, or an empty one if the file holds none yet."""
    if path.suffix.lower() not in SUFFIXES:
        raise BadInput(f"{path} is not a suite file. Its name must end in one of {', '.join(SUFFIXES)}.")
    if not path.exists() or not read_text(path).strip():
        return Dataset(Suite(), path=path)
    is_bare = path.suffix.lower() in TREES and read_tree(path) in (None, [], {"scenarios": []}, {"scenarios": None})
    return Dataset(Suite(), path=path) if is_bare else load_suite(path, ignore_keys)


def with_scenarios(path: Path, scenarios: list[Document], ignore_keys: Collection[str] = ()) -> bytes:
    """The file's new content, proved to hold what it held before and these scenarios, exactly as they are meant."""
    before, suffix = existing_suite(path, ignore_keys), path.suffix.lower()
    original = path.read_bytes() if path.exists() else b""
    text = original.decode("utf-8-sig")
    insert = _into_table if suffix in TABLES else _into_json if suffix == ".json" else _into_yaml
    if suffix in (".jsonl", ".ndjson"):
        insert = _into_json if text.lstrip().startswith("[") else _into_lines
    newline = next(iter(re.findall(r"\r\n?|\n", text)), "\n")
    for position, addition in sorted(insert(re.sub(r"\r(?!\n)", "\n", text), scenarios), reverse=True):
        text = text[:position] + addition.replace("\n", newline) + text[position:]
    content = (codecs.BOM_UTF8 if original.startswith(codecs.BOM_UTF8) else b"") + text.encode()
    settings = before.suite.model_dump(exclude={"scenarios"})
    try:
        meant = [Scenario.model_validate(s, context={"folder": path.parent}) for s in scenarios]
        after = suite_in(content, path.name, path, ignore_keys)
    except (BadInput, ValueError) as error:
        raise BadInput(f"The scenarios do not fit into {path}: {error} {_BY_HAND}") from None
    kept, added = after.suite.scenarios[: -len(meant)], after.suite.scenarios[-len(meant) :]
    as_meant = [scenario.replace(metadata=None) for scenario in added] == [s.replace(metadata=None) for s in meant]
    if kept != before.suite.scenarios or not as_meant or after.suite.model_dump(exclude={"scenarios"}) != settings:
        raise BadInput(f"{path} is laid out in a way that nothing can safely be added to. {_BY_HAND}")
    return content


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
    """`position` is the end of the last item, or of the bracket that opens an empty list."""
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
    """A spreadsheet would run a cell that starts like a formula. The suite's reader drops the space."""
    text = as_text(value)
    return f" {text}" if text.startswith(("=", "+", "-", "@")) else text
