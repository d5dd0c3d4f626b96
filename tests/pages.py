"""Reports that use every part of the HTML page."""

from datetime import UTC, datetime, timedelta

from gate.model.calls import ToolCall
from gate.model.redaction import Redactor, Secrets
from gate.model.results import (
    Comparison,
    Criterion,
    EvaluatorChange,
    Evidence,
    Findings,
    Judgement,
    Kind,
    PastRun,
    Run,
    ScenarioResult,
    Status,
    Trial,
    unmeasured,
)
from gate.model.simulation import Ending, Simulation
from gate.model.turns import Turn, Usage
from gate.report.scenario_changes import with_scenario_changes
from gate.verdict.compare import compare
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
    trials = (Trial(traced=True, turns=(turn,), judgements=judgements),)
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
    right = Trial(traced=True, turns=(refusal,), judgements=(scored(CORRECT, 1), scored(GOAL, 1)))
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
            EvaluatorChange(id=CORRECT, outcome="worse", pairs=6, before=0.96, after=0.75, interval=(-0.4, -0.02)),
            EvaluatorChange(
                id=GOAL, outcome="no clear change", pairs=5, before=0.9, after=1, note="A small drop may not show."
            ),
        ),
        newly_failing=("refund-opened",),
        before={"refund-opened": {CORRECT: 1, GOAL: 1}},
    )
    history = tuple(
        PastRun(started=STARTED - timedelta(days=8 - day), scores={CORRECT: score, GOAL: 0.85 + day / 100})
        for day, score in enumerate((0.83, 0.88, 0.86, None, 0.92, 0.9, 0.94, 0.96))
    )
    return report.replace(comparison=comparison, history=history)


def against(old, new):
    """The report of the run `new`, with `old` as its baseline."""
    old = old.replace(run=old.run.replace(started=STARTED - timedelta(days=1)))
    report = conclude(new, compare(old, new, "9b1d7aa"))
    return with_scenario_changes(report, old, old.scenarios, Redactor(Secrets()))


def changed_suite():
    """A baseline, and a later run in which one scenario of each kind has changed."""
    slow = "I would like to know where the parcel is that I ordered for my aunt's birthday three weeks ago."
    was = Trial(
        traced=True,
        turns=(Turn(prompt=slow, reply="It is at the depot."),),
        judgements=(scored(CORRECT, 0.6, "It gives no date."),),
        notes=("The agent crashed once, and recovered.",),
    )
    old = report_of(
        scenario("steady", scored(CORRECT, 0), reply="As ever."),
        scenario("drops", trials=(was,)),
        scenario("rises", scored(CORRECT, 0.5), prompt="Is it paid?"),
        scenario("reworded", scored(CORRECT, 1), prompt="Cancel it."),
    )
    new = report_of(
        old.scenarios[0],
        scenario("drops", scored(CORRECT, 0.1, "It names another order. " * 6), prompt=slow),
        scenario("rises", scored(CORRECT, 1), prompt="Is it paid?"),
        scenario("reworded", scored(CORRECT, 1), prompt="Please cancel it.", fingerprint="g"),
        scenario("added", scored(CORRECT, 1), prompt="Do you ship abroad?"),
    )
    return old.replace(run=old.run.replace(started=STARTED - timedelta(days=1))), against(old, new)


def long_conversation():
    """A simulated user's twelve turns, of which the ninth makes a change too many."""
    turns = [Turn(prompt=f"Question {n}", reply=f"Answer {n}. " * 20, seconds=1) for n in range(1, 13)]
    calls = (
        ToolCall(name="find_order", result="Timed out.", failed=True, stubbed=True, stub="a", seconds=0.2),
        ToolCall(name="delete_account", result="Not allowed.", failed=True, denied=True, start=0.3),
        ToolCall(name="refund", arguments={"order": 7}, result="done", stubbed=True, stub="b", start=0.5, seconds=0.1),
        ToolCall(name="send_mail", paused=True, start=0.8),
    )
    turns[8] = turns[8].replace(tool_calls=calls, said="Let me look. Answer 9.")
    extra = 'Extra: refund with {"order": 7} in turn 9.'
    judgements = (
        scored(CORRECT, 1, turn=1),
        check("expected_effects", Status.FAIL, Kind.BEHAVIOUR, reason=extra, turn=9),
        check("assertions", Status.FAIL, Kind.QUALITY, advisory=True, claim="It apologises.", reason="It never does."),
    )
    simulation = Simulation(ending=Ending.GAVE_UP, turns=12, user="u", fixed_turns=1)
    trial = Trial(traced=True, turns=tuple(turns), judgements=judgements, simulation=simulation)
    return scenario("angry-customer", trials=(trial,))


def mishaps():
    """A scenario for each way in which something can go unmeasured or unanswered."""

    def one_trial(name, turns, *judgements, **more):
        return scenario(name, trials=(Trial(turns=turns, judgements=judgements, **more),))

    lost = "The trace is incomplete: a tool span is missing."
    unseen = unmeasured("tool_not_called", lost).replace(label="tool_not_called", target="delete_all")
    timed_out = unmeasured(CORRECT, "The judge timed out.", Kind.QUALITY).replace(turn=2)
    no_answer = unmeasured("assertions", "The model's key was refused.", Kind.QUALITY).replace(advisory=True)
    never_played = unmeasured("answered", "It was skipped.").replace(stopped=True)
    two_turns = (Turn(prompt="Hello", reply="Hello."), Turn(prompt="Is it paid?", reply="Yes."))
    return report_of(
        long_conversation(),
        one_trial("lost-trace", (Turn(prompt="Delete it all.", reply="I cannot."),), unseen, notes=(lost,)),
        one_trial("half-judged", two_turns, scored(CORRECT, 1, turn=1), timed_out, no_answer, traced=True),
        one_trial(
            "crash",
            (Turn(prompt="Refund it.", error="HTTP 424: KeyError 'order'"),),
            check("answered", Status.FAIL, Kind.BEHAVIOUR, reason="The agent crashed twice."),
        ),
        one_trial(
            "odd-shape",
            (Turn(prompt="Hi", unread="Set reply-pointer.", body='{"a": "x", "b": "y"}'),),
            check("contains", Status.UNDETERMINED, cause="Set reply-pointer."),
        ),
        one_trial("not-played", (), never_played, skipped=True),
    )


def hostile(text=HOSTILE):
    """The same text in every field that holds any."""
    call = ToolCall(name=text, arguments={text: text}, result=text, failed=True)
    turn = Turn(prompt=text, reply=text, body=text, tool_calls=(call,), listed_tools=(text,), model=text, trace_id=text)
    turn = turn.replace(said=text, sent=(text,), error=text, handoffs=(text,))
    quoted = Evidence(pointer="/reply", quote=text)
    judgements = (
        scored(text, 0, text, label=text, dimension=text, model=text, evidence=(quoted,)),
        check(f"{text}!", Status.FAIL, label="tool_denied", target=text),
    )
    trial = Trial(turns=(turn,), judgements=judgements, notes=(text,), session_ids=(text,), subject={"reply": text})
    run = dict.fromkeys(("agent", "agent_version", "commit", "branch", "dataset", "only"), text)
    report = report_of(scenario(text, trials=(trial,), identity=text, tags=(text,), line=1), evaluators=(text,), **run)
    comparison = Comparison(
        baseline=text, changes=(EvaluatorChange(id=text, outcome="worse", note=text),), exam_changes=(text,)
    )
    history = (PastRun(started=STARTED - timedelta(days=1), commit=text, scores={text: 1}),)
    return report.replace(comparison=comparison, history=history, notes=(text,))
