"""The way in which the input `dataset` names a managed dataset: NAME@3, ID@3, ARN@3, or any of those @draft."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from gate.model.errors import BadInput

DRAFT = "DRAFT"
_REFERENCE = re.compile(
    r"(?:arn:aws[a-z-]*:bedrock-agentcore:(?P<region>[a-z0-9-]+):\d{12}:dataset/)?"
    r"(?P<id>[\w-]{1,110})(?:\s*@\s*(?P<version>\w*))?",
    re.ASCII,
)
_VERSION = re.compile(r"v?([1-9]\d{0,8})|draft", re.IGNORECASE)


@dataclass(frozen=True)
class ManagedDataset:
    """One version of a dataset that AgentCore keeps."""

    id: str
    version: str
    region: str | None = None  # if its ARN was given

    @classmethod
    def named_by(cls, dataset: Path | str | None) -> Self | None:
        """The managed dataset that the input names, or None if it names a file."""
        found = _REFERENCE.fullmatch(str(dataset or ""))
        if not found or (found["version"] is None and not found["region"]):
            return None
        if not (version := _VERSION.fullmatch(DRAFT if found["version"] is None else found["version"])):
            raise BadInput(f"dataset: write the version as a number, such as {found['id']}@3, or as @draft.")
        return cls(found["id"], version[1] or DRAFT, found["region"])

    @property
    def path(self) -> Path:
        """The name of the suite in reports and archives. It has no version, so that versions share a baseline."""
        return Path(f"{self.id}.jsonl")

    @property
    def note(self) -> str:
        """What the report says of it."""
        if self.version != DRAFT:
            return f"The suite is version {self.version} of the managed dataset {self.id}."
        return (
            f"The suite is the draft of the managed dataset {self.id}, which can change without a commit. "
            f"Publish a version, and name it like {self.id}@1."
        )
