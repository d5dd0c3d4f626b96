import pytest

from tests.in_process import Agent, Judge, evaluate

pytestmark = pytest.mark.usefixtures("folder")
PROMPTS = [f"p{n}" for n in range(40)]
BASELINE = "eval-results/report.json"


def numbered(prompts, **more):
    return [{"id": f"q{n}", "prompt": prompt} | more for n, prompt in enumerate(prompts)]


@pytest.mark.parametrize("more", [{}, {"contains": "fine"}], ids=["same checks", "a new check"])
def test_a_new_first_row_that_renumbers_the_rest_hides_no_regression(more):
    evaluate(numbered(PROMPTS), judge=Judge())
    worse = Judge(dict.fromkeys(PROMPTS[:7], 0))
    report = evaluate(numbered(["new", *PROMPTS], **more), judge=worse, baseline=BASELINE)
    assert (report.verdict, report.comparison.changes[0].pairs) == ("fail", 40)
    assert "Scenarios added: q0." in report.comparison.exam_changes


def test_scenarios_that_share_a_prompt_keep_their_own_counterparts():
    evaluate(numbered(["p", "p", "other"]), judge=Judge())
    edited = numbered(["p", "p", "reworded"], contains="fine")[::-1]
    changes = evaluate(edited, judge=Judge(), baseline=BASELINE).comparison.exam_changes
    assert "Scenarios edited, and so not compared: q2." in changes
    assert not [change for change in changes if "renamed" in change]


def test_giving_a_check_a_name_hides_no_drop_in_the_pass_rate():
    def suite(**more):
        return {"pass_rate": 0.7, "checks": [{"contains": "fine"} | more], "scenarios": PROMPTS}

    evaluate(suite())
    worse = Agent(lambda prompt, _: "No." if prompt in PROMPTS[:7] else "Fine.")
    assert evaluate(suite(name="is-polite"), worse, baseline=BASELINE).verdict == "fail"
