"""Choosing part of a suite: chosen ids or tags, last time's failures, or one shard."""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from gate.model.errors import BadInput, suggest
from gate.model.layout import last_report
from gate.model.results import Report, Verdict, read_report
from gate.suite.cases import Case


def chosen(cases: Sequence[Case], only: Sequence[str]) -> list[Case]:
    """The cases that any filter matches: an id, a pattern such as `billing-*`, `tag:NAME` or `failed:REPORT`."""
    if not only:
        return list(cases)
    ids = set[str]().union(*(_matching(cases, word) for word in only))
    return [case for case in cases if case.id in ids]


def _matching(cases: Sequence[Case], word: str) -> set[str]:
    kind, _, name = word.partition(":")
    if kind == "failed":
        found, remedy = _not_passed(cases, Path(name)), "Nothing in this suite failed there; run all of it."
    elif kind == "tag":
        found = {case.id for case in cases if name.casefold() in map(str.casefold, case.scenario.tags)}
        remedy = "" if found else suggest(name, {tag for case in cases for tag in case.scenario.tags})
    else:
        names = ((case.id, known) for case in cases for known in (case.id, case.scenario.id or case.id))
        found = {case_id for case_id, known in names if known == word or fnmatchcase(known, word)}
        remedy = "" if found else suggest(word, (case.id for case in cases))
    if not found:
        raise BadInput(f"only: {word!r} matches no scenario. {remedy}")
    return found


def _not_passed(cases: Sequence[Case], path: Path) -> set[str]:
    report = read_report(last_report(path))
    if not _is_of_this_suite(report, cases):
        raise BadInput(f"only: {path} is the report of another suite ({report.run.dataset}). Give one of this suite.")
    not_passed = {scenario.id for scenario in report.scenarios if scenario.status != Verdict.PASS}
    return {case.id for case in cases} & not_passed


def _is_of_this_suite(report: Report, cases: Sequence[Case]) -> bool:
    """Whether the report names the same file, or has one of the same scenarios, as after the file was renamed."""
    files = {path.resolve() for path in {case.path for case in cases} if path}
    if report.run.dataset and Path(report.run.dataset).resolve() in files:
        return True
    known = {(scenario.id, scenario.fingerprint) for scenario in report.scenarios}
    return any((case.id, case.fingerprint) in known for case in cases)


def in_shard(case: Case, shard: tuple[int, int] | None) -> bool:
    """Whether a case belongs to a shard. Its id alone decides, so adding a scenario moves no other."""
    return shard is None or int(case.key, 16) % shard[1] == shard[0] - 1
