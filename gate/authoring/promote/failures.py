"""From confirmed failures to golden scenarios and admission samples."""

import re
import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from gate.archive.contents import with_rubrics
from gate.authoring.promote.personal import Anonymiser
from gate.clients.bundle import Clients
from gate.config.runtime import Runtime
from gate.config.settings import Settings
from gate.conversation.stored import lined_up
from gate.engine.traffic.request import SESSION_ID
from gate.engine.traffic.window import span_groups, window_in
from gate.judges.admission.samples import Sample
from gate.model.errors import BadInput, Unmeasurable, suggest
from gate.model.results import Kind, Report, ScenarioResult, Status, Trial
from gate.model.text import folded
from gate.model.turns import Turn
from gate.model.values import Document, as_text, fingerprint
from gate.parsing.decisions import Decision, Reviewed
from gate.sources.files import StoredTraces
from gate.suite.cases import Case, Dataset
from gate.suite.load import load_suite
from gate.suite.model import AS_STORED
from gate.traces.documents import is_telemetry, session_of
from gate.traces.session import read_session

TAG = "promoted"
# These name what must never be said, so changing them would leave a check that cannot fail.
_KEPT_AS_TYPED = ("not_contains", "not_matches", "json_schema", "python")


@dataclass(frozen=True)
class Failure:
    """A conversation that went wrong."""

    turns: tuple[Turn, ...]
    origin: Document
    case: Case | None = None  # as its suite has it, if that is at hand and unchanged


def failed_in(report: Report, ids: Sequence[str]) -> list[Reviewed]:
    """Naming a scenario confirms each of its failed judgements."""
    scenarios, confirmed = {scenario.id: scenario for scenario in report.scenarios}, []
    for name in ids:
        if not (scenario := scenarios.get(name)):
            failing = [scenario.id for scenario in report.scenarios if scenario.failed]
            raise BadInput(f"The report has no scenario {name}. {suggest(name, failing)}")
        failures = [
            Reviewed(
                scenario,
                trial,
                j,
                Decision(scenario=name, repeat=trial.repeat, judgement=n, evaluator=j.evaluator, decision="confirm"),
            )
            for trial in scenario.trials
            for n, j in enumerate(trial.judgements)
            if j.status is Status.FAIL
        ]
        if not failures:
            raise BadInput(f"Nothing failed in {name}. If a judge missed a fault, reject its pass in report.html.")
        confirmed += failures
    return confirmed


def _origin(report: Report, scenario: ScenarioResult, trial: Trial) -> Document:
    run = report.run
    known = {"scenario": scenario.id, "session": next(iter(trial.session_ids), None), "run": run.started.isoformat()}
    known |= {"archived_as": report.archived_as, "commit": run.commit, "agent_version": run.agent_version}
    return {key: value for key, value in known.items() if value}


def _suite_of(report: Report, settings: Settings) -> Dataset | None:
    try:
        return with_rubrics(load_suite(Path(report.run.dataset), settings.ignore_keys)) if report.run.dataset else None
    except BadInput:
        return None


def failures_of(
    report: Report, reviewed: list[Reviewed], settings: Settings, clients: Clients, within: str
) -> Iterator[Failure]:
    dataset = _suite_of(report, settings)
    by_scenario: dict[str, list[Reviewed]] = {}
    cases = {(case.id, case.fingerprint): case for case in (dataset.cases if dataset else ())}
    for item in (item for item in reviewed if item.truth is Status.FAIL):
        by_scenario.setdefault(item.scenario.id, []).append(item)
    for items in by_scenario.values():
        scenario, trial = items[0].scenario, items[0].trial
        case, turns = cases.get((scenario.id, scenario.fingerprint)), trial.turns
        checked = any(item.judgement.kind is not Kind.QUALITY and item.judgement.label for item in items)
        if not case and (checked or scenario.identity or scenario.direct or len(trial.session_ids) > 1):
            raise BadInput(
                f"{scenario.id} needs its checks, identity or sessions from {report.run.dataset}, which is not here "
                "as it was in that run. Promote from a checkout of the run's commit."
            )
        if not turns and report.run.is_traffic:
            turns = fetch_session(trial.session_ids[0], settings, clients, within).turns
        if not turns and not case:
            raise BadInput(f"The report holds no conversation of {scenario.id}, so there is nothing to ask again.")
        origin = _origin(report, scenario, trial) | {"failed": sorted({item.judgement.evaluator for item in items})}
        notes = " ".join(dict.fromkeys(item.decision.note for item in items if item.decision.note))
        yield Failure(turns, origin | ({"note": notes} if notes else {}), case)


def fetch_session(name: str, settings: Settings, clients: Clients, within: str) -> Failure:
    if settings.traces:
        with closing(StoredTraces(settings.traces)) as stored:
            if name not in stored.ids:
                raise BadInput(f"The session {name} is not stored. {suggest(name, stored.ids[:1000])}")
            session, origin = stored.read(name), {"session": name}
    else:
        if not SESSION_ID.fullmatch(name) or not (window := window_in(within, "within")):
            raise BadInput("Give a session's id, of letters, digits and hyphens, and --within like 7d.")
        if not settings.runtime_arn:
            raise BadInput(f"To read the session {name}, give --runtime-arn, or --traces if you have exported it.")
        runtime, condition = Runtime.at(settings.runtime_arn, settings.qualifier), f'@message like "{name}"'
        groups = span_groups(clients.aws, runtime)
        events = [event for group in groups for event in group.ingested_after(condition, 0, window.start)[0]]
        if not (documents := [event for event in events if is_telemetry(event) and session_of(event) == name]):
            raise BadInput(f"{runtime.name} has no session {name} since {str(window)[:16]}. Raise --within.")
        session, origin = read_session(name, documents), {"session": name, "agent": runtime.name}
    if session.gaps:
        raise Unmeasurable(f"The session {name} is not whole: {'; '.join(session.gaps[:3])}. Try again in a while.")
    return Failure(session.turns, origin | {"promoted": time.strftime("%Y-%m-%d", time.gmtime())})


def draft(failure: Failure, expected: str | None, assertions: Sequence[str]) -> Document:
    """Never with the reply that failed, which must not become what is expected."""
    case = failure.case
    fields = case.scenario.model_dump(mode="json", by_alias=True, exclude_defaults=True) if case else {}
    if case:
        fields |= {"as": {case.identity: []}} if case.identity else {}
        fields["checks"] = [check.model_dump(mode="json", exclude_defaults=True) for check in case.checks]
        fields.pop("turns" if case.direct else "call", None)
        fields["rubrics"] = list(case.rubrics)
    steps = fields.get("turns", [])
    if failure.turns and not (case and case.direct) and (not steps or (case and case.scenario.session_id)):
        placed = lined_up(case.steps, failure.turns) if case else None
        typed = [step.model_dump(mode="json", exclude_defaults=True) for step in placed or ()] or [{}] * len(
            failure.turns
        )
        steps = [step | {"prompt": turn.prompt} for step, turn in zip(typed, failure.turns, strict=True)]
    if any(not str(step["prompt"]).strip() or step["prompt"] == AS_STORED for step in steps):
        raise BadInput(f"A turn of {failure.origin.get('session')} has no prompt in its trace, so it cannot be asked.")
    if expected and steps:
        steps[-1] = steps[-1] | {"expected": expected}
    alone = len(steps) == 1 and steps[0].keys() <= {"prompt", "expected"}
    conversation = steps[0] if alone else {"turns": steps}
    rest = {key: value for key, value in fields.items() if key not in ("id", "turns", "session_id", "metadata")}
    rest |= {"assertions": [*fields.get("assertions", ()), *assertions], "critical": True}
    rest |= {"tags": list(dict.fromkeys([*fields.get("tags", ()), TAG])), "metadata": {"origin": failure.origin}}
    return {key: value for key, value in (conversation | rest).items() if value or key == "expected_trajectory"}


def golden(scenario: Document, anonymiser: Anonymiser) -> Document:
    """Its id follows from what it asks, so that promoting a failure twice adds it once."""

    said = folded(as_text([step.get("prompt") for step in scenario.get("turns", [scenario])]))

    def cleaned(value: object, key: str = "") -> object:
        if key == "not_contains" and folded(str(value)) in said:  # not to be repeated, so it follows the prompt
            return anonymiser.value(value)
        if key in (*_KEPT_AS_TYPED, "session", "run", "archived_as", "commit", "scenario", "rubrics", "artifacts"):
            return value
        if isinstance(value, dict) and key not in ("prompt", "arguments"):
            return {name: cleaned(member, name) for name, member in value.items()}
        return [cleaned(member) for member in value] if isinstance(value, list) else anonymiser.value(value)

    fields = {key: cleaned(value, key) for key, value in scenario.items()}
    asked = [fields.get(key) for key in ("prompt", "call", "artifacts", "as")]
    steps = fields.get("turns")
    asked += [step["prompt"] for step in steps] if isinstance(steps, list) else []
    return {"id": f"{TAG}-{fingerprint(asked)[:8]}"} | fields


def samples_of(reviewed: list[Reviewed]) -> list[Reviewed]:
    """Only a rubric's judge has a subject to be shown again."""
    return [item for item in reviewed if item.trial.subject is not None and item.judgement.model]


def sample(report: Report, item: Reviewed, labelled_by: str, anonymiser: Anonymiser) -> Sample:
    subject, judgement = anonymiser.value(item.trial.subject), item.judgement
    pointer = judgement.target and re.sub(r"[^/]+", lambda token: anonymiser.text(token[0]), judgement.target)
    note = {"note": anonymiser.text(item.decision.note)} if item.decision.note else {}
    return Sample(
        assertion=judgement.evaluator,
        sample=f"review-{fingerprint(item.trial.subject, judgement.target)}",  # as `admit` names it
        expected="pass" if item.truth is Status.PASS else "fail",
        subject=subject,
        item=pointer,
        labelled_by=labelled_by,
        origin=_origin(report, item.scenario, item.trial) | note,
    )
