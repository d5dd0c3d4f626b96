"""Reading a run's report and suite. Only the scenarios that are being promoted are validated, which saves most time."""

import gc
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import orjson

from gate.archive.contents import with_rubrics
from gate.config.settings import Settings
from gate.model.errors import BadInput
from gate.model.results import Report, ScenarioResult, Trial, parse_report, read_report
from gate.model.values import Document, Json
from gate.parsing.formats import read_tree
from gate.suite.cases import Case, Dataset, case_of_session
from gate.suite.load import TREES, dataset_of, load_suites
from gate.suite.model import Scenario, Suite
from gate.suite.table import read_table


class Source(NamedTuple):
    """A scenario as its suite has it, and that suite."""

    case: Case
    dataset: Dataset


@contextmanager
def without_garbage_collection() -> Iterator[None]:
    """Pause Python's cycle collector, which would otherwise walk a large parsed file again and again."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def report_about(path: Path, ids: Collection[str]) -> Report:
    """The report with only these scenarios. If it lacks one or is damaged, it is read whole, to explain that."""
    with suppress(OSError, ValueError, LookupError, TypeError):
        data = orjson.loads(path.read_bytes())
        scenarios = [scenario for scenario in data["scenarios"] if scenario["id"] in ids]
        if len(scenarios) == len(ids):
            kept = data | {"scenarios": scenarios, "kept_baseline": None, "comparison": None}
            return parse_report(orjson.dumps(kept), str(path))
    return read_report(path)


def origin_of(report: Report, scenario: ScenarioResult, trial: Trial) -> Document:
    """Where a trial came from, to be kept beside whatever is made of it."""
    run = report.run
    known = {"scenario": scenario.id, "session": next(iter(trial.session_ids), None), "run": run.started.isoformat()}
    known |= {"archived_as": report.archived_as, "commit": run.commit, "agent_version": run.agent_version}
    return {key: value for key, value in known.items() if value}


def sources_of(
    scenarios: Sequence[ScenarioResult], report: Report, report_path: Path, settings: Settings
) -> dict[str, Source]:
    """Each scenario as it was in the run, by its id. One that came from no suite file has no entry."""
    if not report.run.dataset or not scenarios:
        return {}
    found: dict[str, Source] = {}
    problems: list[BadInput] = []
    for dataset in _suites(report.run.suite_files, report_path, scenarios, settings, problems):
        cases = {case.id: case for case in dataset.cases}
        for scenario in scenarios:
            case = cases.get(scenario.id) or case_of_session(scenario.id, dataset.suite)
            if case.fingerprint == scenario.fingerprint and (scenario.id in cases or scenario.line is None):
                found.setdefault(scenario.id, Source(case, dataset))
        if len(found) == len(scenarios):
            return found
    if report.run.is_traffic:  # its scenarios are sessions, which the suite may only have chosen
        return found
    missing = next(scenario for scenario in scenarios if scenario.id not in found)
    raise BadInput(
        f"{missing.id} takes its expectations from {missing.file or report.run.dataset}, which is not here as it was "
        "in that run. Promote from a checkout of the run's commit, or name the suite with --dataset. "
        + (str(problems[0]) if problems else "")
    )


def _suites(
    named: list[Path],
    report_path: Path,
    scenarios: Sequence[ScenarioResult],
    settings: Settings,
    problems: list[BadInput],
) -> Iterator[Dataset]:
    """The suites that may be the run's, from the quickest to load. Any that cannot be loaded adds to `problems`."""
    # The report's paths start where the run took place, which is usually a folder above the report.
    starts = (*report_path.resolve().parents, Path())
    for paths in dict.fromkeys(tuple((start / name).resolve() for name in named) for start in starts):
        if not all(map(Path.is_file, paths)):
            continue
        if len(paths) == 1:
            with suppress(BadInput):
                yield with_rubrics(_part_of_suite(paths[0], scenarios, settings.ignore_keys))
        try:
            yield with_rubrics(load_suites(paths, settings.ignore_keys))
        except BadInput as problem:
            problems.append(problem)
    if settings.dataset:
        from gate.engine.plan import load_dataset

        yield load_dataset(settings)


def _part_of_suite(path: Path, scenarios: Sequence[ScenarioResult], ignore_keys: Collection[str]) -> Dataset:
    """The suite in a file, without the entries that are sure not to be these scenarios."""
    lines = {scenario.line for scenario in scenarios}
    names = {scenario.id for scenario in scenarios}
    names |= {trial.turns[0].prompt for scenario in scenarios for trial in scenario.trials if trial.turns}

    def is_wanted(entry: Json) -> bool:
        if isinstance(entry, dict):
            return getattr(entry, "line", None) in lines or str(entry.get("id")) in names
        return str(entry) in names

    def part_of(entries: Json) -> Json:
        return list(filter(is_wanted, entries)) if isinstance(entries, list) else entries

    tree = read_tree(path) if path.suffix.lower() in TREES else read_table(path, Scenario.field_of)
    if isinstance(tree, dict):
        tree = {key: part_of(value) if Suite.field_of(key) == "scenarios" else value for key, value in tree.items()}
    return dataset_of(part_of(tree), path, ignore_keys)
