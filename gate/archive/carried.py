"""What a rescore carries over from the archived run, since no trace shows it: direct calls, rejections and crashes."""

from collections.abc import Container
from itertools import cycle

from gate.archive.contents import artifacts_of
from gate.model.redaction import REDACTED
from gate.model.results import Findings, Judgement, Kind, ScenarioResult, Status, Trial, Verdict, unmeasured
from gate.suite.cases import Case

_NOT_IN_THE_ARCHIVE = "What failed this check is not in the archived trace. Run the scenario again."
LOST_TRACES = "traces"
_DOUBTS_ABOUT_TRACES = ("version", "shards", LOST_TRACES)


def doubts_about_traces(findings: Findings) -> list[Judgement]:
    """A run's doubts that hold for any later scoring of its traces, such as a deployment in the middle of it."""
    return [judgement for judgement in findings.judgements if judgement.evaluator in _DOUBTS_ABOUT_TRACES]


def has_nothing_to_rescore(case: Case, before: ScenarioResult | None) -> bool:
    """Whether a scenario is unchanged, and none of its trials left anything to judge again."""
    if not before or before.fingerprint != case.fingerprint:
        return False
    return case.direct or all(cannot_be_judged_again(case, trial) for trial in before.trials)


def cannot_be_judged_again(case: Case, trial: Trial) -> bool:
    """Whether the trial was turned away, or fell short for want of an artifact."""
    lacks_artifacts = case.scenario.artifacts.keys() - artifacts_of(trial).keys()
    return any(turn.rejected for turn in trial.turns) or bool(lacks_artifacts and _fell_short(trial))


def carried(trial: Trial, retired: Container[str]) -> Trial:
    """An archived trial as part of the new run: at no cost, and without the judges that are no longer chosen."""
    judgements = (
        j.replace(tokens=None) for j in trial.judgements if j.evaluator not in retired or j.kind is not Kind.QUALITY
    )
    simulation = trial.simulation and trial.simulation.replace(tokens=None)
    return trial.replace(judgements=tuple(judgements), simulation=simulation)


def joined(case: Case, scored: ScenarioResult, before: ScenarioResult, retired: Container[str]) -> ScenarioResult:
    """A scenario's rescored trials, together with those of its archived trials that have no trace."""
    unchanged = before.fingerprint == case.fingerprint
    if not case.converses:
        pairs = zip(scored.trials, cycle(before.trials))
        return scored.replace(trials=tuple(with_unseen_failures(case, *pair, unchanged) for pair in pairs))
    traced = {trial.session_ids: trial for trial in scored.trials if trial.session_ids}
    trials = []
    for old in before.trials:
        new, keeps_its_outcome = traced.get(old.session_ids), cannot_be_judged_again(case, old)
        if new and not keeps_its_outcome:
            trials.append(with_unseen_failures(case, new.replace(repeat=old.repeat), old, unchanged))
        elif unchanged and (keeps_its_outcome or _fell_short(old)):
            trials.append(carried(old, retired))
        else:
            return scored  # which says that a session is lacking
    return scored.replace(trials=tuple(trials))


def _fell_short(trial: Trial) -> bool:
    """Whether the trial did not pass on something that holds whichever judges are chosen."""
    return any(j.status.verdict is not Verdict.PASS for j in trial.judgements if j.kind is not Kind.QUALITY)


def with_unseen_failures(case: Case, new: Trial, old: Trial, unchanged: bool) -> Trial:
    """The new trial with each old failure of a prohibition whose evidence the archive lacks.

    A saved trace has a stand-in for forbidden text, which fails its check again. An abandoned try has no saved trace,
    and an artifact has no stand-ins.
    """
    prohibitions = {check.verb for check in case.every_check if check.forbids or check.forbids_calls}

    def by_place(trial: Trial, status: Status) -> dict[object, Judgement]:
        found = (j for j in trial.judgements if j.label in prohibitions and j.status is status)
        return {(j.evaluator, j.target): j for j in found}

    passed, failed = by_place(new, Status.PASS), by_place(new, Status.FAIL)
    same_checks = {judgement.check for judgement in new.judgements if judgement.check}
    unseen = []
    for place, judgement in by_place(old, Status.FAIL).items():
        if place not in passed or place in failed:
            continue
        if unchanged or judgement.check in same_checks:
            unseen.append(judgement)
        elif REDACTED in new.model_dump_json():
            unseen.append(unmeasured(judgement.evaluator, _NOT_IN_THE_ARCHIVE, judgement.kind))
    return new.replace(judgements=(*new.judgements, *unseen))
