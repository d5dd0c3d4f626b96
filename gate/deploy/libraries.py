"""The libraries that the evaluator needs, built for Lambda's platform."""

import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from importlib import metadata
from pathlib import Path
from typing import Literal

from pydantic import Field

from gate.model.errors import BadInput, listing
from gate.model.values import Value, shortened

THIS_PYTHON = f"{sys.version_info.major}.{sys.version_info.minor}"
_MACHINES = {"x86_64": "x86_64", "arm64": "aarch64"}
_NEEDLESS = re.compile(r"^(\.\.|bin/|pydantic/v1/)|(^|/)(tests?|benchmarks|__pycache__)/|\.(pyi|pyc)$")


class Platform(Value):
    """A Lambda runtime's Python version and processor architecture."""

    python: str = Field(pattern=r"^3\.(1[1-9]|[2-9]\d)$")
    architecture: Literal["x86_64", "arm64"]

    @property
    def tags(self) -> list[str]:
        """The wheels that load there. Lambda has glibc 2.26 up to Python 3.11, and 2.34 from then on."""
        newest = 26 if self.python == "3.11" else 34
        systems = ["manylinux2014", *(f"manylinux_2_{minor}" for minor in range(5, newest + 1))]
        return [f"{system}_{_MACHINES[self.architecture]}" for system in systems]


def library_files(names: Sequence[str], target: Platform) -> dict[str, bytes]:
    """The versions that the gate itself runs on: copied if they would load in Lambda, and otherwise fetched."""
    installed = {library.name: library for name in names for library in _with_requirements(name)}.values()
    foreign = [library for library in installed if not _loads_on(library, target)]
    files = {
        path.as_posix(): Path(str(library.locate_file(path)))
        for library in installed
        if library not in foreign
        for path in library.files or ()
    }
    with tempfile.TemporaryDirectory() as folder:
        if foreign:
            _fetch([f"{library.name}=={library.version}" for library in foreign], target, folder)
        files |= {path.relative_to(folder).as_posix(): path for path in Path(folder).rglob("*") if path.is_file()}
        return {
            name: path.read_bytes() for name, path in files.items() if not _NEEDLESS.search(name) and _is_wanted(name)
        }


def _is_wanted(name: str) -> bool:
    """Whether a library's file is packaged. Most of its metadata is not, since that differs between installations."""
    return ".dist-info/" not in name or bool(re.search(r"METADATA|LICEN[CS]E|COPYING|NOTICE", name))


def _with_requirements(name: str) -> Iterator[metadata.Distribution]:
    try:
        library = metadata.distribution(name)
    except metadata.PackageNotFoundError:  # it is required only on another platform
        return
    yield library
    for requirement in library.requires or ():
        if "extra" not in requirement.partition(";")[2]:
            yield from _with_requirements(re.split(r"[^\w.-]", requirement)[0])


def _loads_on(library: metadata.Distribution, target: Platform) -> bool:
    systems = {tag.rpartition("-")[2] for tag in re.findall(r"(?m)^Tag: (\S+)", library.read_text("WHEEL") or "")}
    return "any" in systems or (target.python == THIS_PYTHON and bool(systems & set(target.tags)))


def _fetch(requirements: list[str], target: Platform, folder: str) -> None:
    options = ["--quiet", "--no-deps", "--no-compile", "--only-binary=:all:", f"--python-version={target.python}"]
    options += [f"--target={folder}", *(f"--platform={tag}" for tag in target.tags)]
    pip = subprocess.run(
        [sys.executable, "-m", "pip", "install", *options, *requirements], capture_output=True, text=True
    )
    if pip.returncode:
        raise BadInput(
            f"pip could not fetch {listing(requirements)} for Python {target.python} on {target.architecture}. "
            f"It must be installed, and reach a package index. It said: {shortened(pip.stderr.strip()[-300:])}"
        )
