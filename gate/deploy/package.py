"""The evaluator's zip file: the gate's own modules that it imports, their libraries, and one rubric."""

import io
import os
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Iterator, Sequence
from modulefinder import ModuleFinder
from pathlib import Path

from gate.checks.python.check import Python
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
# gate/__init__.py names these for type checkers alone.
_LIBRARY_ONLY = ("gate.api", "gate.conversation", "gate.judges", "gate.sources", "gate.targets")
USERS_CODE = "checks"
_IMPORTABLE = {"gate", "pydantic", "orjson", "yaml", "regex", *sys.stdlib_module_names}
_LOAD = "import gate.deploy.evaluator as e; e._packaged().restored_checks"
_REPLAY = "import json, sys, gate.deploy.evaluator as e; print(json.dumps(e.handler(json.load(sys.stdin))))"


def bundle_of(file: RubricFile, artifacts: Sequence[str], clients: Clients) -> Bundle:
    """A rubric's bundle. What Lambda cannot do is refused, since leaving it out could pass what the gate fails."""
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
        folder=file.path.parent.resolve(),
        project=Path.cwd(),
        sources={name: ArtifactReader(clients).fixed_source(name, file) for name in rubric.sources},
        artifacts=tuple(names),
    )


def packaged(bundle: Bundle, target: Platform) -> bytes:
    """The content of the zip file.

    The same inputs give the same bytes, so Lambda makes no new version of an unchanged evaluator.
    """
    needed = [*_ALWAYS, *(["jsonschema"] if any("json_schema" in check for check in bundle.checks) else [])]
    bundle, users_code = _with_users_code(bundle)
    files = {name: path.read_bytes() for name, path in _own_modules()}
    if users_code:
        _run(
            files | users_code | {BUNDLE: bundle.model_dump_json().encode()},
            _LOAD,
            "",
            "could not load its Python checks",
        )
    files |= library_files(needed, target)
    if target.python == THIS_PYTHON:  # Lambda's disk is read-only, so every cold start would compile them again
        files |= _compiled(files)
    files |= users_code | {BUNDLE: bundle.model_dump_json().encode(), PLATFORM: target.model_dump_json().encode()}
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name in sorted(files):
            entry = zipfile.ZipInfo(name)
            entry.external_attr = 0o100644 << 16
            archive.writestr(entry, files[name], zipfile.ZIP_DEFLATED)
    if packed.tell() > LARGEST_ZIP:
        raise BadInput(f"The package is larger than {LARGEST_ZIP // 10**6} MB. Give the rubric smaller sources.")
    return packed.getvalue()


def _with_users_code(bundle: Bundle) -> tuple[Bundle, dict[str, bytes]]:
    """The bundle with the paths that it has inside the package, and the Python checks with all that they import."""
    codes = [check.function.code for check in bundle.restored_checks if isinstance(check, Python)]
    for code in codes:
        if lacking := sorted(code.libraries - _IMPORTABLE):
            raise BadInput(
                f"{code.path.name} needs {listing(lacking)}, which the package does not carry. It has the standard "
                "library, pydantic, orjson, PyYAML, regex and your own modules."
            )
    texts = {path: text for code in codes for path, text in code.texts}
    root = os.path.commonpath([bundle.folder, bundle.project, *texts])

    def inside(path: Path) -> Path:
        return Path(USERS_CODE, path.relative_to(root)) if texts else Path()

    moved = Bundle(**bundle.model_dump() | {"folder": inside(bundle.folder), "project": inside(bundle.project)})
    return moved, {inside(path).as_posix(): text.encode() for path, text in texts.items()}


def _own_modules() -> Iterator[tuple[str, Path]]:
    root = Path(evaluator.__file__).parents[2]
    others = [path.name.partition(".")[0] for path in root.iterdir() if path.name != "gate"]
    finder = ModuleFinder([str(root)], excludes=[*others, *_LIBRARY_ONLY])
    finder.import_hook(evaluator.__name__)
    for module in finder.modules.values():
        if path := getattr(module, "__file__", None):
            yield Path(path).relative_to(root).as_posix(), Path(path)


def _compiled(files: dict[str, bytes]) -> dict[str, bytes]:
    """The compiled modules. A new process makes them, since their bytes depend on what else is in memory."""
    with tempfile.TemporaryDirectory() as folder:
        _write({name: content for name, content in files.items() if name.endswith(".py")}, Path(folder))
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
    own = (name for name in archive.namelist() if name.startswith(("gate/", f"{USERS_CODE}/", BUNDLE)))
    output = _run({name: archive.read(name) for name in own}, _REPLAY, event, "failed on this event")
    return output.strip().rpartition("\n")[2]  # a python check may print


def _run(files: dict[str, bytes], program: str, given: str, failure: str) -> str:
    """Run a program among these files alone, and return what it prints."""
    with tempfile.TemporaryDirectory() as folder:
        _write(files, Path(folder))
        command = [sys.executable, "-X", "utf8", "-c", f"import sys; sys.path.insert(0, '.'); {program}"]
        ran = subprocess.run(command, input=given, cwd=folder, capture_output=True, encoding="utf-8")
    if ran.returncode:
        lines = [line.strip() for line in ran.stderr.splitlines() if "further information" not in line]
        raise BadInput(f"The function {failure}: {shortened(lines[-1] if lines else '')}")
    return ran.stdout


def _write(files: dict[str, bytes], folder: Path) -> None:
    for name, content in files.items():
        if (path := (folder / name).resolve()).is_relative_to(folder.resolve()):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
