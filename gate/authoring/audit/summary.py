"""An audit as text for the terminal."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from gate.authoring.audit.result import Area, Audit, Gap, Unnoticed
from gate.model.errors import listing
from gate.report.text import printable

MOST_GAPS = 10
MOST_SCENARIOS = 3  # of one gap
MOST_LEFT_OUT = 10


def summary(audit: Audit, *, in_full: bool = False) -> str:
    """The counts, then what went unnoticed with checks to paste, then the tools and what was left out."""
    gaps = audit.gaps if in_full else audit.gaps[:MOST_GAPS]
    parts = [_headline(audit), _table(audit)]
    if gaps:
        parts.append(["What no check noticed, the worst first. Paste a line under its scenario's `checks`."])
    parts += [list(_gap(number, gap, in_full)) for number, gap in enumerate(gaps, 1)]
    if len(gaps) < len(audit.gaps):
        parts.append([f"There are {len(audit.gaps) - len(gaps)} more groups. Add --all to see them."])
    parts += [list(_tools(audit)), list(_left_out(audit, in_full)), list(audit.notes)]
    return "\n\n".join("\n".join(printable(line).replace("\n", " ") for line in part) for part in parts if part)


def _headline(audit: Audit) -> list[str]:
    sessions = _counting(audit.sessions, "passing session")
    lines = [f"The checks caught {audit.caught} of {_counting(audit.total, 'break')} in {sessions}."]
    if audit.left_to_judges:
        lines.append(
            f"They missed {audit.missed}, and leave {audit.left_to_judges} to judges, which an audit does not ask."
        )
    return lines


def _table(audit: Audit) -> list[str]:
    lines = [f"{'Break':<26}{'Caught':>8}{'Missed':>8}{'Left to judges':>16}"]
    for fault, counts in audit.by_fault.items():
        if counts.total:
            lines.append(f"{fault:<26}{counts.caught:>8}{counts.missed:>8}{counts.left_to_judges:>16}")
    return lines


def _gap(number: int, gap: Gap, in_full: bool) -> Iterator[str]:
    yield f"{number}. {_title(gap)}: {_faults(gap.breaks)}"
    by_scenario: dict[str, list[Unnoticed]] = defaultdict(list)
    for item in sorted(gap.breaks, key=lambda item: (item.left_to_judges, not item.check)):
        by_scenario[item.scenario].append(item)
    shown = list(by_scenario.items())[: None if in_full else MOST_SCENARIOS]
    for scenario, breaks in shown:
        yield f"   {scenario} ({breaks[0].place})" if breaks[0].place else f"   {scenario}"
        yield from (f"     - {check}" for check in dict.fromkeys(item.check for item in breaks if item.check))
        if unproved := [item for item in breaks if not item.check]:
            yield f"     # No check to suggest for: {_faults(unproved)}"
    if len(shown) < len(by_scenario):
        yield f"   and {_counting(len(by_scenario) - len(shown), 'more scenario')}, which --all shows"


def _title(gap: Gap) -> str:
    if gap.area is Area.REPLIES:
        return "Replies"
    if not gap.tool:
        return f"Unexpected calls to {listing(sorted({str(item.tool) for item in gap.breaks}))}"
    return f"Calls to {gap.tool}" + (", which changes something" if gap.area is Area.SIDE_EFFECTS else "")


def _faults(breaks: Sequence[Unnoticed]) -> str:
    parts = []
    for fault, count in Counter(item.fault for item in breaks).items():
        arguments = dict.fromkeys(item.argument for item in breaks if item.fault is fault and item.argument)
        parts.append(f"{fault} ({count}: {listing(arguments)})" if arguments else f"{fault} ({count})")
    return ", ".join(parts)


def _tools(audit: Audit) -> Iterator[str]:
    if audit.tools_never_called:
        yield f"Tools that no scenario calls: {listing(audit.tools_never_called, 40)}."
    if audit.tools_never_checked:
        yield f"Tools that no check names: {listing(audit.tools_never_checked, 40)}."
    if audit.undeclared_side_effects:
        tools = listing(audit.undeclared_side_effects, 40)
        yield f"Tools that seem by their names to change something, and are not in side_effects: {tools}."


def _left_out(audit: Audit, in_full: bool) -> Iterator[str]:
    if not audit.left_out:
        return
    yield f"Left out ({len(audit.left_out)}):"
    shown = audit.left_out if in_full else audit.left_out[:MOST_LEFT_OUT]
    yield from (f"   {item.scenario}: {item.reason}" for item in shown)
    if len(shown) < len(audit.left_out):
        yield f"   and {len(audit.left_out) - len(shown)} more, which --all shows"


def _counting(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"
