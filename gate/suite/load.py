"""Loading a suite from files or typed prompts, with every mistake named by its file and line."""

import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from gate.model.errors import BadInput, suggest
from gate.model.values import Document, Json, fingerprint, validating
from gate.parsing.formats import read_tree
from gate.parsing.keys import squeezed
from gate.suite.cases import Case, Dataset, cases_of, name_from_inputs
from gate.suite.combining import combined, with_shared_settings
from gate.suite.identities import ANONYMOUS, DEFAULT
from gate.suite.model import KeyRules, Scenario, Suite
from gate.suite.table import read_table

MOST_SCENARIOS = 50_000
TABLES = (".csv", ".tsv")
TREES = (".json", ".jsonl", ".ndjson", ".yaml", ".yml")
SUFFIXES = TREES + TABLES
Located = tuple[Scenario, int | None]


class _File(NamedTuple):
    """What one file says: its settings, and its scenarios with their lines."""

    path: Path | None
    settings: Suite
    located: list[Located]

    @property
    def name(self) -> str:
        return str(self.path or "prompts")


def load_suite(path: Path, ignore_keys: Iterable[str] = ()) -> Dataset:
    """The suite in one file. `ignore_keys` names the keys or columns that the user wants passed over."""
    return load_suites([path], ignore_keys)


def load_suites(paths: Sequence[Path], ignore_keys: Iterable[str] = ()) -> Dataset:
    """The one suite that these files make together."""
    rules = KeyRules.of(ignore_keys)
    distinct = {path.resolve(): path for path in paths}.values()
    return _dataset([_parsed(_content(path, rules), path, rules) for path in distinct])


def suite_in(
    content: bytes, name: str, path: Path | None, ignore_keys: Iterable[str] = (), *, archived: bool = False
) -> Dataset:
    """The suite that a file with this name and content would be if it lay at `path`."""
    return suites_in([(content, name, path)], ignore_keys, archived=archived)


def suites_in(
    files: Iterable[tuple[bytes, str, Path | None]], ignore_keys: Iterable[str] = (), *, archived: bool = False
) -> Dataset:
    """The one suite that these files make together. Each is given as for `suite_in`.

    An archived suite cannot be corrected, so whatever its own run passed over is passed over again.
    """
    rules, parsed = KeyRules.of(ignore_keys, strict=not archived), []
    with tempfile.TemporaryDirectory() as folder:
        for content, name, path in files:
            (copy := Path(folder, Path(name).name)).write_bytes(content)
            parsed.append(_parsed(_content(copy, rules), path, rules))
    return _dataset(parsed)


def typed_prompts(prompts: str) -> Dataset:
    """A suite with a scenario for each line."""
    return dataset_of([line.strip() for line in prompts.split("\n") if line.strip()], None)


def dataset_of(tree: Json, path: Path | None, ignore_keys: Iterable[str] = ()) -> Dataset:
    """The suite that a file at `path` would be if it held this JSON."""
    return _dataset([_parsed(tree, path, KeyRules.of(ignore_keys))])


def read_parts(path: Path, ignore_keys: Iterable[str] = ()) -> tuple[Document, list[Json]]:
    """A suite file's own settings and its scenarios, as they are written. None of them is validated."""
    return _split(_content(path, KeyRules.of(ignore_keys)), str(path))


def _content(path: Path, rules: KeyRules) -> Json:
    if path.suffix.lower() in TREES:
        return read_tree(path, strict=rules.strict)
    if path.suffix.lower() in TABLES:
        return read_table(path, lambda key: None if squeezed(key) in rules.ignored else Scenario.field_of(key))
    raise BadInput(f"dataset: {path} is not a suite file. Its name must end in one of {', '.join(SUFFIXES)}.")


def _parsed(tree: Json, path: Path | None, rules: KeyRules) -> _File:
    name, context = str(path or "prompts"), {"folder": path.parent if path else Path(), "key_rules": rules}
    settings, entries = _split(tree, name)
    with validating(name):
        suite = Suite.model_validate(settings, context=context)
    _check_size(len(entries), name)
    located: list[Located] = []
    for number, entry in enumerate(entries, 1):
        line = getattr(entry, "line", None)
        with validating(f"{name}, scenario {number}" + (f" (line {line})" if line else "")):
            given = {"prompt": entry} if isinstance(entry, str) else entry
            located.append((Scenario.model_validate(given, context=context), line))
    return _File(path, suite, located)


def _check_size(scenarios: int, name: str) -> None:
    if scenarios > MOST_SCENARIOS:
        raise BadInput(f"{name} holds more than {MOST_SCENARIOS:,} scenarios. Split it into several runs.")


def _dataset(files: list[_File]) -> Dataset:
    scenarios = tuple(scenario for file in files for scenario, _ in file.located)
    _check_size(len(scenarios), "dataset")
    for file in files:
        # Settings alone are of use beside other files, and checks alone on stored traces.
        has_a_use = file.settings.model_fields_set if scenarios else file.settings.checks or file.settings.rubrics
        if not (file.located or has_a_use):
            raise BadInput(f'{file.name} holds no scenario. Add one, such as [{{"prompt": "What is 2 + 2?"}}].')
    shared = [file.settings for file in files if not file.located]
    settings = {file.name: with_shared_settings(file.settings, shared) for file in files}
    suite = combined(settings).replace(scenarios=scenarios)
    by_file = {file.name: _cases(file, settings[file.name]) for file in files}
    _check_ids(by_file)
    for name, cases in by_file.items():
        _check_references(cases, suite, name)
    _check_folders(files)
    every_case = tuple(case for cases in by_file.values() for case in cases)
    for file in files:
        _check_settings_apply(file, by_file[file.name] or every_case)
    return Dataset(suite, every_case, files[0].path, tuple(file.path for file in files if file.path))


def _cases(file: _File, settings: Suite) -> list[Case]:
    cases = (case for scenario, line in _named(file.located) for case in cases_of(scenario, settings, line))
    return [replace(case, path=file.path) for case in cases]


def _split(tree: Json, name: str) -> tuple[Document, list[Json]]:
    """The suite's own settings, and its scenarios."""
    if isinstance(tree, list) and len(tree) == 1 and isinstance(tree[0], dict) and _scenario_keys(tree[0]):
        tree = tree[0]  # a whole suite on one line of JSON Lines
    if tree is None or isinstance(tree, list):
        return {}, [entry for entry in tree or [] if entry is not None]
    if not isinstance(tree, dict):
        raise BadInput(f"{name} should hold a list of scenarios, alone or under the key scenarios.")
    keys = _scenario_keys(tree)
    if not keys and any(Scenario.field_of(key) in ("prompt", "turns") for key in tree):
        return {}, [tree]
    if len(keys) > 1 or not all(isinstance(tree[key], list) for key in keys):
        raise BadInput(f"{name}: {' and '.join(keys)} should be one list of scenarios.")
    entries = [entry for key in keys for entry in tree[key] if entry is not None]
    return {key: value for key, value in tree.items() if key not in keys}, entries


def _scenario_keys(tree: Document) -> list[str]:
    return [key for key, value in tree.items() if value is not None and Suite.field_of(key) == "scenarios"]


def _named(located: list[Located]) -> Iterator[Located]:
    """The scenarios, each with an id. Those that ask the same are numbered by content, not by their order."""
    alike: dict[str, list[int]] = {}
    for position, (scenario, _) in enumerate(located):
        if not scenario.id:
            alike.setdefault(name_from_inputs(scenario), []).append(position)
    names: dict[int, str] = {}
    for name, positions in alike.items():
        if len(positions) > 1:
            positions.sort(key=lambda position: fingerprint(located[position][0]))
        names |= {position: name if n == 1 else f"{name}-{n}" for n, position in enumerate(positions, 1)}
    for position, (scenario, line) in enumerate(located):
        yield scenario.replace(id=names[position]) if position in names else scenario, line


def _check_ids(by_file: dict[str, list[Case]]) -> None:
    counts = Counter(case.id for cases in by_file.values() for case in cases)
    if twice := next((case_id for case_id, count in counts.items() if count > 1), None):
        places = [
            f"{name}, line {case.line}" if case.line else name
            for name, cases in by_file.items()
            for case in cases
            if case.id == twice
        ]
        raise BadInput(
            f"The id {twice!r} is used more than once ({'; '.join(places[:5])}). Give each scenario its own."
        )


def _check_settings_apply(file: _File, cases: Sequence[Case]) -> None:
    key = next((key for key in ("checks", "rubrics") if getattr(file.settings, key)), None)
    if key and cases and all(case.direct for case in cases):
        raise BadInput(
            f"{file.name}: the {key} at the top of the file apply to conversations, and every scenario is only a call. "
            "Give each call its own checks."
        )


def _check_folders(files: list[_File]) -> None:
    """A run looks for rubrics and artifacts from one folder, so a file that names any must be in it."""
    folders = [(file.path or Path()).resolve().parent for file in files]
    for file, folder in zip(files, folders, strict=True):
        scenarios = (scenario for scenario, _ in file.located)
        if folder != folders[0] and (file.settings.rubrics or any(s.rubrics or s.artifacts for s in scenarios)):
            raise BadInput(f"{file.name} names rubrics or artifacts, so it must be in the folder of {files[0].name}.")


def _check_references(cases: list[Case], suite: Suite, name: str) -> None:
    if reserved := suite.identities.keys() & {DEFAULT, ANONYMOUS}:
        raise BadInput(f"{name}: the identity {reserved.pop()} is built in. Choose another name.")
    known = {*suite.identities, DEFAULT, ANONYMOUS}
    for case in cases:
        where = f"{name}, line {case.line}"
        if case.identity and case.identity not in known:
            raise BadInput(f"{where}: there is no identity {case.identity!r}. {suggest(case.identity, known)}")
        if case.direct and not case.checks:
            raise BadInput(f"{where}: nothing is expected of the call in {case.id}. Add tool_allowed or tool_denied.")
        call = case.scenario.call
        if case.direct and call and (others := {check.tool for check in case.checks} - {None, call.tool}):
            raise BadInput(f"{where}: {case.id} calls {call.tool}, so it can show nothing about {others.pop()}.")
