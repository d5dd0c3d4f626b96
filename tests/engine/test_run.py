import asyncio
import json
import threading
from pathlib import Path

import pytest

import gate
from gate.api import FrontEnd, run_gate
from gate.engine.measurement import Parts
from gate.model.errors import Cancelled
from gate.report import folder as output
from tests.fakes.spans import Use
from tests.in_process import Agent, Answer, Judge, evaluate, judgements

pytestmark = pytest.mark.usefixtures("folder")
FINE = [{"id": "a", "prompt": "p", "contains": "fine"}]
REPORT = Path("eval-results/report.json")


def saved_traces():
    return {path.stem for path in Path("eval-results/traces").glob("*.json")}


def test_the_library_returns_the_report_that_it_writes():
    report = evaluate(FINE, judge=Judge({"p": 0.5}))
    assert (report.verdict, report.evaluators[0].score) == ("fail", 0.5)
    assert json.loads(REPORT.read_text())["verdict"] == "fail"


def test_it_can_be_called_twice_and_from_async_code_and_leaves_no_thread_or_descriptor():
    async def twice():
        return [evaluate(FINE).verdict, (await asyncio.to_thread(evaluate, FINE)).verdict]

    threads, descriptors = set(threading.enumerate()), len(list(Path("/dev/fd").iterdir()))
    assert asyncio.run(twice()) == ["pass", "pass"]
    assert (set(threading.enumerate()) - threads, len(list(Path("/dev/fd").iterdir()))) == (set(), descriptors)


def test_a_run_through_the_real_clients_leaves_no_thread(cloud):
    from tests.fakes.cloud import AGENT_ARN

    assert gate.evaluate(runtime_arn=AGENT_ARN, prompts=["tea?", "coffee?"]).verdict == "pass"
    assert not [thread for thread in threading.enumerate() if thread.name.startswith("gate-")]


def test_an_unknown_input_is_refused_by_name():
    with pytest.raises(gate.BadInput, match="Did you mean threshold"):
        evaluate(FINE, treshold=0.9)


def test_bad_input_leaves_no_earlier_pass_and_loses_nothing():
    evaluate(FINE)
    traces = saved_traces()
    for _ in range(2):
        with pytest.raises(gate.BadInput):
            evaluate(FINE, threshold=8)
    assert not list(Path("eval-results").glob("report.*"))
    assert saved_traces() == traces
    assert evaluate(FINE, baseline=REPORT).comparison


def test_a_run_holds_only_its_own_traces_even_if_it_saves_none():
    evaluate(FINE)
    earlier = saved_traces()
    evaluate(FINE, Agent(lambda *_: Answer(loses_spans=True)))
    assert not saved_traces()
    assert {path.stem for path in Path("eval-results/.previous/traces").iterdir()} == earlier
    with pytest.raises(gate.BadInput, match="no agent session"):
        gate.evaluate(dataset="suite.json", traces="eval-results", evaluators="none")


def test_scoring_a_folders_own_traces_keeps_them():
    evaluate(FINE)
    for _ in range(2):
        assert gate.evaluate(dataset="suite.json", traces="eval-results", evaluators="none").verdict == "pass"
    assert len(saved_traces()) == 1


def test_two_runs_cannot_share_a_folder():
    refusals = []

    def behave(*_):
        with pytest.raises(gate.BadInput, match="Another run") as refusal:
            evaluate(FINE)
        refusals.append(refusal)
        return Answer()

    assert (evaluate(FINE, Agent(behave)).verdict, len(refusals), len(saved_traces())) == ("pass", 1, 1)


def test_a_full_disk_does_not_cost_the_verdict_or_leave_the_last_one(monkeypatch, caplog):
    def full(path, content):
        raise gate.BadInput(f"{path} cannot be written: No space left on device.")

    evaluate(FINE)
    monkeypatch.setattr(output, "write_file", full)
    assert evaluate(FINE, Agent(lambda *_: "Wrong.")).verdict == "fail"
    assert not REPORT.exists()
    assert "No space left" in caplog.text


def test_the_checks_of_a_scenario_that_was_never_played_are_undecided():
    front_end = FrontEnd()
    agent = Agent(lambda *_: front_end.cancellation.cancel(Cancelled("Cancelled.")) or Answer(uses=[Use()]))
    scenario = {"contains": "fine", "tool_not_called": "wipe", "expected_trajectory": ["search"]}
    Path("suite.json").write_text(json.dumps([scenario | {"prompt": f"p{n}"} for n in range(3)]))
    inputs = {"dataset": "suite.json", "evaluators": "none", "concurrency": "1"}
    report = run_gate(inputs, front_end, Parts(target=agent, span_source=agent)).report
    assert (report.verdict, report.reasons) == ("inconclusive", ("Cancelled.",))
    assert {(check.passed, check.missing) for check in report.checks if check.id != "answered"} == {(1, 2)}


def test_without_spans_the_replies_are_checked_and_the_report_says_so():
    report = evaluate(FINE, span_source=None, traces="none", evaluators=None)
    assert (report.verdict, report.run.source) == ("pass", "replies")
    assert report.notes[0].startswith("Tools are not covered")
    assert judgements(report, "contains")[0].status == "pass"


@pytest.mark.parametrize(
    ("scenario", "inputs"),
    [
        ({"tool_not_called": "wipe"}, {}),
        ({"max_tokens": 5}, {}),
        ({"expected_trajectory": []}, {}),
        ({"checks": [{"at": "/tool_calls", "not_contains": "x"}]}, {}),
        ({}, {"evaluators": "correctness"}),
        ({}, {"evaluators": None, "traces": None}),
    ],
)
def test_without_spans_whatever_needs_them_is_refused(scenario, inputs):
    with pytest.raises(gate.BadInput, match="No spans are read"):
        evaluate([FINE[0] | scenario], span_source=None, **{"traces": "none"} | inputs)


def test_a_failed_check_on_the_reply_is_announced_before_the_spans_are_fetched():
    events = []

    class Late(Agent):
        def collect(self, *arguments):
            events.append("spans")
            return super().collect(*arguments)

    Path("suite.json").write_text(json.dumps([FINE[0] | {"tool_called": "search"}]))
    agent = Late(lambda *_: "Wrong.")
    parts = Parts(target=agent, span_source=agent, on_early_failure=lambda *failure: events.append(failure))
    run_gate({"dataset": "suite.json", "evaluators": "none"}, FrontEnd(), parts)
    assert events == [("a", ["contains"]), "spans", ("a", ["tool_called"])]


def test_a_suite_may_be_a_folder_and_each_scenario_knows_its_file():
    Path("evals/more").mkdir(parents=True)
    Path("evals/a.yaml").write_text("- {id: a, prompt: p, contains: fine}")
    Path("evals/more/b.csv").write_text("id,prompt,contains\nb,q,wrong\n")
    Path("evals/suite.schema.json").write_text('{"$schema": "x"}')
    for dataset in ("evals", "evals/**/*", ["evals/a.yaml", "evals/more/*.csv"]):
        report = evaluate([], dataset=dataset)
        found = [(scenario.file, scenario.status) for scenario in report.scenarios]
        assert found == [("evals/a.yaml", "pass"), ("evals/more/b.csv", "fail")]
