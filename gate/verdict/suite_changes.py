"""How a run's suite and standards differ from its baseline's. Every sentence holds ids and numbers only."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import PurePath

from gate.model.errors import listing
from gate.model.results import Criterion, Findings, Kind, Run
from gate.verdict.pairing import Pair
from gate.verdict.scores import shown


def suite_changes(before: Findings, after: Findings, pairs: Sequence[Pair] | None) -> Iterator[str]:
    """A sentence for each difference, first those that could make passing easier. Traffic may have no pairs."""
    yield from _of_evaluators({c.id: c for c in before.criteria}, {c.id: c for c in after.criteria})
    yield from _of_settings(before.run, after.run)
    if pairs is not None and (before.run.dataset or not after.run.is_traffic):
        yield from _of_scenarios(before, after, pairs)
    if after.run.repeats < before.run.repeats:
        yield f"repeats went down from {before.run.repeats} to {after.run.repeats}."


def _of_evaluators(before: Mapping[str, Criterion], after: Mapping[str, Criterion]) -> Iterator[str]:
    if rates := [c for c in after.values() if c.kind is Kind.CODE and c.id not in before]:
        yield f"Checks now gate as a pass rate of {shown(rates[0].threshold)}, where every one had to pass."
    yield from _sentence("Evaluators removed", [name for name in before if name not in after])
    moved: dict[tuple[float, float], list[str]] = defaultdict(list)
    for old, new in ((before[name], after[name]) for name in before if name in after):
        if old.fingerprint != new.fingerprint:
            yield f"{old.id} has another definition, or other labels pass."
        if new.averaged and not old.averaged:
            yield f"{old.id} is now averaged, where every judgement had to pass."
        elif old.threshold != new.threshold:
            moved[old.threshold, new.threshold].append(old.id)
    for (was, now), names in moved.items():
        way = "lowered" if now < was else "raised"
        yield from _sentence(f"Threshold {way} from {shown(was)} to {shown(now)}", names)


def _of_settings(before: Run, after: Run) -> Iterator[str]:
    if (before.gate_on, after.gate_on) == ("interval", "score"):
        yield "gate-on went from interval to score."
    if before.dataset and after.dataset and PurePath(before.dataset).name != PurePath(after.dataset).name:
        yield f"The baseline was run with the suite {before.dataset}."
    for name in sorted(before.overrides.keys() | after.overrides.keys()):
        was, now = (run.overrides.get(name, "the deployed one") for run in (before, after))
        if was != now:
            yield f"The harness's {name} was {was} in the baseline, and is {now} in this run."
    keys = sorted(before.config.keys() | after.config.keys())
    yield from _sentence("Changed in the config file", [k for k in keys if before.config.get(k) != after.config.get(k)])
    old, new = before.fingerprints, after.fingerprints
    yield from _sentence("Changed in the rubrics", [name for name in old if name in new and new[name] != old[name]])
    if not after.is_partial:
        yield from _sentence("Removed from the rubrics", [name for name in old if name not in new])


def _of_scenarios(before: Findings, after: Findings, pairs: Sequence[Pair]) -> Iterator[str]:
    kept, known = {pair.old.id for pair in pairs}, {pair.new.id for pair in pairs}
    edited = [pair for pair in pairs if pair.old.fingerprint != pair.new.fingerprint]
    simulated_anew = [pair.new.id for pair in pairs if pair.has_another_simulator]
    sentences = {
        "Scenarios removed": [s.id for s in before.scenarios if s.id not in kept and not after.run.is_partial],
        "Scenarios edited, and so not compared": [pair.new.id for pair in edited if not pair.is_judged_alike],
        "Scenarios with other checks, whose scores are still compared": [p.new.id for p in edited if p.is_judged_alike],
        "Not compared, since the simulated user has another model or other instructions": simulated_anew,
        "Scenarios renamed": [f"{old.id} to {new.id}" for old, new in pairs if old.id != new.id],
        "Scenarios added": [scenario.id for scenario in after.scenarios if scenario.id not in known],
    }
    for title, names in sentences.items():
        yield from _sentence(title, names)
    if not any(sentences.values()) and before.run.exam != after.run.exam and not after.run.is_partial:
        yield "The suite's payload or reply-pointer changed."


def _sentence(title: str, names: Sequence[str]) -> list[str]:
    return [f"{title}: {listing(names)}."] if names else []
