"""A suite's `pass_rate`: the share of trials whose checks all hold, gated on like an evaluator's score."""

from collections.abc import Collection, Sequence

from gate.checks.base import Check
from gate.checks.trajectory import MATCHERS
from gate.model.results import CHECKS, PASS_RATE, Criterion, Judgement, Kind, Status, Trial
from gate.model.values import fingerprint
from gate.suite.cases import Case
from gate.suite.model import Suite
from gate.suite.observation import ANSWERED


def pass_rate_criteria(suite: Suite) -> tuple[Criterion, ...]:
    """The criterion of the suite's pass rate, if it has one."""
    if suite.pass_rate is None:
        return ()
    # If it applies to nothing, every check is a hard gate, which is stricter than what was asked for.
    return (Criterion(id=CHECKS, threshold=suite.pass_rate, kind=Kind.CODE, named=False),)


def from_check(judgement: Judgement, check: Check) -> Judgement:
    """The judgement with a fingerprint of its check, by which `with_pass_rate` and later comparisons know it."""
    return judgement.replace(check=_fingerprint_of(check))


def with_pass_rate(trial: Trial, case: Case, suite: Suite) -> Trial:
    """The trial with its judgement by `checks`, if the suite has a pass rate. Any earlier one is replaced.

    A scenario with nothing but hard gates is left out, since it could only raise the rate.
    """
    judgements = [j.replace(in_pass_rate=False) if j.in_pass_rate else j for j in trial.judgements]
    judgements = [j for j in judgements if not j.is_pass_rate]
    if suite.pass_rate is None:
        return trial.replace(judgements=tuple(judgements))
    may_vary = {_fingerprint_of(check) for check in case.every_check if not check.always_gates}
    for position, judgement in enumerate(judgements):
        if judgement.evaluator in MATCHERS and not judgement.label:
            trajectory = fingerprint(judgement.evaluator, case.scenario.expected_trajectory)
            judgements[position] = judgement.replace(check=trajectory)
            may_vary.add(trajectory)
    may_vary |= {j.check for j in judgements if j.kind is Kind.QUALITY and j.check}  # an admitted local judge's
    if not may_vary:
        return trial.replace(judgements=tuple(judgements))
    # To be turned away is a matter of access, and no variation of the model.
    stays_hard = case.scenario.critical or any(turn.rejected for turn in trial.turns)
    if not stays_hard:
        judgements = [j.replace(in_pass_rate=j.check in may_vary or _is_about_answering(j)) for j in judgements]
    counted = [j for j in judgements if j.check or _is_about_answering(j)]
    return trial.replace(judgements=(*judgements, _all_hold(counted)))


def on_checks(trial: Trial, checks: Collection[str]) -> Trial:
    """The trial as `checks` would have judged it, had it had only the checks with these fingerprints."""
    counted = [j for j in trial.judgements if j.check in checks or _is_about_answering(j)]
    return trial.replace(judgements=tuple(_all_hold(counted) if j.is_pass_rate else j for j in trial.judgements))


def _fingerprint_of(check: Check) -> str:
    return fingerprint(check.replace(name=None), check.source)  # what reports call it changes nothing


def _is_about_answering(judgement: Judgement) -> bool:
    return judgement.evaluator == ANSWERED and not judgement.check and judgement.kind is Kind.BEHAVIOUR


def _all_hold(counted: Sequence[Judgement]) -> Judgement:
    held = Judgement(evaluator=CHECKS, label=PASS_RATE, kind=Kind.CODE, status=Status.PASS, score=1)
    if any(judgement.status is Status.FAIL for judgement in counted):
        return held.replace(status=Status.FAIL, score=0.0)
    if missing := [judgement for judgement in counted if judgement.status.missing]:
        stopped = all(judgement.stopped for judgement in missing)
        return held.replace(status=Status.UNDETERMINED, score=None, cause=missing[0].cause, stopped=stopped)
    return held if counted else held.replace(status=Status.UNDETERMINED, score=None)
