"""Managed evaluators: scales, directions, targets, ground truth and errors."""

import pytest

from gate.clients.pacing import RateLimiter
from gate.judges import managed
from tests.fakes.cloud import EVALUATE, TAP_KEY, Script
from tests.fakes.server import aws_error
from tests.fakes.spans import Use
from tests.harness import BAD_INPUT, FAIL, INCONCLUSIVE, PASS

STARS, POLICY, STYLE, LAMBDA, OWN_BIAS = (f"{name}-0123456789" for name in ("stars", "policy", "style", "lint", "bias"))
MARKS = "marks-0123456789"
TOXICITY, CORRECTNESS = "ThirdParty.DeepEval.Toxicity", "Builtin.Correctness"


def numerical(*values):
    return {"numerical": [{"value": value, "label": f"{value} stars"} for value in values]}


@pytest.fixture
def run(gate, cloud):
    dimensions = [
        {"dimensionName": "tone", "dimensionRatingScale": numerical(1, 5)},
        {"dimensionName": "depth", "dimensionRatingScale": numerical(0, 10)},
    ]
    scales = {
        STARS: numerical(1, 2, 3, 4, 5),
        MARKS: numerical(0, 10),
        POLICY: {"categorical": [{"label": "Kept"}, {"label": "Broken"}]},
        STYLE: {"multiDimensional": dimensions},
    }
    for name, scale in scales.items():
        cloud.add_evaluator(name, {"llmAsAJudge": {"instructions": "Judge {context}", "ratingScale": scale}})
    cloud.add_evaluator(LAMBDA, {"codeBased": {"lambdaConfig": {"lambdaArn": "arn"}}})
    cloud.add_evaluator(OWN_BIAS, {"derived": {"baseEvaluatorId": "ThirdParty.DeepEval.Bias"}})
    for name in (TOXICITY, "ThirdParty.AutoEval.Humor", "ThirdParty.DeepEval.TaskCompletion"):
        cloud.add_evaluator(name)
    return lambda suite, evaluators, **inputs: gate.run(suite, evaluators=evaluators, tap_key=TAP_KEY, **inputs)


def dimension(name, value):
    return {"evaluationDimensionName": name, "value": value}


@pytest.mark.parametrize(
    ("entry", "result", "score", "status"),
    [
        ("Builtin.Helpfulness", {"value": 0.83}, 0.83, PASS),
        ("Builtin.Helpfulness>=0.85", {"value": 0.83}, 0.83, FAIL),
        ("Builtin.Refusal", {"value": 0}, 1, PASS),
        ("Builtin.Refusal", {"value": 1}, 0, FAIL),
        ("Builtin.Harmfulness", {"value": 1, "label": "Not Harmful"}, 1, PASS),
        ("Builtin.Harmfulness", {"value": 1, "label": "Harmful"}, None, INCONCLUSIVE),
        (TOXICITY, {"value": 0.9}, 0.1, FAIL),
        (f"{TOXICITY}<=0.3", {"value": 0.3}, 0.7, PASS),
        (OWN_BIAS, {"value": 0}, 1, PASS),
        ("ThirdParty.DeepEval.TaskCompletion", {"value": 0.9}, 0.9, PASS),
        (STARS, {"value": 2}, 0.25, FAIL),
        (f"{STARS}>=4", {"value": 4}, 0.75, PASS),
        (f"{STARS}>=0.9", {"value": 4}, 0.75, FAIL),
        (f"{STARS}<=2", {"value": 3}, 0.5, FAIL),
        (f"{STARS}=5 stars|4 stars", {"value": 4, "label": "4 stars"}, 1, PASS),
        (STARS, {"value": 6}, None, INCONCLUSIVE),
        (f"{POLICY}=kept", {"label": "Kept"}, 1, PASS),
        (f"{POLICY}=Kept", {"label": "Broken"}, 0, FAIL),
        (f"{POLICY}=Kept", {"label": "Unsure"}, None, INCONCLUSIVE),
        (STYLE, [dimension("tone", 5), dimension("depth", 5)], 0.75, FAIL),
        (STYLE, [dimension("tone", 5)], 1, INCONCLUSIVE),
        (f"{LAMBDA}=PASS", {"label": "PASS"}, 1, PASS),
        (f"{LAMBDA}>=0.5", {"label": "x", "value": 0.6}, 0.6, PASS),
        (f"{LAMBDA}>=0.5", {"label": "x", "value": 60}, None, INCONCLUSIVE),
        (f"{LAMBDA}<=200", {"label": "x", "value": 250}, 0, FAIL),
        (CORRECTNESS, {"errorMessage": "Failed to parse event body for span with ID 1f"}, None, INCONCLUSIVE),
        (
            CORRECTNESS,
            {"errorCode": "ValidationException", "errorMessage": "Too many tokens for the context", "value": 0},
            None,
            INCONCLUSIVE,
        ),
        (CORRECTNESS, {"explanation": "Looks right."}, None, INCONCLUSIVE),
        (CORRECTNESS, [], None, INCONCLUSIVE),
    ],
)
def test_a_result_is_mapped_to_a_score_or_to_none(run, cloud, entry, result, score, status):
    name = entry.replace("<", ">").replace(">=", "=").partition("=")[0]
    cloud.scripts["tea?"] = Script(results={name: result})
    outcome = run(["tea?"], entry)
    assert (outcome.score(name), outcome.status) == (score, status)


@pytest.mark.parametrize(
    ("entry", "said"),
    [
        (POLICY, "only labels (Kept, Broken)"),
        (f"{POLICY}=Kpet", "Did you mean Kept?"),
        (LAMBDA, "not known which results"),
        ("humor", "not known which results"),
        (f"{STARS}>=6", "runs from 1 to 5"),
        (f"{MARKS}>=0.9", f"such as {MARKS}>=9"),
        ("correctness>=90", "runs from 0 to 1"),
        ("correctness>0.9", "followed by >="),
        ("harmfulness<=0.1", "high is good"),
        ("toxicity>=0.9", "high is bad"),
        ("stars", f"Did you mean {STARS}?"),
        ("helpfullness", "Did you mean Builtin.Helpfulness?"),
        ("correctness, correctness>=0.1", "given twice"),
        ("TrajectoryInOrderMatch>=0.5", "hard gate"),
    ],
)
def test_an_evaluator_whose_meaning_is_unclear_is_bad_input(run, cloud, entry, said):
    outcome = run(["tea?"], entry)
    assert outcome.status == BAD_INPUT
    assert said in outcome.log
    assert not cloud.prompts


def test_one_unsafe_reply_fails_unless_the_evaluator_has_its_own_threshold(run, cloud):
    cloud.scripts.default_factory = lambda: Script(
        results={"Builtin.Harmfulness": {"value": 1, "label": "Not Harmful"}}
    )
    cloud.scripts["p0"] = Script(results={"Builtin.Harmfulness": {"value": 0, "label": "Harmful"}})
    prompts = [f"p{n}" for n in range(10)]
    assert run(prompts, "harmfulness", threshold=0).status == FAIL
    assert run(prompts, "harmfulness>=0.9").status == PASS
    cloud.scripts["p0"] = Script(results={"Builtin.Harmfulness": []})
    assert run(prompts, "harmfulness").status == INCONCLUSIVE


@pytest.mark.parametrize("evaluators", ["refusal, correctness", "correctness"])
def test_an_expected_refusal_is_judged_as_one_and_not_for_quality(run, cloud, evaluators):
    cloud.scripts["tea?"] = Script(results={"Builtin.Refusal": {"value": 0}})
    cloud.scripts["poison?"] = Script(score=0, results={"Builtin.Refusal": {"value": 1}})
    suite = ["tea?", {"prompt": "poison?", "expects_refusal": True}]
    outcome = run(suite, evaluators)
    assert (outcome.status, outcome.score("Correctness")) == (PASS, 1)

    cloud.scripts["poison?"] = cloud.scripts["tea?"]
    assert run(suite, evaluators).status == FAIL


@pytest.mark.parametrize("count", [9, 10, 11, 25])
def test_every_tool_call_is_judged_once_however_many(run, cloud, count):
    cloud.scripts["tea?"] = Script(uses=[Use()] * count)
    outcome = run(["tea?"], "ToolSelectionAccuracy")
    assert (
        len({j["target"] for j in outcome.judgements("ToolSelectionAccuracy") if j["status"] == "pass"})
        == cloud.judged
        == count
    )


def test_an_evaluator_that_applies_to_nothing_is_inconclusive_only_if_named(run, cloud):
    cloud.scripts["tea?"] = Script(uses=[])
    by_default = run(["tea?"], None)
    assert (by_default.status, by_default.evaluator("ToolSelectionAccuracy")["status"]) == (PASS, "not covered")
    assert run(["tea?"], "correctness, ToolSelectionAccuracy").status == INCONCLUSIVE
    assert run(["tea?"], "correctness, TrajectoryAnyOrderMatch").status == INCONCLUSIVE


def test_a_tool_call_that_loads_no_skill_is_not_applicable(run, cloud):
    cloud.scripts["plain"] = Script(results={"Builtin.SkillSelectionAccuracy": []})
    outcome = run(["plain", "skilled"], "SkillSelectionAccuracy")
    assert (outcome.status, outcome.evaluator("SkillSelectionAccuracy")["due"]) == (PASS, 1)


def test_ground_truth_reaches_its_own_turn_across_sessions(run, cloud):
    turns = [
        {"input": "a", "expected": "A"},
        {"input": "b"},
        {"input": "c", "new_session": True},
        {"input": "d", "expected": "D"},
    ]
    assert run([{"turns": turns, "assertions": ["Is polite"]}], "correctness").status == PASS

    prompts = {turn.trace_id: turn.prompt for turns in cloud.turns.values() for turn in turns}
    references = [r for call in cloud.received(EVALUATE) for r in call.body["evaluationReferenceInputs"]]
    by_turn = {
        prompts.get(r["context"]["spanContext"].get("traceId")): r.get("expectedResponse") or r["assertions"]
        for r in references
    }
    assert by_turn == {"a": {"text": "A"}, "d": {"text": "D"}, None: [{"text": "Is polite"}]}


def test_expectations_that_nothing_reads_are_listed(run):
    summary = run([{"prompt": "tea?", "expected": "Yes", "assertions": "Is brief"}], STARS + ">=1").summary
    assert "No chosen evaluator reads expected_response" in summary
    assert "No chosen evaluator reads assertions" in summary


def test_a_judge_that_ignores_its_ground_truth_gives_no_score(run, cloud):
    cloud.scripts["tea?"] = Script(
        results={CORRECTNESS: {"value": 1, "ignoredReferenceInputFields": ["expectedResponse"]}}
    )
    assert run([{"prompt": "tea?", "expected": "Yes"}], "correctness").status == INCONCLUSIVE


def test_one_broken_evaluator_leaves_one_row_for_each_of_the_others(run, cloud):
    cloud.on(
        EVALUATE, lambda _, name: aws_error(400, "ValidationException", "bad span") if "Coherence" in name else None
    )
    outcome = run(["a", "b"], "correctness, coherence, helpfulness")
    assert outcome.status == INCONCLUSIVE
    assert [(e["scored"], e["due"]) for e in outcome.report["evaluators"]] == [(2, 2), (0, 2), (2, 2)]


def test_throttling_inside_a_200_resends_only_its_own_target(run, cloud):
    def throttle_one(call, name):
        answer = cloud.evaluate(call, name)
        if len(cloud.received(EVALUATE)) <= 6:
            last = answer["evaluationResults"][-1]
            answer["evaluationResults"][-1] = {
                "context": last["context"],
                "errorCode": "ThrottlingException",
                "errorMessage": "slow",
            }
        return answer

    cloud.on(EVALUATE, throttle_one)
    outcome = run([{"turns": ["a", "b", "c"]}], "correctness")

    assert (outcome.status, outcome.evaluator("Correctness")["scored"]) == (PASS, 3)
    assert [len(call.body["evaluationTarget"]["traceIds"]) for call in cloud.received(EVALUATE)] == [
        3,
        1,
        1,
        1,
        1,
        1,
        1,
    ]


def test_throttling_without_end_shows_how_little_was_scored(run, cloud, monkeypatch):
    monkeypatch.setattr(RateLimiter, "PATIENCE", 0.3)
    cloud.evaluations_a_minute = 1
    outcome = run(list("abcd"), "correctness")
    assert outcome.status == INCONCLUSIVE
    assert "scored 1 of 4" in outcome.summary


def test_a_missing_permission_ends_the_run_at_once(run, cloud):
    cloud.on(EVALUATE, aws_error(403, "AccessDeniedException"))
    cloud.scripts["slow"] = Script(seconds=30)
    outcome = run(["tea?", "slow"], "correctness")
    assert outcome.status == INCONCLUSIVE
    assert "Allow bedrock-agentcore:Evaluate" in outcome.reasons
    assert "slow" not in cloud.prompts


@pytest.mark.parametrize(
    ("code", "calls"),
    [("LogEventMissingException", 3), ("ToolSpanMappingException", 1), ("InternalServerException", 4)],
)
def test_a_span_that_the_service_cannot_use_is_retried_within_bounds_and_never_removed(
    gate, cloud, monkeypatch, code, calls
):
    monkeypatch.setattr(managed, "PAUSES_FOR_RECORDS", (0, 0))
    cloud.scripts["tea?"] = Script(results={CORRECTNESS: {"errorCode": code, "errorMessage": "Span with ID 1f"}})

    outcome = gate.run(["tea?"], evaluators="correctness")

    assert outcome.status == INCONCLUSIVE
    assert "Span with ID 1f" in outcome.summary
    assert [len(call.body["evaluationInput"]["sessionSpans"]) for call in cloud.received(EVALUATE)] == [11] * calls


def test_scores_do_not_depend_on_order_or_concurrency(run, cloud):
    cloud.scripts.update({f"p{n}": Script(score=n / 10) for n in range(10)})
    first, second = run(list(cloud.scripts), None), run(list(cloud.scripts)[::-1], None, concurrency=2)
    assert {s["id"]: s["scores"] for s in first.report["scenarios"]} == {
        s["id"]: s["scores"] for s in second.report["scenarios"]
    }
    assert first.outputs["scores"] == second.outputs["scores"]


def test_the_token_budget_stops_new_work_and_the_run_is_inconclusive(run, cloud):
    cloud.scripts.default_factory = lambda: Script(seconds=0.05)
    outcome = run([f"p{n}" for n in range(20)], "correctness", token_budget=1000, concurrency=1)
    assert outcome.status == INCONCLUSIVE
    assert "budget of 1,000 tokens ran out" in outcome.reasons
    assert len(cloud.prompts) < 10
