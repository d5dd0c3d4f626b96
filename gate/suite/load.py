"""From a file or typed prompts to an exam, with every mistake named by its line."""

from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from gate.model.errors import BadInput, suggest
from gate.model.values import Document, Json, fingerprint, validating
from gate.parsing.formats import read_tree
from gate.parsing.keys import squeezed
from gate.suite.cases import Case, Dataset, cases_of, name_from_inputs
from gate.suite.identities import ANONYMOUS, DEFAULT
from gate.suite.model import Scenario, Suite
from gate.suite.table import read_table

MOST_SCENARIOS = 50_000
TABLES = (".csv", ".tsv")
TREES = (".json", ".jsonl", ".ndjson", ".yaml", ".yml")
Located = tuple[Scenario, int | None]


def load_suite(path: Path, ignore_keys: Iterable[str] = ()) -> Dataset:
    suffix = path.suffix.lower()
    if suffix not in TABLES + TREES:
        raise BadInput(f"dataset: {path} is not a suite file. Its name must end in one of {', '.join(TREES + TABLES)}.")
    return dataset_of(read_table(path, Scenario.field_of) if suffix in TABLES else read_tree(path), path)


def typed_prompts(prompts: str) -> Dataset:
    return dataset_of([line.strip() for line in prompts.split("\n") if line.strip()], None)


def dataset_of(tree: Json, path: Path | None) -> Dataset:
    name, context = str(path or "prompts"), {"folder": path.parent if path else Path()}
    settings, entries = _split(tree, name)
    with validating(name):
        suite = Suite.model_validate(settings, context=context)
    if not entries and not (suite.checks or suite.rubrics):
        raise BadInput(f'{name} holds no scenario. Add one, such as [{{"prompt": "What is 2 + 2?"}}].')
    if len(entries) > MOST_SCENARIOS:
        raise BadInput(f"{name} holds more than {MOST_SCENARIOS:,} scenarios. Split it.")
    located: list[Located] = []
    for number, entry in enumerate(entries, 1):
        line = getattr(entry, "line", None)
        with validating(f"{name}, scenario {number}" + (f" (line {line})" if line else "")):
            given = {"prompt": entry} if isinstance(entry, str) else entry
            located.append((Scenario.model_validate(given, context=context), line))
    cases = tuple(case for scenario, line in _named(located) for case in cases_of(scenario, suite, line))
    _check_references(cases, suite, name)
    return Dataset(suite.replace(scenarios=tuple(scenario for scenario, _ in located)), cases, path)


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
    return [
        key for key, value in tree.items() if value is not None and Suite.spellings().get(squeezed(key)) == "scenarios"
    ]


def _named(located: list[Located]) -> Iterator[Located]:
    """Scenarios that ask the same and have no id are numbered by their content, so their order does not matter."""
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


def _check_references(cases: tuple[Case, ...], suite: Suite, name: str) -> None:
    if twice := [case_id for case_id, count in Counter(case.id for case in cases).items() if count > 1]:
        lines = ", ".join(str(case.line) for case in cases if case.id == twice[0])
        raise BadInput(
            f"{name}: the id {twice[0]!r} is used more than once (lines {lines}). Give each scenario its own."
        )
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
