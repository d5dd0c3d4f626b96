"""A rubric's code checks as an AgentCore code-based evaluator. It reads nothing but the event and its own package."""

from functools import cache, cached_property
from pathlib import Path
from typing import Literal

import orjson

from gate.checks.run import run_check
from gate.checks.subject import TrialSubject, artifact_in_reply, artifact_judgement
from gate.checks.syntax import Check, parse_check
from gate.checks.trajectory import IN_ORDER, judge_trajectory
from gate.model.results import Judgement, Status
from gate.model.turns import Turn
from gate.model.values import Document, Json, Value, section, shortened
from gate.replies.traced import with_trace
from gate.traces.documents import session_of
from gate.traces.session import read_session

BUNDLE = "evaluator.json"
LARGEST_EVENT = 5_500_000  # bytes; AgentCore may cut an event down to 6 MB without saying so
LONGEST_EXPLANATION = 2048


class Bundle(Value):
    """All that a version of the evaluator knows, fixed when it is packaged."""

    format: Literal[1] = 1
    checks: tuple[Document, ...]  # each one's fields, already validated
    folder: Path = Path()  # where the paths of Python checks start
    project: Path = Path()
    sources: Document = {}
    artifacts: tuple[str, ...] = ()  # names for the JSON in the reply

    @cached_property
    def restored_checks(self) -> list[Check]:
        return [parse_check(fields, {"folder": self.folder, "project": self.project}) for fields in self.checks]


class _Unmeasured(Exception):
    """The event cannot be scored. The arguments are an error code and a message."""


class _Crashed(Exception):
    """The agent gave no answer, which fails whatever the checks are."""


@cache
def _packaged() -> Bundle:
    root = Path(__file__).parents[2]
    bundle = Bundle.model_validate_json((root / BUNDLE).read_bytes())
    return bundle.replace(folder=root / bundle.folder, project=root / bundle.project)


def handler(event: Json, context: object = None) -> Document:
    return evaluate(event, _packaged())


def evaluate(event: Json, bundle: Bundle) -> Document:
    """The evaluator's answer to one event. What could not be measured is an error, never a value."""
    try:
        turns, expected = _read(event)
    except _Unmeasured as error:
        return _error(*error.args)
    except _Crashed:
        return {"label": "FAIL", "value": 0.0, "explanation": "answered: The agent's span ended in an error."}
    except (AttributeError, LookupError, TypeError) as error:
        return _error("BadEvent", f"This is not an event from AgentCore Evaluations ({type(error).__name__}).")
    artifact, problem = artifact_in_reply(TrialSubject(turns))
    subject = TrialSubject(turns, {} if problem else dict.fromkeys(bundle.artifacts, artifact), bundle.sources)
    checks = bundle.restored_checks
    judgements = [
        *(artifact_judgement(name, problem) for name in bundle.artifacts),
        *(run_check(check, subject) for check in checks),
        *(judge_trajectory(IN_ORDER, tools, subject, checks) for tools in expected),
    ]
    # A reason may quote the reply, and so a value that is forbidden.
    discreet = any(check.forbids for check in checks)
    if failed := [judgement for judgement in judgements if judgement.status is Status.FAIL]:
        return {"label": "FAIL", "value": 0.0, "explanation": _explanation(failed, discreet)}
    if missing := [judgement for judgement in judgements if judgement.status.missing]:
        return _error("CheckUndecided", _explanation(missing, discreet))
    return {"label": "PASS", "value": 1.0, "explanation": f"{len(judgements)} of {len(judgements)} checks hold."}


def _read(event: Json) -> tuple[tuple[Turn, ...], list[list[str]]]:
    """The turns to check, and the trajectories that are expected of them."""
    level, spans = event["evaluationLevel"], event["evaluationInput"]["sessionSpans"]
    if not str(event.get("schemaVersion", "1.0")).startswith("1.") or level not in ("SESSION", "TRACE"):
        raise _Unmeasured("BadEvent", "This evaluator takes events of schema 1, at the level SESSION or TRACE.")
    if len(orjson.dumps(spans)) > LARGEST_EVENT:
        raise _Unmeasured("SessionTooLarge", "The event is so near to 6 MB that spans may have been cut from it.")
    ids = set(filter(None, map(session_of, spans)))
    if len(ids) > 1:
        raise _Unmeasured("BadEvent", "The spans are those of several sessions.")
    session = read_session(min(ids, default=""), spans)
    targets = None if level == "SESSION" else event["evaluationTarget"]["traceIds"]
    if any(turn.error for turn in session.turns if targets is None or turn.trace_id in targets):
        raise _Crashed
    if session.gaps:
        raise _Unmeasured("SessionIncomplete", f"The trace is incomplete: {'; '.join(session.gaps[:3])}.")
    turns = session.turns if targets is None else _targeted(session.turns, targets)
    references = (section(given, "expectedTrajectory") for given in event.get("evaluationReferenceInputs") or ())
    trajectories = [given["toolNames"] for given in references if "toolNames" in given and level == "SESSION"]
    return tuple(map(with_trace, turns)), trajectories


def _targeted(every: tuple[Turn, ...], targets: list[str]) -> tuple[Turn, ...]:
    turns = tuple(turn for turn in every if turn.trace_id in targets)
    if len(targets) != 1 or not turns:
        raise _Unmeasured("BadEvent", "The target should be one trace, and one that is a turn of this session.")
    return turns


def _explanation(judgements: list[Judgement], discreet: bool) -> str:
    lines = (f"{j.evaluator}: {j.cause or j.status if discreet else j.reason}" for j in judgements)
    return shortened("\n".join(lines), LONGEST_EXPLANATION)


def _error(code: str, message: str) -> Document:
    return {"errorCode": code, "errorMessage": message}
