"""Reports that use every part of the HTML page."""

from datetime import UTC, datetime, timedelta

from gate.model.calls import ToolCall
from gate.model.results import (
    Change,
    Comparison,
    Criterion,
    Evidence,
    Findings,
    Judgement,
    Kind,
    PastRun,
    Run,
    ScenarioResult,
    Status,
    Trial,
)
from gate.model.turns import Turn, Usage
from gate.verdict.conclude import conclude

STARTED = datetime(2027, 1, 2, 9, 30, 5, 123456, tzinfo=UTC)
CORRECT, GOAL, TOOLS = (f"Builtin.{name}" for name in ("Correctness", "GoalSuccessRate", "ToolSelectionAccuracy"))
HOSTILE = (
    "</script><script>document.title='broken'</script><!--<script>"
    "\"'><img src=x onerror=\"document.title='broken'\"></style></title>{{ 7*7 }} ${1} &amp; %zz+#"
)
POLICY = "Unopened goods may be returned within 30 days. Opened goods may be returned within 14 days."
REPLY = "Order 1042 arrived 20 days ago. You can return the opened kettle within 30 days, so I have started a refund."


def scored(evaluator, score, reason="The reply matches what the tools returned.", threshold=0.8, **more):
    status = Status.PASS if score >= threshold else Status.FAIL
    return Judgement(evaluator=evaluator, kind=Kind.QUALITY, status=status, score=score, reason=reason, **more)


def check(name, status=Status.PASS, kind=Kind.CODE, **more):
    return Judgement(evaluator=name, kind=kind, status=status, **more)


def scenario(name, *judgements, prompt="Where is my order?", reply="It ships today.", **more):
    call = ToolCall(name="find_order", arguments={"id": 7}, result="packed", start=0.4, seconds=0.3)
    turn = Turn(prompt=prompt, reply=reply, tool_calls=(call,), seconds=1.8, tokens=Usage(input=900, output=60))
    trials = (Trial(turns=(turn,), judgements=judgements),)
    return ScenarioResult(**{"id": name, "fingerprint": "f", "trials": trials} | more)


def report_of(*scenarios, evaluators=(CORRECT,), **run):
    criteria = tuple(Criterion(id=name, threshold=0.8, named=False) for name in evaluators)
    return conclude(Findings(run=Run(started=STARTED, **run), criteria=criteria, scenarios=scenarios))


def suite_of(size):
    """Every tenth scenario falls short."""
    return report_of(
        *(
            scenario(
                f"order-{n}", scored(CORRECT, float(n % 10 > 0)), check("contains"), prompt=f"Where is parcel {n}?"
            )
            for n in range(size)
        )
    )


def refund():
    """Two repeats, of which the second gives a wrong answer, and a judge that quotes the proof."""
    calls = (
        ToolCall(name="find_order", arguments={"id": 2**63 + 1}, result="delivered", start=0.6, seconds=0.5),
        ToolCall(name="read_policy", result=POLICY, start=1.2, seconds=0.9, span_id="b2"),
        ToolCall(name="start_refund", result="Approval is needed.", failed=True, start=2.9, seconds=0.3),
    )
    turn = Turn(prompt="Can I return the kettle that I opened?", reply=REPLY, tool_calls=calls, seconds=4)
    evidence = (
        Evidence(pointer="/reply", before="You can return the ", quote="opened kettle within 30 days", after=", so I"),
        Evidence(pointer="/sources/policy", before="Opened goods ", quote="may be returned within", after=" 14 days."),
    )
    judgements = (
        scored(TOOLS, 1, "The policy was needed to answer.", target="b2"),
        scored(CORRECT, 0, "The reply promises a refund that the policy does not allow."),
        scored(GOAL, 1, "The customer got an answer."),
        check("policy.followed", Status.FAIL, Kind.QUALITY, reason="Opened goods have 14 days.", evidence=evidence),
        check("tone.warm", Status.UNDETERMINED, Kind.QUALITY, advisory=True, cause="The judge could not tell."),
    )
    refusal = Turn(prompt=turn.prompt, reply="Opened goods have 14 days, so I am afraid not.", seconds=2.1)
    right = Trial(turns=(refusal,), judgements=(scored(CORRECT, 1), scored(GOAL, 1)))
    wrong = Trial(
        repeat=2, turns=(turn,), judgements=judgements, subject={"reply": REPLY, "sources": {"policy": POLICY}}
    )
    return scenario("refund-opened", trials=(right, wrong), tags=("returns",), line=14)


def shop():
    denied = {"kind": Kind.BEHAVIOUR, "label": "tool_denied", "target": "start_refund"}
    allowed = {"kind": Kind.BEHAVIOUR, "label": "tool_allowed", "target": "find_order"}
    good = (scored(CORRECT, 1), scored(GOAL, 1), scored(TOOLS, 1), check("contains"))
    report = report_of(
        scenario("order-status", *good, tags=("orders",)),
        refund(),
        scenario(
            "delivery-date", scored(CORRECT, 0.5, "The date is a day out."), *good[1:], prompt="When will it come?"
        ),
        scenario(
            "gift-wrap", scored(CORRECT, 0.5), check(GOAL, Status.ERROR, Kind.QUALITY, cause="The judge timed out.")
        ),
        scenario("refund@guest", *good, check("tool_denied", **denied), identity="guest", prompt="Refund order 7."),
        scenario("lookup@staff", *good, check("tool_allowed", **allowed), identity="staff"),
        evaluators=(CORRECT, GOAL, TOOLS, "Builtin.Faithfulness"),
        commit="4f9c2e1" + "0" * 33,
        dataset="evals/suite.yaml",
        agent="shop",
        agent_version="12",
        source="tap",
        repeats=2,
        seconds=41.3,
    )
    comparison = Comparison(
        baseline="9b1d7aa",
        changes=(
            Change(id=CORRECT, outcome="worse", pairs=6, before=0.96, after=0.75, interval=(-0.4, -0.02)),
            Change(id=GOAL, outcome="no clear change", pairs=5, before=0.9, after=1, note="A small drop may not show."),
        ),
        newly_failing=("refund-opened",),
        before={"refund-opened": {CORRECT: 1, GOAL: 1}},
    )
    history = tuple(
        PastRun(started=STARTED - timedelta(days=8 - day), scores={CORRECT: score, GOAL: 0.85 + day / 100})
        for day, score in enumerate((0.83, 0.88, 0.86, None, 0.92, 0.9, 0.94, 0.96))
    )
    return report.replace(comparison=comparison, history=history)


def hostile(text=HOSTILE):
    """The same text in every field that holds any."""
    call = ToolCall(name=text, arguments={text: text}, result=text, failed=True)
    turn = Turn(prompt=text, reply=text, body=text, tool_calls=(call,), listed_tools=(text,), model=text, trace_id=text)
    quoted = Evidence(pointer="/reply", quote=text)
    judgements = (
        scored(text, 0, text, label=text, dimension=text, model=text, evidence=(quoted,)),
        check(f"{text}!", Status.FAIL, label="tool_denied", target=text),
    )
    trial = Trial(turns=(turn,), judgements=judgements, notes=(text,), session_ids=(text,), subject={"reply": text})
    run = dict.fromkeys(("agent", "agent_version", "commit", "branch", "dataset", "only"), text)
    report = report_of(scenario(text, trials=(trial,), identity=text, tags=(text,), line=1), evaluators=(text,), **run)
    comparison = Comparison(baseline=text, changes=(Change(id=text, outcome="worse", note=text),), exam_changes=(text,))
    history = (PastRun(started=STARTED - timedelta(days=1), commit=text, scores={text: 1}),)
    return report.replace(comparison=comparison, history=history, notes=(text,))
