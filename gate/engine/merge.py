"""Joining the reports of a sharded suite."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from gate.archive import contents
from gate.archive.history import gate_key
from gate.clients.files import files_at
from gate.config.settings import INPUTS, Settings
from gate.engine.measurement import Measurement
from gate.engine.plan import Plan
from gate.judges.catalogue import parse_choices
from gate.model.errors import BadInput, Unmeasurable, listing
from gate.model.results import Findings, Report, read_report, unmeasured

_MUST_AGREE = {
    "exam": "suite",
    "commit": "commit",
    "agent": "agent",
    "agent_version": "agent's version",
    "source": "source of spans",
    "fingerprints": "rubrics",
    "repeats": "repeats",
    "only": "filter",
    "gate_on": "gate-on",
}


class Merge(Measurement):
    """A run whose findings are those of its shards."""

    def __init__(self, plan: Plan) -> None:
        self._settings = plan.settings
        self._findings = merge(read_shards(plan.settings.merge), plan.checkout.commit)
        refuse_other_standards(plan.settings, self._findings)
        self.gate = gate_key(self._findings.run.dataset, self._findings.run.source)

    def measure(self) -> Findings:
        return self._findings

    def archive_files(self, findings: Findings) -> Mapping[str, bytes]:
        return contents.of_shards(findings, self._settings)


def read_shards(patterns: Sequence[str]) -> list[Report]:
    try:
        paths = files_at(patterns, "merge", ("report.json",))
    except BadInput as error:
        raise Unmeasurable(f"No report came from a shard. {error}") from None
    reports = {path: read_report(path) for path in paths}
    # A folder may hold the report of an earlier merge too.
    if not (shards := [report for report in reports.values() if report.run.shard]):
        raise BadInput(f"merge: no shard wrote {listing(map(str, reports))}. Give each job a shard, such as 2/8.")
    return shards


def merge(reports: Sequence[Report], commit: str | None = None) -> Findings:
    """`commit` is the one that the verdict will be shown for, if known."""
    reports = sorted(reports, key=lambda report: (report.run.shard, report.run.started))
    by_shard = {report.run.shard: report for report in reports}
    problems = [*_not_once_each(reports), *_mismatched(reports)]
    if commit and reports[0].run.commit not in (None, commit):
        problems.append("The shards ran on another commit. Run all of them again.")
    # Scores from shards that do not belong together decide nothing, in either direction.
    scenarios = {s.id: s for report in by_shard.values() for s in report.scenarios} if not problems else {}
    fullest = max(reports, key=lambda report: (len(report.criteria), bool(report.run.agent)))
    run = fullest.run.replace(
        shard=None,
        started=min(r.run.started for r in reports),
        seconds=max(r.run.seconds for r in reports),
    )
    return Findings(
        run=run,
        criteria=fullest.criteria if not problems else (),
        scenarios=tuple(sorted(scenarios.values(), key=lambda scenario: (scenario.line or 0, scenario.id))),
        judgements=(
            *(unmeasured("shards", problem) for problem in problems),
            *dict.fromkeys(j for r in reports for j in r.judgements),
        ),
        notes=tuple(dict.fromkeys(note for report in reports for note in report.notes)),
    )


def refuse_other_standards(settings: Settings, merged: Findings) -> None:
    """A merge cannot judge anew. The runner passes the default threshold to every step, so that one says nothing."""
    named = {choice.id for choice in parse_choices(settings.evaluators)} if settings.evaluators else set()
    other_evaluators = merged.criteria and named - {criterion.id for criterion in merged.criteria}
    if other_evaluators or settings.threshold not in (INPUTS["threshold"].default, merged.run.threshold):
        raise BadInput(
            "merge: the shards were judged by another threshold or other evaluators. Give these to the shards."
        )


def _not_once_each(reports: Sequence[Report]) -> Iterator[str]:
    shards = Counter(report.run.shard for report in reports if report.run.shard)
    totals = {total for _, total in shards}
    if len(totals) > 1:
        yield f"The shards disagree on how many there are: {listing(map(str, sorted(totals)))}."
    elif missing := [f"{n}/{total}" for total in totals for n in range(1, total + 1) if (n, total) not in shards]:
        yield f"No report came from shard {listing(missing)}. Run it again, and upload its results even when it fails."
    if doubled := [f"{n}/{total}" for (n, total), count in shards.items() if count > 1]:
        yield f"There is more than one report of shard {listing(doubled)}. Keep only this attempt's."


def _mismatched(reports: Sequence[Report]) -> Iterator[str]:
    # A shard that was given nothing to ask, or was stopped early, never learnt the agent's version or evaluators.
    for field, name in _MUST_AGREE.items():
        if len({str(value) for report in reports if (value := getattr(report.run, field)) or field == "only"}) > 1:
            yield f"The shards differ in their {name}. Run all of them again with the same inputs."
    if len({report.criteria for report in reports if report.criteria or not report.judgements}) > 1:
        yield "The shards differ in their evaluators or thresholds. Run all of them again with the same inputs."
