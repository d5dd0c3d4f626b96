"""What the folder, its git repository and this installation tell, so that init need not ask."""

import json
import os
import re
import shlex
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from importlib import metadata
from pathlib import Path

from gate.authoring.init.frameworks import TRACING, Tracing
from gate.config import discovery
from gate.config.cli_project import PROJECT_FILE, CliProject
from gate.config.runtime import Runtime
from gate.config.settings import Settings
from gate.model.errors import BadInput, listing
from gate.model.values import Json, section
from gate.parsing.formats import read_tree

PACKAGE = "agentcore-eval-action"
OUTPUTS_FILES = ("outputs.json", "cdk-outputs.json")
REPOSITORY = r"[\w.-]+/[\w.-]+"
DEEPEST_AGENT = 3  # folders below the current one
# What shows that a file serves an agent, by protocol. The first that fits counts.
_SERVES_AN_AGENT = {
    "a2a": re.compile(r"\b(serve_a2a|build_a2a_app)\("),
    "agui": re.compile(r"\b(AGUIApp|serve_ag_ui|build_ag_ui_app|create_strands_app)\("),
    "http": re.compile(r"\bBedrockAgentCoreApp\(|[\"']/invocations[\"']"),
}
_STARTS_A_SERVER = re.compile(r"^\s*((app|uvicorn)\.run|serve_a2a|serve_ag_ui)\(", re.MULTILINE)
_REMOTE = re.compile(rf"(?:(?:https?|ssh)://[^/]+/|[^/]+:)({REPOSITORY}?)(?:\.git)?/?", re.ASCII)


def _git(*arguments: str) -> str | None:
    with suppress(OSError, subprocess.CalledProcessError):
        return subprocess.run(["git", *arguments], capture_output=True, text=True, check=True).stdout.strip()
    return None


def root() -> Path:
    """The repository's root, where workflows live and their paths start."""
    return Path(_git("rev-parse", "--show-toplevel") or ".").resolve()


def _repository_at(url: str | None) -> str | None:
    """OWNER/NAME, without the credentials that an address may hold."""
    found = _REMOTE.fullmatch(url or "")
    return found[1] if found else None


def own_repository() -> str | None:
    return _repository_at(_git("remote", "get-url", "origin"))


def default_branch() -> str:
    """The branch that pull requests go to. A repository that was not cloned does not record it."""
    if remote_head := _git("symbolic-ref", "--quiet", "refs/remotes/origin/HEAD"):
        return remote_head.removeprefix("refs/remotes/origin/")
    usual = ("main", "master")
    return next((name for name in usual if _git("rev-parse", "--quiet", "--verify", f"refs/heads/{name}")), "main")


def installed_action() -> str | None:
    """OWNER/NAME@COMMIT, if this package was installed from its repository."""
    with suppress(metadata.PackageNotFoundError, ValueError, KeyError):
        origin = json.loads(metadata.distribution(PACKAGE).read_text("direct_url.json") or "")
        if repository := _repository_at(origin["url"]):
            return f"{repository}@{origin['vcs_info']['commit_id']}"
    return None


def outputs_file() -> Path | None:
    return next((path for path in map(Path, OUTPUTS_FILES) if path.is_file() and Path("cdk.json").is_file()), None)


def runtime_among(outputs: dict[str, str], settings: Settings) -> str | None:
    """The one runtime among a stack's outputs, for a stack that has no output named RuntimeArn."""
    arns = {value for value in outputs.values() if re.fullmatch(r"arn:.*:runtime/[\w-]+", value)}
    if len(arns := arns - set(settings.mcp_runtime_arn)) > 1:
        raise BadInput(f"{settings.cdk_outputs} names several runtimes ({listing(sorted(arns))}). Give --runtime-arn.")
    return Settings.from_inputs({"runtime-arn": arns.pop()}).runtime_arn if arns else None


def takes_tokens(runtime: Runtime) -> bool:
    """Whether the starter toolkit's or the AgentCore CLI's project gives the runtime a JWT authorizer."""
    if (folder := CliProject().harness_folder(runtime.arn)) and (folder / "harness.json").is_file():
        harness = read_tree(folder / "harness.json")
        return isinstance(harness, dict) and harness.get("authorizerType") == "CUSTOM_JWT"
    for agent in _agents(discovery.TOOLKIT_FILE, "agents"):
        if section(agent, "bedrock_agentcore").get("agent_arn") == runtime.arn:
            return bool(agent.get("authorizer_configuration"))
    for agent in _agents(PROJECT_FILE, "runtimes"):
        if f"_{runtime.name}".endswith(f"_{agent.get('name')}"):  # the CLI puts the project's name first
            return bool(agent.get("authorizerType") == "CUSTOM_JWT")
    return False


def _agents(path: Path, key: str) -> list[Json]:
    tree = read_tree(path, strict=False) if path.is_file() else None
    found = tree.get(key) if isinstance(tree, dict) else None
    return [agent for agent in (found.values() if isinstance(found, dict) else found or ()) if isinstance(agent, dict)]


def agent_command() -> str | None:
    """The command that starts the one Python file here that serves an agent."""
    found = list(_servers())
    if len(found) > 1:
        raise BadInput(f"Several files serve an agent ({listing(map(str, found))}). Give --agent-command.")
    python = "uv run python" if Path("uv.lock").exists() else "python"
    return f"{python} {shlex.quote(found[0].as_posix())}" if found else None


def local_protocol() -> str | None:
    """The protocol of the agent that is served here, if that is clear and is not plain HTTP."""
    found = set(_servers().values())
    return found.pop() if len(found) == 1 and "http" not in found else None


def _servers() -> dict[Path, str]:
    """The files that serve an agent, each with its protocol."""
    found: dict[Path, str] = {}
    for path, code in _python_files():
        protocols = [name for name, sign in _SERVES_AN_AGENT.items() if sign.search(code)]
        if protocols and _STARTS_A_SERVER.search(code):
            found[path] = protocols[0]
    return found


def harness_prompt(arn: str) -> Path | None:
    """The file from which the AgentCore CLI deploys a harness's system prompt."""
    folder = CliProject().harness_folder(arn)
    return path if folder and (path := folder / "system-prompt.md").is_file() else None


def has_tap() -> bool:
    """Whether the agent's code already imports the tap."""
    return any(
        re.search(r"^(from|import) [\w.]*agentcore_eval_tap\b", code, re.MULTILINE) for _, code in _python_files()
    )


def missing_tracing() -> Tracing | None:
    """What the agent's framework needs in order to emit spans, unless the code already switches them on."""
    code = "\n".join(code for path, code in _python_files() if path.stem != "agentcore_eval_tap")
    if re.search(r"\.instrument(_all)?\(", code):
        return None
    used = (module for module in TRACING if re.search(rf"^(from|import) ({module})\b", code, re.MULTILINE))
    return TRACING.get(next(used, ""))


def install_command() -> str | None:
    """The command that installs the project's packages."""
    commands = {
        "uv.lock": "pipx install uv",
        "requirements.txt": "pip install -r requirements.txt",
        "pyproject.toml": "pip install .",
    }
    return next((command for file, command in commands.items() if Path(file).exists()), None)


def _python_files() -> Iterator[tuple[Path, str]]:
    """The project's own source files and their text, without tests and installed packages."""
    for folder, folders, names in os.walk("."):
        is_own = len(Path(folder).parts) <= DEEPEST_AGENT and "pyvenv.cfg" not in names
        folders[:] = sorted(
            f for f in folders if is_own and f[0] != "." and f not in ("node_modules", "tests", "cdk.out")
        )
        for path in (Path(folder, name) for name in sorted(names) if is_own and name.endswith(".py")):
            with suppress(OSError):
                yield path, path.read_text(errors="replace")
