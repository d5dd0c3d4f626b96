"""The merge mode: the reports of a sharded suite are joined into one run."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from gate.archive import contents
from gate.archive.places import gate_key
from gate.clients.files import files_at
from gate.config.settings import input_name
from gate.engine.measurement import Measurement
from gate.engine.plan import Plan
from gate.judges.catalogue import parse_choices
from gate.model.errors import BadInput, Unmeasurable, listing
from gate.model.layout import REPORT
from gate.model.results import Checkout, Findings, Kind, Report, read_report, unmeasured
from gate.suite.select import chosen
from gate.verdict.pass_rate import pass_rate_criteria

_MUST_AGREE = {
    "exam": "suite",
    "agent": "agent",
    "agent_version": "agent's version",
    "source": "source of spans",
    "fingerprints": "rubrics",
    "repeats": "repeats",
    "gate_on": "gate-on",
}
_MUST_AGREE_EVEN_IF_UNSET = {
    "commit": "commit",
    "run_id": "workflow run or uncommitted changes",
    "only": "filter",
    "overrides": "harness-prompt or harness-model",
}


class Merge(Measurement):
    """A run whose findings are those of its shards."""

    def __init__(self, plan: Plan) -> None:
        self._settings = plan.settings
        shards = latest_attempts(read_shards(plan.settings.merge))
        self._folders = [path.parent for path in shards]
        self._findings = merge(list(shards.values()), plan.checkout)
        # A shard that was cut short may not know its evaluators, and keeps the merge from passing as it is.
        is_complete = not any(j.status.missing and not j.advisory for j in self._findings.judgements)
        if is_complete and (differing := list(_unmet_inputs(plan, self._findings))):
            raise BadInput(
                f"merge: the shards were not run with this {listing(differing)}, and a merge cannot score again. "
                "Give the shards the same inputs, or leave these out here."
            )
        self.gate = gate_key(self._findings.run.dataset, self._findings.run.source)

    def measure(self) -> Findings:
        # An evaluator that is named here must have applied to something, even if the shards had it by default.
        named = {choice.id for choice in parse_choices(self._settings.evaluators) if self._settings.evaluators}
        criteria = tuple(c.replace(named=c.named or c.id in named) for c in self._findings.criteria)
        return self._findings.replace(criteria=criteria)

    def archive_files(self, findings: Findings) -> Mapping[str, bytes]:
        return contents.of_shards(findings, self._folders, self._settings)


def read_shards(patterns: Sequence[str]) -> dict[Path, Report]:
    """The shards' reports that the patterns lead to."""
    try:
        paths = files_at(patterns, "merge", (REPORT,))
    except BadInput as error:
        raise Unmeasurable(f"No report came from a shard. {error}") from None
    reports = {path: read_report(path) for path in paths}
    # A folder may hold the report of an earlier merge too.
    if not (shards := {path: report for path, report in reports.items() if report.run.shard}):
        raise BadInput(f"merge: no shard wrote {listing(map(str, reports))}. Give each job a shard, such as 2/8.")
    return shards


def latest_attempts(shards: Mapping[Path, Report]) -> dict[Path, Report]:
    """The reports, without those that a re-run of the same job has replaced."""
    by_attempt = sorted((report.run for report in shards.values()), key=lambda run: run.attempt)
    latest = {(run.run_id, run.shard): run.attempt for run in by_attempt}
    return {path: r for path, r in shards.items() if r.run.attempt == latest[r.run.run_id, r.run.shard]}


def merge(reports: Sequence[Report], checkout: Checkout) -> Findings:
    """The findings of the whole suite. `checkout` is what the verdict will be shown for."""
    reports = sorted(reports, key=lambda report: (report.run.shard, report.run.started))
    problems = [*_not_once_each(reports), *_mismatched(reports), *_not_of(checkout, reports)]
    # Scores from shards that do not belong together decide nothing, in either direction.
    scenarios = [] if problems else [scenario for report in reports for scenario in report.scenarios]
    fullest = max(reports, key=lambda report: (len(report.criteria), bool(report.run.agent)))
    run = fullest.run.replace(
        shard=None,
        started=min(report.run.started for report in reports),
        seconds=max(report.run.seconds for report in reports),
    )
    return Findings(
        run=run,
        criteria=() if problems else fullest.criteria,
        scenarios=tuple(sorted({s.id: s for s in scenarios}.values(), key=lambda s: (s.line or 0, s.id))),
        judgements=(
            *(unmeasured("shards", problem) for problem in problems),
            *dict.fromkeys(judgement for report in reports for judgement in report.judgements),
        ),
        notes=tuple(dict.fromkeys(note for report in reports for note in report.notes)),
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
    for field, name in (_MUST_AGREE | _MUST_AGREE_EVEN_IF_UNSET).items():
        values = [getattr(report.run, field) for report in reports]
        # A shard that was given nothing to ask, or was stopped early, never learnt the agent's version or evaluators.
        if len({str(value) for value in values if value or field in _MUST_AGREE_EVEN_IF_UNSET}) > 1:
            yield f"The shards differ in their {name}. Run all of them again with the same inputs."
    if len({report.criteria for report in reports if report.criteria or not report.judgements}) > 1:
        yield "The shards differ in their evaluators or thresholds. Run all of them again with the same inputs."


def _not_of(checkout: Checkout, reports: Sequence[Report]) -> Iterator[str]:
    run = reports[0].run
    if checkout.commit and run.commit != checkout.commit:
        which = "ran on another commit" if run.commit else "name no commit, so they may not be of this one"
        yield f"The shards {which}. Run all of them again."
    elif checkout.run_id and run.run_id != checkout.run_id and (run.run_id or checkout.from_git):
        which = "ran on code that differs from this checkout" if checkout.from_git else "are from another workflow run"
        yield f"The shards {which}. Run all of them again."


def _unmet_inputs(plan: Plan, merged: Findings) -> Iterator[str]:
    """The inputs that were given to the merge, and ask for something else than the shards did."""
    settings, run = plan.settings, merged.run
    of_the_shards = {
        "threshold": run.threshold,
        "gate_on": run.gate_on,
        "repeats": run.repeats,
        "runtime_version": run.agent_version,
        "only": tuple(run.only.split(", ")) if run.only else (),
        "shard": None,
    }
    given = settings.model_fields_set
    yield from (input_name(f) for f, value in of_the_shards.items() if f in given and getattr(settings, f) != value)
    if settings.evaluators and not _has_evaluators(merged, settings.evaluators):
        yield "list of evaluators"
    if (settings.dataset or settings.prompts) and not _is_of_suite(merged, plan):
        yield "suite"


def _has_evaluators(merged: Findings, entries: Sequence[str]) -> bool:
    """Whether the shards were judged by each of these evaluators, with its bound."""
    theirs = parse_choices(merged.run.evaluators)
    judged_by = {criterion.id for criterion in merged.criteria}
    for choice in parse_choices(entries):
        if choice.id not in judged_by:
            return False
        if choice.sign and choice not in theirs:
            return False
        if not choice.sign and any(other.id == choice.id and other.sign for other in theirs):
            return False
    return True


def _is_of_suite(merged: Findings, plan: Plan) -> bool:
    pass_rates = tuple(criterion for criterion in merged.criteria if criterion.kind is Kind.CODE)
    if pass_rates != pass_rate_criteria(plan.dataset.suite):
        return False
    if merged.run.source != "stored":
        return merged.run.exam == plan.dataset.fingerprint
    # Stored sessions that no scenario claims are scenarios of the run, and not of the file.
    wanted = chosen(plan.dataset.cases, plan.settings.only)
    return {(case.id, case.fingerprint) for case in wanted} <= {(s.id, s.fingerprint) for s in merged.scenarios}
