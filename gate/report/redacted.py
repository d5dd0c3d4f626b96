"""Findings without the run's secrets or any value that a check forbids. Every report is made from these."""

from collections.abc import Callable
from typing import Any

from gate.model.redaction import REDACTED, hiding, hiding_matches
from gate.model.results import Findings, Judgement, Report, ScenarioResult, Trial
from gate.model.turns import Turn
from gate.model.values import map_text, shortened

LONGEST_REASON = 4000
Hide = Callable[[str], str]


def redacted(findings: Findings, redactor: Any, secrets: Any = None) -> Findings:
    """A value is hidden in every scenario, even one that may see it. A pattern is hidden in its own scenarios."""
    cases, secrets = (redactor.cases, redactor.secrets) if secrets is None else (redactor, secrets)
    by_id = {case.id: case for case in cases}
    hide_values = hiding(value for case in by_id.values() for value in case.forbidden)
    patterns: dict[str | None, set[str]] = {}
    for case in by_id.values():
        patterns.setdefault(case.scenario.id, set()).update(case.forbidden_patterns)

    def scenario(result: ScenarioResult) -> ScenarioResult:
        hide_matches = hiding_matches(patterns[by_id[result.id].scenario.id] if result.id in by_id else ())

        def hide(text: str) -> str:
            text = secrets.scrub(text)
            if (hidden := hide_values(text)) == text:
                return hide_matches(text)
            # Where a value and a match overlap, covering either first would leave part of the other.
            return both if (both := hide_matches(hidden)) == hide_values(hide_matches(text)) else REDACTED

        return result.replace(trials=tuple(_trial(trial, hide, secrets.scrub) for trial in result.trials))

    def of_the_run(text: str) -> str:
        return hide_values(secrets.scrub(text))

    return findings.replace(
        scenarios=tuple(map(scenario, findings.scenarios)),
        judgements=tuple(_judgement(judgement, of_the_run, of_the_run) for judgement in findings.judgements),
        notes=tuple(map(secrets.scrub, findings.notes)),
    )


def without_text(report: Report) -> Report:
    """Ids and scores alone, for what anyone can read in a public repository."""

    def trial(whole: Trial) -> Trial:
        judgements = tuple(j.replace(reason=j.cause or "", evidence=()) for j in whole.judgements)
        return whole.replace(turns=(), judgements=judgements, subject=None)

    return report.replace(scenarios=tuple(s.replace(trials=tuple(map(trial, s.trials))) for s in report.scenarios))


def _trial(trial: Trial, hide: Hide, scrub: Hide) -> Trial:
    return trial.replace(
        turns=tuple(_turn(turn, hide) for turn in trial.turns),
        judgements=tuple(_judgement(judgement, hide, scrub) for judgement in trial.judgements),
        notes=tuple(map(scrub, trial.notes)),
        subject=map_text(trial.subject, hide),
    )


def _turn(turn: Turn, hide: Hide) -> Turn:
    calls = tuple(
        call.replace(arguments=map_text(call.arguments, hide), result=hide(call.result)) for call in turn.tool_calls
    )
    return turn.replace(
        prompt=hide(turn.prompt),
        reply=turn.reply and hide(turn.reply),
        body=turn.body and hide(turn.body),
        tool_calls=calls,
    )


def _judgement(judgement: Judgement, hide: Hide, scrub: Hide) -> Judgement:
    evidence = []
    for quoted in judgement.evidence:
        parts = [hide(part) for part in (quoted.before, quoted.quote, quoted.after)]
        whole = hide(quoted.before + quoted.quote + quoted.after)
        if whole != "".join(parts):  # a value lies across the quote's edge
            parts = ["", whole, ""]
        evidence.append(quoted.replace(before=parts[0], quote=parts[1], after=parts[2]))
    return judgement.replace(
        reason=shortened(hide(judgement.reason), LONGEST_REASON),  # only now, or half of a secret could stay
        claim=judgement.claim and hide(judgement.claim),
        label=judgement.label and scrub(judgement.label),
        cause=judgement.cause and shortened(scrub(judgement.cause), LONGEST_REASON),
        evidence=tuple(evidence),
    )
