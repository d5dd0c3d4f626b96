from pathlib import Path

import pytest

from gate.config.file import with_config
from gate.model.errors import BadInput
from tests.in_process import evaluate

pytestmark = pytest.mark.usefixtures("folder")
ARN = "arn:aws:bedrock-agentcore:us-east-1:123456789012:runtime/shop-AbCdE12345"


def inputs(text, **given):
    Path("agentcore-eval.yaml").write_text(text)
    return with_config({name.replace("_", "-"): value for name, value in given.items()}).inputs


def test_an_input_outranks_the_file_and_a_blank_one_does_not():
    found = inputs("threshold: 0.90\nrepeats: 3\nShow_Text: yes\nevaluators: [a, b]", threshold="0.5", repeats=" ")
    assert (found["threshold"], found["repeats"], found["evaluators"]) == ("0.5", "3", "a\nb")
    assert found["show-text"] in ("yes", "true")


def test_an_input_outranks_the_files_other_way_of_saying_it():
    text = "dataset: suite.yaml\nagent-command: python agent.py\ntraces: none"
    assert inputs(text, prompts="hi", runtime_arn=ARN) == {"prompts": "hi", "runtime-arn": ARN, "traces": "none"}


def test_paths_start_at_the_files_folder():
    Path("shop").mkdir()
    Path("shop/gate.yaml").write_text("dataset: evals/suite.yaml\nbaseline: archive:main\narchive: s3://b-1/x")
    found = with_config({"config": "shop/gate.yaml"}).inputs
    assert (found["dataset"], found["baseline"], found["archive"]) == (
        "shop/evals/suite.yaml",
        "archive:main",
        "s3://b-1/x",
    )


def test_the_file_can_be_switched_off_or_be_empty():
    assert inputs("repeats: 3", config="none") == {"config": "none"}
    assert inputs("# nothing yet\n") == {}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("treshold: 0.9", "Did you mean threshold"),
        ("threshold: 90", "agentcore-eval.yaml: .*threshold"),
        ("threshold:", "has no value"),
        ("tap-key: abcdefgh", "is a secret"),
        ("gate-on: score\ngate_on: interval", "given twice"),
        ("only: {tag: fast}", "text or a list"),
        ("- dataset", "should hold inputs"),
    ],
)
def test_a_mistake_is_named(text, message):
    with pytest.raises(BadInput, match=message):
        inputs(text)


def test_a_change_to_the_file_is_shown_beside_the_baseline():
    suite = [{"prompt": "p", "contains": "fine"}]
    inputs("turn-timeout: 30")
    evaluate(suite, output_dir="main")
    inputs("turn-timeout: 60")
    changes = evaluate(suite, baseline="main/report.json").comparison.exam_changes
    assert any("turn-timeout" in change for change in changes)
