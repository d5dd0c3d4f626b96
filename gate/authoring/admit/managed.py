"""Putting a managed evaluator to the same test, on stored sessions."""

from contextlib import closing
from pathlib import Path
from typing import ClassVar

from pydantic import Field

from gate.clients.bundle import Clients
from gate.conversation.stored import lined_up
from gate.judges.admission.calibration import collected
from gate.judges.admission.decision import Labelled, Observed
from gate.judges.admission.samples import read_lines
from gate.judges.cache import AnswerCache
from gate.judges.catalogue import assemble
from gate.judges.evaluator import Evaluator
from gate.judges.managed import OnDemand
from gate.model.budget import Budget
from gate.model.errors import BadInput, suggest
from gate.model.results import Judgement, Status, Trial
from gate.model.values import Document, validating
from gate.parsing.keys import Name
from gate.sources.files import StoredTraces
from gate.suite.cases import Case
from gate.suite.model import Scenario
from gate.suite.observation import Observation
from gate.verdict.scores import rounded, trial_score

SESSIONS_AT_ONCE = 32


class SessionSample(Labelled):
    """A labelled session. Its `assertion` is an evaluator, written as in the evaluators input."""

    binding: ClassVar = ["assertion", "sample", "expected", "traces", "scenario", "session_id"]

    traces: Name = Field(description="A file of stored traces, from the samples' folder.")
    session_id: Name | None = Field(None, description="If the file holds several sessions.")
    scenario: Document = Field({}, description="Ground truth, as in a suite: expected, turns or assertions.")


def calibrate_evaluators(
    path: Path, repeats: int, threshold: float, clients: Clients, budget: Budget
) -> list[Observed]:
    samples = read_lines(path, SessionSample)
    if not samples:
        raise BadInput(f"{path} holds no sample.")
    sessions = _sessions(samples, path)
    evaluators = {name: _evaluator(name, threshold, clients) for name in dict.fromkeys(s.assertion for s in samples)}
    on_demand, pool = OnDemand(clients, budget, AnswerCache()), clients.pool(SESSIONS_AT_ONCE, "admit")
    on_demand.prepare()
    asked = [
        (sample, [pool.submit(_judge, on_demand, evaluators[sample.assertion], *session) for _ in range(repeats)])
        for sample, session in zip(samples, sessions, strict=True)
    ]
    return collected(asked, clients, budget)


def _evaluator(name: str, threshold: float, clients: Clients) -> Evaluator:
    managed = assemble([name], threshold, clients.aws).managed
    if len(managed) != 1:
        raise BadInput(f"{name} is decided by code, so there is no judge to admit.")
    return managed[0]


def _sessions(samples: list[SessionSample], path: Path) -> list[tuple[Case, Observation]]:
    """The samples' sessions. Each file is read once, however many samples it holds."""
    found: dict[tuple[str, str, str], tuple[Case, Observation]] = {}
    for file in dict.fromkeys(sample.traces for sample in samples):
        with closing(StoredTraces([str(path.parent / file)])) as traces:
            found |= {s.key: _session(s, traces, f"{path}, sample {s.sample}") for s in samples if s.traces == file}
    seen: dict[tuple[str, str, str], str] = {}
    for (evaluator, sample, _), (case, observation) in found.items():
        same = evaluator, observation.sessions[0].id, case.fingerprint
        if same in seen:
            raise BadInput(
                f"{path}: {seen[same]} and {sample} are the same session, which would count twice. Keep one."
            )
        seen[same] = sample
    return [found[sample.key] for sample in samples]


def _session(sample: SessionSample, traces: StoredTraces, where: str) -> tuple[Case, Observation]:
    ids = traces.ids
    session_id = sample.session_id or (ids[0] if len(ids) == 1 else "")
    if session_id not in ids:
        raise BadInput(f"{where}: session_id should name a session in {sample.traces}. {suggest(session_id, ids)}")
    session = traces.read(session_id)
    seen = Observation(session.turns, (session,))
    with validating(where):
        scenario = Scenario.model_validate(sample.scenario | {"session_id": session_id})
    steps = lined_up(scenario.turns, session.turns)
    if seen.gap or steps is None:
        raise BadInput(f"{where}: {seen.gap or 'Its turns are not those of the stored session.'}")
    return Case(sample.sample, scenario, scenario.checks, stored_steps=steps), seen


def _judge(on_demand: OnDemand, evaluator: Evaluator, case: Case, seen: Observation) -> Judgement:
    """The session's judgements as one, by the rule that the gate applies to a scenario."""
    judgements = on_demand.judge(case, seen, [evaluator])
    score = trial_score(Trial(judgements=tuple(judgements)), evaluator.id)
    worst = min(judgements, key=lambda j: (j.status is not Status.FAIL, not j.status.missing))
    if not score or not evaluator.averaged:
        return worst
    outcome = rounded(score).against(evaluator.threshold)
    return worst.replace(status=Status.ERROR if outcome == "inconclusive" else Status(outcome))
