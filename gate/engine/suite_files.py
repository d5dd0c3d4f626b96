"""The files that the `dataset` input names."""

from collections.abc import Sequence
from contextlib import suppress
from fnmatch import fnmatch
from glob import has_magic
from pathlib import Path

from gate.clients.files import files_at
from gate.config.file import NAMES
from gate.model.errors import BadInput
from gate.suite.cases import Dataset
from gate.suite.load import SUFFIXES, load_suites

# What the gate itself writes beside a suite, and what editors leave there.
_NOT_SUITES = (
    *NAMES,
    "iam-policy.json",
    "iam-trust.json",
    "*.schema.json",
    "*.admission.json",
    "*.samples.jsonl",
    ".*",
    "~$*",
)


def load_suite_files(patterns: Sequence[str], ignore_keys: Sequence[str] = ()) -> Dataset:
    """The suite in those files. A rubric of checks alone also reads as a suite, so it is left out once it is named."""
    files = suite_files(patterns)
    dataset = load_suites(files, ignore_keys)
    rubrics = {(dataset.folder / name).resolve() for name in {name for case in dataset.cases for name in case.rubrics}}
    suites = [path for path in files if path.resolve() not in rubrics]
    return dataset if suites == files or not suites else load_suites(suites, ignore_keys)


def suite_files(patterns: Sequence[str]) -> list[Path]:
    """The files that each file name, folder or glob leads to, in the order given."""
    return [path for pattern in patterns for path in _files_at(pattern)]


def _files_at(pattern: str) -> list[Path]:
    if Path(pattern).is_file() or not (Path(pattern).is_dir() or has_magic(pattern)):
        return [Path(pattern)]  # reading it says what is wrong, if anything is
    files: list[Path] = []
    with suppress(BadInput):  # the message below says more
        files = [path for path in files_at([pattern], "dataset", SUFFIXES) if path.suffix.lower() in SUFFIXES]
    if not (suites := [path for path in files if not any(fnmatch(path.name, other) for other in _NOT_SUITES)]):
        raise BadInput(f"dataset: {pattern} leads to no suite file. Its name must end in one of {', '.join(SUFFIXES)}.")
    return suites
