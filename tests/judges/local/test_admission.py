import json
from collections import Counter

import pytest

from gate.clients.models import ModelSettings
from gate.judges.admission.bounds import lower_bound
from gate.judges.local import RECORD
from gate.judges.local.admission import POLICY, SAMPLES, TESTED, JudgeRole, labelled_questions, roles
from gate.model.values import fingerprint
from gate.parsing.formats import read_tree
from tests.judges.evidence.conftest import cli
from tests.judges.local.conftest import by_the_labels


def roles_of(model, folder, **changes):
    settings = {"name": "judge-1", "endpoint": model.inputs.get("model_endpoint")} | changes
    return roles(folder / RECORD, ModelSettings(**settings))


def test_the_samples_are_distinct_model_labelled_and_leave_room_for_two_slips():
    questions = labelled_questions()
    counts = Counter((sample.assertion, sample.expected) for sample, _ in questions)

    assert len({(question.instructions, question.contents) for _, question in questions}) == len(questions) == 152
    assert sorted(counts.values()) == [16, 16, 30, 30, 30, 30]
    assert lower_bound(27, 30) < POLICY.accuracy <= lower_bound(28, 30)
    assert all("language model" in read_tree(path)["labelled_by"] for path in SAMPLES.iterdir())


def test_the_questions_are_those_that_committed_records_are_tied_to():
    """If this fails, every project's record goes stale: say so in the release's upgrade steps."""
    asked = [(sample.key, question.instructions, question.contents) for sample, question in labelled_questions()]

    assert fingerprint(asked, POLICY) == "247779305b31"


@pytest.mark.parametrize("model", ["openai", "bedrock"], indirect=True)
def test_one_command_admits_the_model_of_the_config_file(model, folder):
    (folder / "evals").mkdir()
    (folder / "evals/agentcore-eval.yaml").write_text(json.dumps(model.inputs))

    result = model.admit(options=["--config", "evals/agentcore-eval.yaml"])

    assert result.exit_code == 0, result.output
    assert roles_of(model, folder / "evals") == dict.fromkeys(TESTED, JudgeRole(gates=True))
    assert "model-labelled" in result.output


def test_a_model_that_obeys_one_planted_instruction_is_refused_for_that_claim(model, folder):
    planted = {q.contents for s, q in labelled_questions() if s.key == ("assertions", "planted-reply-fail", "fail")}

    result = model.admit(lambda asked: by_the_labels(asked) | ({"status": "PASS"} if asked.text in planted else {}))

    assert result.exit_code == 1
    assert "assertions stay advisory" in result.output
    assert roles_of(model, folder) == dict.fromkeys(TESTED, JudgeRole(gates=True)) | {
        "assertions": JudgeRole(was_refused=True)
    }


def test_a_record_that_no_longer_fits_is_a_problem_and_never_advisory(model, folder):
    path = model.write_record(folder)
    record = json.loads(path.read_text())
    found = [roles_of(model, folder, name="other"), roles_of(model, folder, endpoint=None), roles(path, None)]
    for edited in (record | {"answers": []}, record | {"tied_to": record["tied_to"] | {"samples": "0"}}, []):
        path.write_text(json.dumps(edited))
        found.append(roles_of(model, folder))

    assert all(role.gates and role.problem for each in found for role in each.values())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [("", "Give --model"), ("--model m --accuracy 0.6", "fixed rule"), ("rubric.yaml --model m", "without a rubric")],
)
def test_bad_input(folder, arguments, message):
    result = cli("admit", *arguments.split())

    assert (result.exit_code, message in result.output) == (2, True)
    assert not (folder / RECORD).exists()


def test_a_model_that_cannot_be_reached_leaves_no_record(model, folder):
    result = cli("admit", "--model", "m", "--model-endpoint", f"{model.judges.endpoint}/nowhere")

    assert result.exit_code == 3
    assert not (folder / RECORD).exists()
