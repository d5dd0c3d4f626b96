"""The HTTP headers in which revision 2026-07-28 repeats parts of a request, for gateways to route by."""

import base64
import re
from collections.abc import Iterator

from gate.model.values import Document, Json, as_text, section

_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)


def call_headers(tool: str, input_schema: Document, arguments: Json) -> dict[str, str]:
    """The tool's name, and each argument that its schema marks with `x-mcp-header`."""
    values = {"Mcp-Name": tool} | dict(_marked_arguments(input_schema, arguments))
    return {name: _encoded(value) for name, value in values.items()}


def _marked_arguments(schema: Document, arguments: Json) -> Iterator[tuple[str, str]]:
    if not isinstance(arguments, dict):
        return
    for key, value in arguments.items():
        its_schema = section(section(schema, "properties"), key)
        name = its_schema.get("x-mcp-header")
        if isinstance(name, str) and _HEADER_NAME.fullmatch(name) and isinstance(value, str | int | float):
            yield f"Mcp-Param-{name}", as_text(value)
        yield from _marked_arguments(its_schema, value)


def _encoded(value: str) -> str:
    is_plain = value.isascii() and value.isprintable() and value == value.strip() and not value.startswith("=?base64?")
    return value if is_plain else f"=?base64?{base64.b64encode(value.encode()).decode()}?="
