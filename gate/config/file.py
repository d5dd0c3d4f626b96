"""The config file, agentcore-eval.yaml, which holds inputs for the command, the action, the library and pytest."""

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from gate.config.settings import INPUTS, SECRET_INPUTS, Settings, as_typed
from gate.model.errors import BadInput, suggest
from gate.model.values import Json, fingerprint
from gate.parsing.formats import read_tree
from gate.parsing.keys import squeezed

NAMES = ("agentcore-eval.yaml", "agentcore-eval.yml")
_PATHS = (
    "dataset",
    "traces",
    "merge",
    "template",
    "cdk-outputs",
    "output-dir",
    "baseline",
    "archive",
    "harness-prompt",
)
_NOT_A_PATH = re.compile(r"(none|archive)$|archive:|\w+://|~", re.IGNORECASE)
_MODES = ("traces", "merge", "traffic", "online")
_DEPLOYED = ("runtime-arn", "cdk-outputs")
# An input also outranks the file's other ways of saying the same thing.
_OUTRANKS = {
    "dataset": ("prompts",),
    "prompts": ("dataset", "only"),
    "agent-url": ("agent-command",),
    **dict.fromkeys(_DEPLOYED, (*_DEPLOYED, "runtime-version", "agent-url", "agent-command")),
    **dict.fromkeys(_MODES, _MODES),
    "traffic": (*_MODES, "prompts", "repeats", "token-budget"),
    "online": (*_MODES, "dataset", "prompts", "only", "repeats", "token-budget"),
}


class Configured(NamedTuple):
    """Inputs, joined with those of the config file."""

    inputs: dict[str, str]
    fingerprints: dict[str, str]  # of each value in the file, so that a baseline can tell what changed
    folder: Path = Path()  # where the file is


def with_config(inputs: Mapping[str, str]) -> Configured:
    """Fill the inputs that are unset from the config file, if there is one."""
    given = {name: value for name, value in inputs.items() if value.strip()}
    if not (path := _find(given.get("config", "").strip())):
        return Configured(given, {})
    written = _read(path)
    outranked = {other for name in given for other in _OUTRANKS.get(name, ())}
    kept = {name: _from(path.parent, name, value) for name, value in written.items() if name not in outranked}
    try:
        Settings.from_inputs(kept)
    except BadInput as error:
        raise BadInput(f"{path}: {error}") from None
    return Configured(kept | given, {name: fingerprint(value) for name, value in written.items()}, path.parent)


def with_output_dir(inputs: Mapping[str, str]) -> dict[str, str]:
    """The inputs with the config file's output-dir, whatever else is wrong with the file."""
    given = {name: value for name, value in inputs.items() if value.strip()}
    with suppress(BadInput):
        if (path := _find(given.get("config", "").strip())) and isinstance(tree := read_tree(path), dict):
            for key in (key for key in tree if squeezed(key) == squeezed("output-dir")):
                given.setdefault("output-dir", _from(path.parent, "output-dir", _typed(tree[key], key)))
    return given


def _find(named: str) -> Path | None:
    if named:
        return None if named.casefold() == "none" else Path(named)
    found = [path for path in map(Path, NAMES) if path.exists()]
    if len(found) > 1:
        raise BadInput(f"There is both {' and '.join(NAMES)}. Keep one.")
    return found[0] if found else None


def _read(path: Path) -> dict[str, str]:
    tree = read_tree(path)
    if tree is not None and not isinstance(tree, dict):
        raise BadInput(f"{path} should hold inputs and their values, such as `dataset: evals/suite.yaml`.")
    names, inputs = {squeezed(name): name for name in INPUTS}, dict[str, str]()
    for key, value in (tree or {}).items():
        name = names.get(squeezed(key))
        if name is None:
            raise BadInput(f"{path}: there is no input {key}. {suggest(key, INPUTS)}")
        if name in SECRET_INPUTS:
            raise BadInput(f"{path}: {name} is a secret, and this file is committed. Give it as an input or variable.")
        if name in ("config", "withdraw"):
            raise BadInput(f"{path}: {name} can only be given as an input. Remove it.")
        if name in inputs:
            raise BadInput(f"{path}: {name} is given twice. Keep one.")
        inputs[name] = _typed(value, f"{path}: {key}")
    return inputs


def _typed(value: Json, where: str) -> str:
    items = value if isinstance(value, list) else [value]
    if any(isinstance(item, dict | list) for item in items):
        raise BadInput(f"{where} should be text or a list of texts. Put quotes around a value that holds a colon.")
    if not items or not all(as_typed(item).strip() for item in items):
        raise BadInput(f"{where} has no value. Give it one, or remove it. A value that starts with # needs quotes.")
    return as_typed(value)


def _from(folder: Path, name: str, value: str) -> str:
    """The value with its paths, which start at the file's folder, made to start at the working directory."""
    if name not in _PATHS or folder == Path():
        return value

    def moved(line: str) -> str:
        is_a_name = name == "dataset" and re.fullmatch(r"[\w\s@-]+|arn:.*", line) and not (folder / line).exists()
        return line if is_a_name or _NOT_A_PATH.match(line) else os.path.normpath(folder / line)

    return "\n".join(map(moved, filter(None, map(str.strip, value.split("\n")))))
