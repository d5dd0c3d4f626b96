"""Gating on what an online evaluation has already found in live traffic. It costs no judge call."""

import re
import time
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from gate.archive.baseline import Baseline
from gate.archive.places import gate_key
from gate.clients.aws import CONTROL
from gate.clients.bundle import Clients
from gate.engine.measurement import Measurement
from gate.engine.plan import Plan
from gate.engine.traffic.records import RECORD_NAME, ResultRecord, judgements_of, records_in, result_groups, source_of
from gate.engine.traffic.request import refuse_what_traffic_cannot_do
from gate.engine.traffic.window import WINDOW_FORMS, window_in
from gate.judges.catalogue import ChosenEvaluators, assemble
from gate.model.errors import BadInput, CallFailed, NotFound, Unmeasurable, suggest
from gate.model.results import Findings, Judgement, ScenarioResult, Status, Trial, unmeasured
from gate.model.values import Document
from gate.suite.load import MOST_SCENARIOS

OUTPUT = "OnlineConfigId"  # of the example stack
SPREAD = 600  # seconds over which one session's results may be written
FRESH = 120  # seconds after which a result that is still lacking counts as missing
_AT_WORK = (("ACTIVE", "ENABLED"), ("UPDATING", "ENABLED"))
_ID = r"[a-zA-Z][\w-]{0,99}-[a-zA-Z0-9]{10}"
_REQUEST = re.compile(rf"(?:({_ID})[\s,]+)?(?:(?:vs\.?|against)\s+({_ID})[\s,]+)?(.*)", re.DOTALL | re.IGNORECASE)


class Online(Measurement):
    """A run that reads the results of an online evaluation."""

    def __init__(self, plan: Plan, clients: Clients) -> None:
        self._plan, self._clients, settings = plan, clients, plan.settings
        refuse_what_traffic_cannot_do(settings, "online")
        if given := [name for name in ("dataset", "prompts", "only", "shard") if getattr(settings, name)]:
            raise BadInput(
                f"online reads results that were judged without ground truth or checks, so {given[0]} would have no "
                "effect. Remove it, or use traffic."
            )
        request = _REQUEST.fullmatch(settings.online or "")
        window = request and window_in(request[3], "online")
        config = request and (request[1] or plan.outputs.get(OUTPUT))
        if not (request and window and config):
            raise BadInput(
                f"online: write a config's id and a window {WINDOW_FORMS}. To compare two, write CANARY vs STABLE 1h."
            )
        if request[2] and (settings.baseline or request[2] == config):
            raise BadInput("online: with vs, the baseline is the second config. Name two that differ, and no baseline.")
        self._window = window
        self.configs = [name for name in (config, request[2]) if name]  # the one that is gated on comes first
        self.gate = gate_key(config, "online")

    def measure(self) -> Findings:
        """What the first config found. What the second found, if there is one, becomes the baseline."""
        settings = self._plan.settings
        try:
            with ThreadPoolExecutor() as pool:
                configs = list(pool.map(self._describe, self.configs))
                panel = assemble(settings.evaluators or _evaluators(configs[0]), settings.threshold, self._clients.aws)
                for config in configs:
                    _check_panel(panel, config)
                first, *others = pool.map(lambda config: self._findings(config, panel), configs)
        except CallFailed as error:
            raise Unmeasurable(f"The online results cannot be read: {error}") from None
        stable = others[0] if others else None
        if not stable:
            return first
        self.baseline = Baseline(stable, str(stable.run.agent))
        scored = {j.evaluator for scenario in stable.scenarios for j in scenario.judgements() if j.score is not None}
        due = {j.evaluator for s in first.scenarios for j in s.judgements() if j.status is not Status.NOT_APPLICABLE}
        lacking = [
            unmeasured("online", f"{stable.run.agent} has no score of {e} to compare with.")
            for e in sorted(due - scored)
        ]
        return first.replace(judgements=(*first.judgements, *lacking), notes=first.notes + stable.notes)

    def _describe(self, name: str) -> Document:
        try:
            return self._clients.aws.call(CONTROL, "get_online_evaluation_config", onlineEvaluationConfigId=name)
        except NotFound:
            raise BadInput(f"online: there is no online evaluation {name} in this region. Check its id.") from None

    def _records(self, config: Document) -> Iterator[ResultRecord]:
        name = config["onlineEvaluationConfigId"]
        if not (groups := result_groups(name, config)):
            raise BadInput(f"online: {name} writes to log groups that it does not name. Give it one of its own.")
        span = {
            "startTime": int((self._window.start - SPREAD) * 1000),
            "endTime": int((self._window.end + SPREAD) * 1000),
        }
        for group in groups:
            events = self._clients.aws.pages(
                "logs", "filter_log_events", "events", logGroupName=group, filterPattern=f'"{RECORD_NAME}"', **span
            )
            try:
                yield from (record for record in records_in(events) if record.config in (name, None))
            except NotFound:
                continue  # a group is made with its first event

    def _findings(self, config: Document, panel: ChosenEvaluators) -> Findings:
        sessions: dict[str, list[ResultRecord]] = defaultdict(list)
        for record in self._records(config):
            sessions[record.session].append(record)
            if len(sessions) > MOST_SCENARIOS:
                raise BadInput(f"online: there are more than {MOST_SCENARIOS:,} sessions. Take a shorter window.")
        scenarios, unfinished = [], 0
        for session, records in sorted(sessions.items()):
            if not any(self._window.start <= record.written <= self._window.end for record in records):
                continue
            judgements = tuple(j for e in panel.managed for j in judgements_of(e, records, accounted_for=True))
            if _is_being_judged(records, judgements):
                unfinished += 1
                continue
            trial = Trial(session_ids=(session,), judgements=judgements)
            scenarios.append(ScenarioResult(id=session, fingerprint="", trials=(trial,)))
        return self._described(config, panel, tuple(scenarios), unfinished)

    def _described(
        self, config: Document, panel: ChosenEvaluators, scenarios: tuple[ScenarioResult, ...], unfinished: int
    ) -> Findings:
        name = config["onlineEvaluationConfigId"]
        service = next(iter(source_of(config).get("serviceNames", ())), name)
        share = config.get("rule", {}).get("samplingConfig", {}).get("samplingPercentage", 100)
        note = f"{name} samples {share:g}% of {service}, and judged {len(scenarios)} sessions from {self._window}."
        problems = [] if scenarios else [f"{note} A session is judged only once it has been idle; widen the window."]
        state = config.get("status"), config.get("executionStatus")
        if state not in _AT_WORK and self._window.end > time.time() - SPREAD:
            problems.append(f"{name} is {' and '.join(map(str, state))}, so its results may stop short of now.")
        run = self._plan.describe_run(
            source="online",
            agent=service,
        )
        named = bool(self._plan.settings.evaluators)
        return Findings(
            run=run,
            criteria=tuple(criterion.replace(named=named) for criterion in panel.criteria),
            scenarios=scenarios,
            judgements=tuple(unmeasured("online", problem) for problem in problems),
            notes=(note + (f" {unfinished} more are still being judged." if unfinished else ""),),
        )


def _is_being_judged(records: list[ResultRecord], judgements: tuple[Judgement, ...]) -> bool:
    """Whether some of a session's results are yet to come, and none so far is bad."""
    statuses = {judgement.status for judgement in judgements}
    is_fresh = max(record.written for record in records) > time.time() - FRESH
    is_bad = Status.FAIL in statuses or any(record.failed for record in records)
    return is_fresh and Status.ERROR in statuses and not is_bad


def _evaluators(config: Document) -> list[str]:
    return [evaluator["evaluatorId"] for evaluator in config.get("evaluators", ())] or ["none"]


def _check_panel(panel: ChosenEvaluators, config: Document) -> None:
    name, offered = config["onlineEvaluationConfigId"], set(_evaluators(config))
    if lacking := [criterion.id for criterion in panel.criteria if criterion.id not in offered]:
        raise BadInput(f"evaluators: {name} does not run {lacking[0]}. {suggest(lacking[0], offered)}")
    if panel.trajectories or not panel.managed:
        raise BadInput(f"online: name evaluators of {name} that need no ground truth.")
