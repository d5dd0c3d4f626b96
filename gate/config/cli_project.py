"""A project of the AgentCore CLI: the names in its files, and what was deployed under each."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from gate.model.errors import BadInput, listing
from gate.model.values import Document, Json, section
from gate.parsing.formats import read_tree

PROJECT_FILE = Path("agentcore/agentcore.json")
STATE_FILE = Path("agentcore/.cli/deployed-state.json")


@dataclass(frozen=True)
class CliProject:
    """The project in a folder. Its files are read when they are first needed, and need not exist."""

    folder: Path = Path()
    agent_arn: str | None = None  # if it is known, only the deployment target that holds it is searched

    @property
    def is_deployed(self) -> bool:
        return (self.folder / STATE_FILE).is_file()

    def agents(self) -> dict[str, set[str]]:
        """The ARNs of the deployed harnesses and runtimes by name, without the MCP servers."""
        servers = {entry.get("name") for entry in self._declared("runtimes") if entry.get("protocol") == "MCP"}
        found = self.deployed("runtimeArn", "harnessArn")
        return {name: arns for name, arns in found.items() if name not in servers}

    def deployed(self, *fields: str) -> dict[str, set[str]]:
        """The values of these fields of the deployed state, by the name of the resource that has them."""
        found: dict[str, set[str]] = {}
        for name, value in _named_values(self._targets, fields):
            found.setdefault(name, set()).add(value)
        return found

    def dataset_files(self) -> dict[str, Path]:
        """The files from which the CLI uploads its datasets, by name."""
        places = {str(e.get("name")): section(section(e, "config"), "managed") for e in self._declared("datasets")}
        folder = self.folder / PROJECT_FILE.parent
        return {name: folder / str(place["location"]) for name, place in places.items() if "location" in place}

    def harness_folder(self, arn: str) -> Path | None:
        """The folder that holds a deployed harness's harness.json and system-prompt.md."""
        deployed = self.deployed("harnessArn")
        entries = (entry for entry in self._declared("harnesses") if arn in deployed.get(str(entry.get("name")), ()))
        return next((self.folder / str(entry["path"]) for entry in entries if "path" in entry), None)

    @cached_property
    def _targets(self) -> Document:
        state = read_tree(self.folder / STATE_FILE) if self.is_deployed else None
        targets = section(state, "targets")
        own = {
            name: target
            for name, target in targets.items()
            if any(arn == self.agent_arn for _, arn in _named_values(target, ("runtimeArn", "harnessArn")))
        }
        return own or targets

    def _declared(self, kind: str) -> list[Document]:
        path = self.folder / PROJECT_FILE
        project = read_tree(path) if path.is_file() else None
        entries = project.get(kind) if isinstance(project, dict) else None
        return [entry for entry in entries if isinstance(entry, dict)] if isinstance(entries, list) else []


def only_one(name: str, values: set[str]) -> str:
    """What a name stands for, unless it was deployed to several targets."""
    if len(values) > 1:
        raise BadInput(
            f"{STATE_FILE} has {name} in several deployment targets ({listing(sorted(values))}). Give one of those."
        )
    return min(values)


def _named_values(state: Json, fields: tuple[str, ...], name: str = "") -> Iterator[tuple[str, str]]:
    for key, value in state.items() if isinstance(state, dict) else ():
        yield from [(name, str(value))] if key in fields else _named_values(value, fields, key)
