"""Suites kept in a spreadsheet: one scenario a row, under a header that names a prompt column."""

import csv
import io
import re
from collections.abc import Callable, Iterator
from pathlib import Path

from gate.model.errors import BadInput
from gate.model.values import Json
from gate.parsing.formats import LARGEST_FILE, Bare, Entry, entry, parse_json, read_text

SEPARATORS = ",;\t|"
LINES_ABOVE_HEADER = 50
_STRUCTURED = {
    *("turns", "checks", "assertions", "expected_trajectory", "expected_effects", "tags", "json_schema"),
    *("arguments", "as_", "call", "rubrics", "artifacts", "times", "actor_profile", "stubs"),
}
_ONE_A_LINE = {"assertions", "contains", "contains_any", "not_contains", "matches", "not_matches"}
_MAY_BE_SEVERAL = {
    *("contains", "contains_any", "not_contains"),
    *("tool_called", "tool_not_called", "tool_allowed", "tool_denied", "tool_hidden"),
}
_NUMERIC = {"number", "tolerance", "total", "max_seconds"}
_AMBIGUOUS_NUMBER = re.compile(r"[-+−]?[1-9]\d{0,2},\d{3}\s?%?")
_THOUSANDS_COMMAS = re.compile(r"[-+−]?[1-9]\d{0,2}(?:,\d{3})+(?:\.\d+)?")
_DECIMAL_COMMA = re.compile(r"[-+−]?(?:\d+|[1-9]\d{0,2}(?:[.\s]\d{3})+),\d+\s?%?")
_MARKS_A_HEADER = {"prompt", "turns", "session_id"}
_SPREADSHEET_ERRORS = {"#N/A", "#REF!", "#VALUE!", "#DIV/0!", "#NAME?", "#NUM!", "#NULL!"}


def read_table(path: Path, field_of: Callable[[str], str | None]) -> list[Entry]:
    """A mapping for each row, without its empty cells. `field_of` says which field a column's heading stands for."""
    text = read_text(path)
    csv.field_size_limit(LARGEST_FILE)
    try:
        separator, header_line = find_header(text, field_of)
        lines = io.StringIO(text).readlines()[header_line - 1 :]
        (_, header), *rows = _rows(lines, separator, header_line)
        return [_scenario(header, row, line, separator, field_of) for line, row in rows if row != header]
    except ValueError as error:
        raise BadInput(f"{path} cannot be read as a table: {error}") from None


def find_header(text: str, field_of: Callable[[str], str | None]) -> tuple[str, int]:
    """The header's separator and line. It names the most known columns, so that a title is not taken for it."""
    best, found = 0, None
    for number, line in enumerate(text.split("\n", LINES_ABOVE_HEADER)[:LINES_ABOVE_HEADER], 1):
        for separator in SEPARATORS:
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
            known = {field for cell in cells if (field := field_of(cell))}
            if known & _MARKS_A_HEADER and len(known) > best:
                best, found = len(known), (separator, number)
    if not found:
        raise ValueError("no header row names a prompt column. Add one, such as: id,prompt,expected")
    return found


def _rows(lines: list[str], separator: str, first_line: int) -> Iterator[tuple[int, list[str]]]:
    # Strict, since a quote that is never closed would swallow the scenarios after it.
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    line = first_line
    try:
        for row in reader:
            cells = [cell.strip() for cell in row]
            if any(cell.strip("-=`") for cell in cells):
                yield line, cells
            line = first_line + reader.line_num
    except csv.Error as error:
        raise ValueError(f'line {line}: {error}. Close each quoted cell, and write a quote inside it as "".') from None


def _scenario(
    header: list[str], row: list[str], line: int, separator: str, field_of: Callable[[str], str | None]
) -> Entry:
    if any(cell and not (column < len(header) and header[column]) for column, cell in enumerate(row) if column):
        raise ValueError(
            f"line {line} has a cell under no heading. Name its column, or quote text that holds {separator!r}."
        )
    if broken := _SPREADSHEET_ERRORS.intersection(row):
        raise ValueError(f"line {line} holds the spreadsheet error {broken.pop()}. Fix its formula.")
    if row[0].startswith("#") and len(row) == 1 < len(header):
        raise ValueError(f"line {line} may be a comment or a scenario. Remove it, or end it with {separator!r}.")
    cells = [(heading, cell) for heading, cell in zip(header, row, strict=False) if heading and cell]
    return entry([(heading, _cell(field_of(heading), cell, line)) for heading, cell in cells], line)


def _cell(field: str | None, cell: str, line: int) -> Json:
    if (field in _STRUCTURED and cell[0] in "[{") or (field in _MAY_BE_SEVERAL and cell.startswith('["')):
        return parse_json(cell, line)
    if field in _ONE_A_LINE and "\n" in cell:
        return [part for part in cell.split("\n") if part.strip()]
    return Bare(_plain_number(cell, line) if field in _NUMERIC else cell)


def _plain_number(number: str, line: int) -> str:
    if _AMBIGUOUS_NUMBER.fullmatch(number):
        raise ValueError(
            f"line {line}: the comma in {number} may mark thousands or decimals. "
            f"Write {number.replace(',', '')} or {number.replace(',', '.')}."
        )
    if _THOUSANDS_COMMAS.fullmatch(number):
        return number.replace(",", "")
    return re.sub(r"[.\s]", "", number).replace(",", ".") if _DECIMAL_COMMA.fullmatch(number) else number
