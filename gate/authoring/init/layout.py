"""Where init's files go, so that each agent of a repository has its own."""

import os
import re
from pathlib import Path, PurePosixPath

from gate.authoring.init import project
from gate.config.file import NAMES
from gate.model.errors import BadInput


class Layout:
    """The paths, from the current folder, of one gate's files."""

    def __init__(self, name: str | None) -> None:
        """`name` tells this gate from others in the same folder."""
        if name and not re.fullmatch(r"\w[\w-]{0,39}", name, re.ASCII):
            raise BadInput("--name should be at most 40 letters, digits, hyphens and underscores, such as billing.")
        self.root = project.root()
        self.folder = self.from_the_root(".")
        parts = [*PurePosixPath(self.folder).parts, *([name] if name else [])]
        # What tells this gate from the repository's others. It is empty for an unnamed gate at the root.
        self.label = re.sub(r"\W+", "-", "-".join(parts))
        evals = Path("evals", name or "")
        self.suite, self.schema = evals / "suite.yaml", evals / "suite.schema.json"
        self.policy, self.trust = evals / "iam-policy.json", evals / "iam-trust.json"
        self.config = Path(f"agentcore-eval.{name}.yaml" if name else NAMES[0])
        self.tap = Path("agentcore_eval_tap.py")
        stem = f"agent-eval-{self.label}" if self.label else "agent-eval"
        self.workflow = Path(os.path.relpath(self.root / f".github/workflows/{stem}.yml"))
        self.gitignore = Path(os.path.relpath(self.root / ".gitignore"))

    def from_the_root(self, path: str | Path) -> str:
        """The path as a workflow has to spell it."""
        relative = Path(os.path.relpath(Path(path).resolve(), self.root))
        if relative.parts[:1] == ("..",):
            raise BadInput(f"{path} is outside the repository, so a workflow could not read it. Move it in.")
        return relative.as_posix()
