"""One scenario as plain text: its conversation, its tool calls and what was found, turn by turn."""

from collections.abc import Iterator, Sequence

from gate.model.calls import ToolCall
from gate.model.results import Judgement, ScenarioResult, Status, Trial
from gate.model.turns import Turn
from gate.model.values import as_text, shortened
from gate.report import wording
from gate.report.text import one_line, printable
from gate.verdict.scores import shown

LONGEST_RESULT = 600  # characters of a tool's result, unless all is asked for
_LABEL_WIDTH = 11


def scenario_lines(scenario: ScenarioResult, *, in_full: bool = False) -> Iterator[str]:
    """Every repeat of a scenario. Unless `in_full`, long tool results are cut."""
    yield f"{one_line(scenario.id)}: {wording.scenario_state(scenario)}"
    for trial in scenario.trials:
        if len(scenario.trials) > 1:
            yield from ("", f"Repeat {trial.repeat} of {len(scenario.trials)}")
        yield from trial_lines(trial, in_full=in_full)


def trial_lines(trial: Trial, *, in_full: bool = False) -> Iterator[str]:
    """A conversation, with each judgement under the turn that it is about."""
    if trial.skipped:
        yield from ("", wording.SKIPPED)
        return
    for number, turn in enumerate(trial.turns, 1):
        yield from ("", f"Turn {number}" + (f" ({turn.seconds:g} s)" if turn.seconds is not None else ""))
        yield from _labelled("simulated" if wording.is_simulated(trial, number) else "user", turn.prompt)
        yield from _turn_lines(turn, in_full)
        yield from _judgement_lines([j for j in trial.judgements if j.turn == number])
    if ending := wording.simulation_ending(trial):
        yield from ("", ending)
    if overall := [j for j in trial.judgements if not j.turn or j.turn > len(trial.turns)]:
        yield from ("", "Whole scenario", *_judgement_lines(overall))
    for note in wording.trial_notes(trial):
        yield from _labelled("note", note)


def _turn_lines(turn: Turn, in_full: bool) -> Iterator[str]:
    """What the agent did with a prompt."""
    for call in turn.tool_calls:
        yield from _call_lines(call, in_full)
    for handoff in turn.handoffs:
        yield from _labelled("hand-off", handoff)
    if turn.said and turn.said != turn.reply:
        yield from _labelled("said", turn.said)
    if turn.rejected:
        yield from _labelled("rejected", f"HTTP {turn.rejected}")
    elif turn.reply is not None:
        yield from _labelled("agent", turn.reply)
    if turn.paused:
        yield from _labelled("paused", "The agent waits for approval.")
    if turn.error:
        yield from _labelled("crashed", turn.error)
    if turn.unread:
        yield from _labelled("not read", turn.unread)
    if turn.body and (in_full or turn.unread):
        yield from _labelled("body", turn.body)
    for text in turn.sent if in_full else ():
        yield from _labelled("also sent", text)


def _call_lines(call: ToolCall, in_full: bool) -> Iterator[str]:
    stub = wording.stub_label(call)
    yield from _labelled("tool", f"{call.name} {as_text(call.arguments)}" + (f" ({stub})" if stub else ""))
    label = "result" if call.outcome == "succeeded" else call.outcome
    yield from _labelled(label, call.result if in_full else shortened(call.result, LONGEST_RESULT))


def _judgement_lines(judgements: Sequence[Judgement]) -> Iterator[str]:
    for judgement in judgements:
        title = wording.title(judgement)
        if judgement.score is not None:
            title += f" {shown(judgement.score, 0)}"
        if judgement.advisory:
            title += " (advisory)"
        elif judgement.in_pass_rate:
            title += " (counts in the pass rate)"
        parts = [title, judgement.claim and f"Claim: {judgement.claim}", judgement.reason or judgement.cause]
        parts += [f"Quote from {quoted.pointer}: {quoted.quote}" for quoted in judgement.evidence]
        state = "n/a" if judgement.status is Status.NOT_APPLICABLE else wording.state_of(judgement.status)
        yield from _labelled(state, "\n".join(filter(None, parts)))


def _labelled(label: str, text: str) -> Iterator[str]:
    """Lines that are all indented, so that none of an agent's can pass for one of the gate's."""
    for number, line in enumerate(printable(text).splitlines() or [""]):
        yield f"  {'' if number else label:<{_LABEL_WIDTH}}{'| ' if number else ''}{line}".rstrip()
