"""What a change does to its own exam. Every sentence holds ids and numbers only."""

from collections.abc import Iterator

from gate.model.errors import listing
from gate.model.results import Criterion, Findings
from gate.verdict.scores import shown


def exam_changes(before: Findings, after: Findings, *, paired: bool) -> Iterator[str]:
    """Those that could make the exam easier come first."""
    yield from _of_evaluators({c.id: c for c in before.criteria}, {c.id: c for c in after.criteria})
    if (before.run.gate_on, after.run.gate_on) == ("interval", "score"):
        yield "gate-on went from interval to score."
    old, new = before.run.fingerprints, after.run.fingerprints
    yield from _sentence("Changed in the rubrics", [name for name in old if new.get(name, old[name]) != old[name]])
    if not after.run.is_partial:
        yield from _sentence("Removed from the rubrics", [name for name in old if name not in new])
    if paired and (before.run.dataset or not after.run.is_traffic):
        yield from _of_scenarios(before, after)
    if after.run.repeats < before.run.repeats:
        yield f"repeats went down from {before.run.repeats} to {after.run.repeats}."


def _of_evaluators(before: dict[str, Criterion], after: dict[str, Criterion]) -> Iterator[str]:
    yield from _sentence("Evaluators removed", [name for name in before if name not in after])
    moved: dict[tuple[float, float], list[str]] = {}
    for old, new in ((before[name], after[name]) for name in before if name in after):
        if old.fingerprint != new.fingerprint:
            yield f"{old.id} has another definition, or other labels pass."
        if new.averaged and not old.averaged:
            yield f"{old.id} is now averaged, where every judgement had to pass."
        elif old.threshold != new.threshold:
            moved.setdefault((old.threshold, new.threshold), []).append(old.id)
    for (was, now), names in moved.items():
        way = "lowered" if now < was else "raised"
        yield from _sentence(f"Threshold {way} from {shown(was)} to {shown(now)}", names)


def _of_scenarios(before: Findings, after: Findings) -> Iterator[str]:
    old, new = ({s.id: s.fingerprint for s in findings.scenarios} for findings in (before, after))
    if not after.run.is_partial:
        yield from _sentence("Scenarios removed", [name for name in old if name not in new])
    yield from _sentence("Scenarios edited, and so not compared", [n for n in old if new.get(n, old[n]) != old[n]])
    yield from _sentence("Scenarios added", [name for name in new if name not in old])
    if old == new and before.run.exam != after.run.exam and not after.run.is_partial:
        yield "The suite's payload or reply-pointer changed."


def _sentence(title: str, names: list[str]) -> list[str]:
    return [f"{title}: {listing(names)}."] if names else []
