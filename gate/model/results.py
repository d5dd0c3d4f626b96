"""What a run found. `Report` is the format of report.json."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from enum import StrEnum
from functools import cached_property
from pathlib import Path
from typing import Literal

from pydantic import ValidationError

from gate.model.errors import BadInput
from gate.model.large_json import read_converting
from gate.model.simulation import Simulation
from gate.model.turns import Turn, Usage
from gate.model.values import Json, Value, validating

FORMAT = 1
PRECISION = 9  # digits, so that a mean of 0.7 and 0.9 equals 0.8
CHECKS = "checks"  # the evaluator that a suite's pass rate is reported as
PASS_RATE = "pass_rate"  # the label of its judgements, which no check can have
STOPPED = "The run stopped before this scenario was finished."


class Verdict(StrEnum):
    """The outcome of a run, a scenario, an evaluator or a hard gate."""

    PASS = "pass"
    FAIL = "fail"
    INCONCLUSIVE = "inconclusive"

    @property
    def exit_status(self) -> int:
        return {Verdict.PASS: 0, Verdict.FAIL: 1, Verdict.INCONCLUSIVE: 3}[self]

    @staticmethod
    def worst(verdicts: Iterable["Verdict"]) -> "Verdict":
        """Fail outranks inconclusive, which outranks pass."""
        found = set(verdicts)
        if Verdict.FAIL in found:
            return Verdict.FAIL
        return Verdict.INCONCLUSIVE if Verdict.INCONCLUSIVE in found else Verdict.PASS


class Status(StrEnum):
    """The outcome of one judgement."""

    PASS = "pass"
    FAIL = "fail"
    UNDETERMINED = "undetermined"
    ERROR = "error"
    NOT_APPLICABLE = "not applicable"

    @cached_property
    def missing(self) -> bool:
        return self in (Status.UNDETERMINED, Status.ERROR)

    @cached_property
    def verdict(self) -> Verdict:
        """What this status makes of a hard gate."""
        if self is Status.FAIL:
            return Verdict.FAIL
        return Verdict.INCONCLUSIVE if self.missing else Verdict.PASS


class Kind(StrEnum):
    """The four classes of results, which are reported apart."""

    CODE = "code checks"
    BEHAVIOUR = "behaviour"
    QUALITY = "judged quality"
    COST = "cost and latency"


class Evidence(Value):
    """A verified quote in the source's own words, with the text on either side of it."""

    pointer: str
    quote: str
    before: str = ""
    after: str = ""


class Judgement(Value):
    """One answer about one thing. It is a hard gate unless it is advisory, averaged or counted in a pass rate."""

    evaluator: str  # an evaluator's id, a check's name or an assertion's id
    kind: Kind
    status: Status
    reason: str = ""  # may hold conversation text
    cause: str | None = None  # why there is no answer, in words that are safe to show anywhere
    stopped: bool = False  # the run ended before it could be made
    score: float | None = None  # 0 to 1, higher is better; never set unless the status is pass or fail
    value: float | None = None  # as the evaluator gave it
    label: str | None = None
    claim: str | None = None  # what a rubric's judge was asked
    turn: int | None = None  # counted from 1
    target: str | None = None  # the span, tool or pointer that was judged
    dimension: str | None = None
    advisory: bool = False
    check: str | None = None  # a fingerprint of the check that made it
    in_pass_rate: bool = False  # it gates through the suite's pass rate, and not alone
    evidence: tuple[Evidence, ...] = ()
    tokens: Usage | None = None
    model: str | None = None

    @property
    def is_pass_rate(self) -> bool:
        """Whether it is the one that says if all of a trial's checks hold."""
        return self.evaluator == CHECKS and self.label == PASS_RATE


def unmeasured(name: str, cause: str, kind: Kind = Kind.BEHAVIOUR, detail: str = "") -> Judgement:
    """The judgement of something that the gate could not measure. Only `detail` may hold conversation text."""
    return Judgement(evaluator=name, kind=kind, status=Status.ERROR, cause=cause, reason=f"{cause} {detail}".strip())


class Trial(Value):
    """One run of one scenario."""

    repeat: int = 1
    session_ids: tuple[str, ...] = ()
    skipped: bool = False  # never played, since the verdict was already known
    traced: bool = False  # the complete traces of its sessions were read
    abandoned_tries: int = 0  # that broke down before the one whose turns these are
    turns: tuple[Turn, ...] = ()
    judgements: tuple[Judgement, ...] = ()
    notes: tuple[str, ...] = ()
    subject: Json = None  # what a rubric's judge was shown
    simulation: Simulation | None = None  # only with a simulated user


class ScenarioResult(Value):
    """The trials of one scenario, as one identity."""

    id: str
    fingerprint: str  # of all that it asks and expects
    judged_on: str = ""  # a fingerprint of its prompts and ground truth, which is all that a judge's score rests on
    simulator: str = ""  # a fingerprint of the model that played the user, if one did
    identity: str | None = None
    direct: bool = False  # put straight to the MCP server
    critical: bool = False
    tags: tuple[str, ...] = ()
    file: str | None = None  # set if the suite has several files
    line: int | None = None
    trials: tuple[Trial, ...] = ()
    status: Verdict | None = None  # this and the scores are filled in with the verdict
    scores: dict[str, float | None] = {}
    passed: int = 0  # trials that would have passed alone
    failed: int = 0
    prompts: str = ""  # in a baseline, which has no turns: a fingerprint of the prompts that were sent
    tool_calls: int = 0  # in a baseline: how many the agent made

    @property
    def skipped(self) -> bool:
        return bool(self.trials) and all(trial.skipped for trial in self.trials)

    @property
    def flaky(self) -> bool:
        return bool(self.passed and self.failed)

    def judgements(self) -> Iterator[Judgement]:
        return (judgement for trial in self.trials for judgement in trial.judgements)


class Criterion(Value):
    """What passes for one evaluator."""

    id: str
    threshold: float
    kind: Kind = Kind.QUALITY
    averaged: bool = True  # if not, every judgement must pass
    named: bool = True  # by the user; a default evaluator may apply to nothing
    fingerprint: str = ""  # of the judge and its scale, without the threshold


class Spread(Value):
    """How far a score can be trusted."""

    interval: tuple[float, float] | None = None  # 95%
    pass_k: float | None = None  # the chance that all repeats of a scenario pass
    flaky: tuple[str, ...] = ()
    k: int | None = None  # the repeats that pass_k is about
    by_repeat: tuple[float, ...] = ()  # the score that each repeat of the suite would have had alone


class EvaluatorResult(Criterion):
    """One evaluator's score over the suite."""

    status: Verdict | Literal["not covered"]
    score: float | None  # over what was scored
    worst: float | None  # with every missing score at 0
    best: float | None  # with every missing score at 1
    scored: int
    due: int
    spread: Spread = Spread()


class CheckResult(Value):
    """All the judgements of one check or assertion, counted."""

    id: str
    kind: Kind
    advisory: bool
    passed: int
    failed: int
    missing: int
    in_pass_rate: bool = False

    @property
    def outcome(self) -> Verdict:
        if self.failed:
            return Verdict.FAIL
        return Verdict.INCONCLUSIVE if self.missing else Verdict.PASS


class CallCounts(Value):
    """The agent's tool calls in a run, by how they ended."""

    made: int = 0
    failed: int = 0
    denied: int = 0
    paused: int = 0


class EvaluatorChange(Value):
    """One evaluator against the baseline, over the scenarios that both runs scored."""

    id: str
    outcome: Literal["worse", "better", "no clear change", "not comparable"]
    pairs: int = 0
    before: float | None = None
    after: float | None = None
    interval: tuple[float, float] | None = None  # 95%, of after minus before
    p_value: float | None = None
    detectable: float | None = None  # the smallest drop that this suite could be expected to show
    note: str = ""


class Comparison(Value):
    """A run against its baseline."""

    baseline: str  # its commit, or where it was read from
    changes: tuple[EvaluatorChange, ...] = ()
    exam_changes: tuple[str, ...] = ()  # sentences on how the suite or its standards changed
    gaps: tuple[str, ...] = ()  # sentences on what could not be compared
    newly_failing: tuple[str, ...] = ()
    newly_passing: tuple[str, ...] = ()
    before: dict[str, dict[str, float | None]] = {}  # the baseline's scores, by scenario and evaluator
    judgements: tuple[Judgement, ...] = ()  # what the comparison adds to the verdict
    agent_version: str | None = None  # the baseline's
    paired: bool = True  # if not, two sets of different sessions were compared


class ScenarioChanges(Value):
    """The scenarios that changed since the baseline, by their ids in this run. It is for readers, and gates nothing."""

    baseline_started: datetime
    added: tuple[str, ...] = ()
    edited: tuple[str, ...] = ()
    worse: tuple[str, ...] = ()  # the largest drop first
    better: tuple[str, ...] = ()
    renamed: dict[str, str] = {}  # the id that each had in the baseline
    before: dict[str, ScenarioResult] = {}  # some of them as they were in the baseline, with their conversations


class PastRun(Value):
    """The scores of an earlier run, for the report's trends."""

    started: datetime
    commit: str | None = None
    scores: dict[str, float | None]


class Cost(Value):
    """What a run spent, and how long its turns took."""

    agent_tokens: Usage | None = None
    judge_tokens: Usage | None = None
    simulator_tokens: Usage | None = None
    agent_dollars: float | None = None
    judge_dollars: float | None = None
    all_judges_priced: bool = True  # the model behind a custom evaluator or a rubric has no known price
    p50: float | None = None  # seconds for a turn
    p95: float | None = None


class Checkout(Value):
    """The code under test, as far as the runner or git tells."""

    commit: str | None = None
    branch: str | None = None
    base_branch: str | None = None
    run_id: str | None = None  # the same for all the shards that belong together
    attempt: int = 1  # counts the re-runs of that workflow run
    from_git: bool = False

    @property
    def is_local(self) -> bool:
        """Whether the run takes place outside GitHub Actions."""
        return self.from_git or self == Checkout()


class Run(Value):
    """The circumstances of a run."""

    source: Literal["cloudwatch", "tap", "replies", "stored", "artifacts", "batch", "online"] | None = None
    started: datetime
    seconds: float = 0
    agent: str | None = None
    agent_version: str | None = None
    overrides: dict[str, str] = {}  # what a managed harness was sent in place of its deployed configuration
    commit: str | None = None
    branch: str | None = None
    run_id: str | None = None
    attempt: int = 1
    dataset: str | None = None  # the suite's first file
    other_files: tuple[str, ...] = ()  # the rest of them
    evaluators: tuple[str, ...] = ()  # the input, as it was typed
    exam: str = ""  # a fingerprint of the whole suite, before any filter or shard
    fingerprints: dict[str, str] = {}  # of each rubric and judge
    config: dict[str, str] = {}  # a fingerprint of the value of each key in the config file
    threshold: float | None = None
    repeats: int = 1
    shard: tuple[int, int] | None = None
    only: str | None = None  # the filter that chose the scenarios
    left_out: int = 0  # scenarios that the filter did not choose
    expects_tools: bool = False
    agent_price: tuple[float, float] | None = None
    gate_on: Literal["score", "interval"] = "score"

    @property
    def suite_files(self) -> list[Path]:
        return [Path(name) for name in (self.dataset, *self.other_files) if name]

    @property
    def is_partial(self) -> bool:
        return bool(self.shard or self.only)

    @property
    def is_traffic(self) -> bool:
        return self.source in ("batch", "online")


class Findings(Value):
    """Everything that a verdict is drawn from."""

    run: Run
    criteria: tuple[Criterion, ...] = ()
    scenarios: tuple[ScenarioResult, ...] = ()
    judgements: tuple[Judgement, ...] = ()  # about the run as a whole
    notes: tuple[str, ...] = ()


class KeptBaseline(Value):
    """The baseline of a run that cannot take its place, carried on for the next run. It holds no text."""

    name: str
    findings: Findings


class Report(Findings):
    """A run's findings with their verdict."""

    format: int = FORMAT
    verdict: Verdict
    reasons: tuple[str, ...] = ()
    evaluators: tuple[EvaluatorResult, ...] = ()
    checks: tuple[CheckResult, ...] = ()
    cost: Cost = Cost()
    tool_calls: CallCounts = CallCounts()
    comparison: Comparison | None = None
    scenario_changes: ScenarioChanges | None = None
    not_compared: str | None = None  # why there is no comparison, though a baseline was asked for
    kept_baseline: KeptBaseline | None = None
    history: tuple[PastRun, ...] = ()  # oldest first, without this run
    archived_as: str | None = None  # its id in the archive


def read_report(path: Path) -> Report:
    try:
        return parse_report(path.read_bytes(), str(path))
    except OSError as error:
        raise BadInput(f"The report {path} cannot be read: {error.strerror}. Give the path of a report.json.") from None


def parse_report(content: bytes, name: str) -> Report:
    try:
        text = content.decode("utf-8-sig")
        del content  # a large report would be in memory twice
        data = read_converting(text, "scenarios", _compact_scenario)
    except (ValueError, RecursionError) as error:
        raise BadInput(f"{name} is not JSON ({error}). Give a report.json as the gate wrote it.") from None
    version = data.get("format") if isinstance(data, dict) else None
    if not isinstance(version, int):
        raise BadInput(f"{name} has no format version. Give a report.json as the gate wrote it.")
    if version > FORMAT:
        raise BadInput(f"{name} has format {version}, and this release reads up to {FORMAT}. Upgrade the action.")
    with validating(f"{name} is not a complete report"):
        return Report.model_validate(data)


def _compact_scenario(data: Json) -> Json:
    """A scenario in as little memory as it can take. A damaged one is left for the whole report's validation."""
    try:
        scenario = ScenarioResult.model_validate(data)
    except ValidationError:
        return data
    scenario.forget_given_fields()
    for trial in scenario.trials:
        calls = [call for turn in trial.turns for call in turn.tool_calls]
        for part in (trial, *trial.turns, *calls, *trial.judgements, *(j.tokens for j in trial.judgements if j.tokens)):
            part.forget_given_fields()
    return scenario


def is_built_in(evaluator_id: str) -> bool:
    """Offered by AWS, as opposed to made in the account."""
    return evaluator_id.startswith(("Builtin.", "ThirdParty."))
