"""JSON Patch (RFC 6902), in which AG-UI sends changes to the state."""

from copy import deepcopy

from gate.model.pointer import resolve
from gate.model.values import Document, Json


def patched(document: Json, operations: list[Document]) -> Json:
    """The document after the operations, which may change it. Raises LookupError, TypeError or ValueError."""
    holder = {"": document}  # gives the document itself a parent
    for operation in operations:
        kind, path = operation["op"], f"/{operation['path']}"
        if kind == "test":
            if resolve(holder, path) != operation["value"]:
                raise ValueError("a test in the patch failed")
            continue
        value = deepcopy(resolve(holder, f"/{operation['from']}")) if kind in ("move", "copy") else None
        if kind in ("remove", "replace", "move"):
            parent, key = _place(holder, f"/{operation['from']}" if kind == "move" else path)
            del parent[key]
        if kind != "remove":
            _add(*_place(holder, path), value if kind in ("move", "copy") else operation["value"])
    return holder.get("")


def _place(holder: Document, path: str) -> tuple[Json, Json]:
    parent_path, _, token = path.rpartition("/")
    parent = resolve(holder, parent_path)
    if isinstance(parent, list):
        return parent, len(parent) if token == "-" else int(token)
    return parent, token.replace("~1", "/").replace("~0", "~")


def _add(parent: Json, key: Json, value: Json) -> None:
    if isinstance(parent, list):
        parent.insert(key, value)
    else:
        parent[key] = value
