"""An admission, in words."""

from collections.abc import Iterator

from gate.judges.admission.bounds import interval
from gate.judges.admission.decision import AdmissionResult
from gate.model.errors import listing
from gate.report.text import one_line
from gate.verdict.scores import shown


def summary_lines(result: AdmissionResult) -> Iterator[str]:
    bad, good, wanted = result.tallies["fail"], result.tallies["pass"], result.policy.accuracy
    yield f"{one_line(result.assertion)}: {'refused' if result.objections else 'admitted'}"
    yield _rate("misses", bad.wrong, bad.total, f"samples that {result.should('fail')}")
    yield _rate("false alarms", good.wrong, good.total, "samples that should pass")
    yield _rate("errors", bad.error + good.error, bad.total + good.total, "samples")
    yield _rate("flips", *result.flips, "samples judged more than once")
    yield (
        f"  {'accuracy':<14}at least {shown(bad.accuracy_at_least, wanted)} where it {result.should('fail')} and "
        f"{shown(good.accuracy_at_least, wanted)} where it should pass; each needs {shown(wanted)}"
    )
    if doubtful := [one_line(s.sample, 80) for s in result.samples if s.outcome != "right" or s.flipped]:
        yield f"  {'look at':<14}{listing(doubtful, 6)}"
    yield from (f"  {objection}" for objection in result.objections)


def _rate(name: str, count: int, total: int, what: str) -> str:
    if not total:
        return f"  {name:<14}not measured: there are no {what}"
    low, high = interval(count, total)
    return f"  {name:<14}{count} of {total} {what}: {count / total:.1%} (95% interval {low:.1%} to {high:.1%})"
