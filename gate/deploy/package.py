"""The evaluator's zip file: the gate's own modules that it imports, their libraries, and one rubric."""

import io
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Iterator, Sequence
from modulefinder import ModuleFinder
from pathlib import Path

from gate.clients.bundle import Clients
from gate.deploy import evaluator
from gate.deploy.evaluator import BUNDLE, Bundle
from gate.deploy.libraries import THIS_PYTHON, Platform, library_files
from gate.judges.evidence.artifacts import ArtifactReader, is_per_session
from gate.judges.evidence.rubric import RubricFile
from gate.model.errors import BadInput, listing
from gate.model.values import shortened, validating

HANDLER = "gate.deploy.evaluator.handler"
PLATFORM = "platform.json"
LARGEST_ZIP = 50 * 10**6  # what Lambda takes in a request
_ALWAYS = ("pydantic", "orjson", "PyYAML", "regex")
_REPLAY = "import json, sys, gate.deploy.evaluator as e; print(json.dumps(e.handler(json.load(sys.stdin))))"


def bundle_of(file: RubricFile, artifacts: Sequence[str], clients: Clients) -> Bundle:
    """Refuses what the function could not do, since leaving it out would pass what the gate fails."""
    rubric = file.rubric
    if rubric.gating or not rubric.checks:
        has = f"gates on {listing(a.id for a in rubric.gating)}" if rubric.gating else "has no checks"
        raise BadInput(f"{file.path} {has}, and the function runs code checks alone. Give it a rubric of those.")
    if changing := [name for name, source in rubric.sources.items() if is_per_session(source)]:
        raise BadInput(f"{file.path}: the source {changing[0]} differs by session, so it cannot be packaged.")
    if any(check.needs_refusal_judge for check in rubric.checks):
        raise BadInput(f"{file.path}: the function cannot ask Builtin.Refusal. Give the refused check a message.")
    read = {pointer.split("/")[2] for c in rubric.checks for pointer in c.pointers if pointer.startswith("/artifacts/")}
    names = sorted({*artifacts, *read} - {"*"})
    if len(names) > 1 and not set(names) <= set(artifacts):
        raise BadInput(f"{file.path} reads the artifacts {listing(names)}, and the function has only the reply's JSON.")
    return Bundle(
        checks=tuple(check.model_dump(mode="json", exclude_unset=True) for check in rubric.checks),
        functions={check.file: check.source for check in rubric.checks if check.file},
        sources={name: ArtifactReader(clients).fixed_source(name, file) for name in rubric.sources},
        artifacts=tuple(names),
    )


def packaged(bundle: Bundle, target: Platform) -> bytes:
    """The same inputs give the same bytes, so Lambda makes no new version of an unchanged evaluator."""
    needed = [*_ALWAYS, *(["jsonschema"] if any("json_schema" in check for check in bundle.checks) else [])]
    files = {name: path.read_bytes() for name, path in _own_modules()} | library_files(needed, target)
    if target.python == THIS_PYTHON:  # Lambda's disk is read-only, so every cold start would compile them again
        files |= _compiled(files)
    files |= {BUNDLE: bundle.model_dump_json().encode(), PLATFORM: target.model_dump_json().encode()}
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name in sorted(files):
            entry = zipfile.ZipInfo(name)
            entry.external_attr = 0o100644 << 16
            archive.writestr(entry, files[name], zipfile.ZIP_DEFLATED)
    if packed.tell() > LARGEST_ZIP:
        raise BadInput(f"The package is larger than {LARGEST_ZIP // 10**6} MB. Give the rubric smaller sources.")
    return packed.getvalue()


def _own_modules() -> Iterator[tuple[str, Path]]:
    root = Path(evaluator.__file__).parents[2]
    others = [path.name.partition(".")[0] for path in root.iterdir() if path.name != "gate"]
    finder = ModuleFinder([str(root)], excludes=others)
    finder.import_hook(evaluator.__name__)
    for module in finder.modules.values():
        if path := getattr(module, "__file__", None):
            yield Path(path).relative_to(root).as_posix(), Path(path)


def _compiled(files: dict[str, bytes]) -> dict[str, bytes]:
    """In a new process, since the bytes of compiled code depend on what else is in memory."""
    with tempfile.TemporaryDirectory() as folder:
        for name in (name for name in files if name.endswith(".py")):
            Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, name).write_bytes(files[name])
        options = ["-q", "--invalidation-mode=unchecked-hash", "-s", folder, folder]
        subprocess.run([sys.executable, "-I", "-m", "compileall", *options], check=True)
        return {path.relative_to(folder).as_posix(): path.read_bytes() for path in Path(folder).rglob("*.pyc")}


def opened(path: Path) -> tuple[zipfile.ZipFile, Platform]:
    try:
        archive = zipfile.ZipFile(io.BytesIO(path.read_bytes()))
        with validating(f"{path} is from a later release"):
            return archive, Platform.model_validate_json(archive.read(PLATFORM))
    except (OSError, KeyError, zipfile.BadZipFile):
        raise BadInput(
            f"{path} is not a package of the evaluator. Make one with agentcore-eval lambda package."
        ) from None


def replay(path: Path, event: str) -> str:
    """Runs the package's own code and rubric, on this machine's builds of the libraries."""
    archive, _ = opened(path)
    with tempfile.TemporaryDirectory() as folder:
        archive.extractall(folder, [name for name in archive.namelist() if name.startswith(("gate/", BUNDLE))])
        command = [sys.executable, "-X", "utf8", "-c", f"import sys; sys.path.insert(0, '.'); {_REPLAY}"]
        ran = subprocess.run(command, input=event, cwd=folder, capture_output=True, encoding="utf-8")
    if ran.returncode:
        raise BadInput(f"The function failed on this event: {shortened(ran.stderr.strip().rpartition(chr(10))[2])}")
    return ran.stdout.strip().rpartition("\n")[2]  # a python check may print
