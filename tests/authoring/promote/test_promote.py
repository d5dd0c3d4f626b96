import json
import stat
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gate.authoring.promote.failures import failed_in
from gate.authoring.promote.personal import Anonymiser
from gate.model.errors import BadInput
from gate.model.redaction import Secrets
from gate.model.results import Judgement, Kind, Status, Trial
from gate.model.text import as_typed
from gate.suite.appending import with_scenarios
from gate.suite.load import load_suite, suite_in
from gate.verdict.conclude import conclude
from tests.archive.making import QUICK, cli, findings
from tests.fakes.cloud import AGENT_ARN, GROUP, Script
from tests.fakes.github import HEAD
from tests.fakes.spans import StrandsTurn
from tests.harness import FAIL, PASS
from tests.pages import mishaps

PRIVATE = "My name is Ada Quill. Mail ada@corp.example or call +44 20 7946 0958; card 4111 1111 1111 1111."
CLEAN = "My name is [name 1]. Mail person1@example.com or call [phone 1]; card [card 1]."
NEW = {
    "id": "new",
    "prompt": "no",
    "expected": "1.10",
    "critical": True,
    "tags": ["t"],
    "metadata": {"origin": {"n": "1"}},
}
LAYOUTS = {
    "list.yaml": "# head\n- tea? # why\n# tail",
    "nested.yaml": "cases:\n  # 1\n  - prompt: |\n      tea?\n      # text\n\n# for all\nchecks:\n- contains: t\n",
    "flush.yml": "---\nPrompts:\n- tea?\npayload: {q: '{{prompt}}'}\n...\n",
    "flow.yaml": "cases: [tea?, 'coffee?',]  # short\n",
    "windows.yaml": "\ufeffscenarios:\r\n  - prompt: tea? 🍵\r\n",
    "checks.yaml": "checks:\n  - contains: t\n",
    "comment.yaml": "# nothing yet\n",
    "bare.yaml": "scenarios:\n",
    "empty.yaml": "scenarios: []\n",
    "list.json": '[\n\t{"prompt": "tea? ]", "expected": 1.10}\n]\n',
    "object.json": '{"description": "x: [", "scenarios": [{"prompt": "tea?"}], "checks": [{"contains": "t"}]}',
    "empty.json": "[]",
    "blank.json": "",
    "lines.jsonl": '{"prompt": "tea?"}',
    "table.csv": "Our suite\r\nInput;Name;\r\ntea?;a;\r\n",
    "blank.csv": "",
    "mac.csv": "prompt,id\rtea?,a\r",
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_a_scenario_is_added_and_every_character_stays(tmp_path, name):
    (path := tmp_path / name).write_bytes(LAYOUTS[name].encode())

    content = with_scenarios(path, [NEW])

    remaining = iter(content.decode())
    assert all(character in remaining for character in LAYOUTS[name])
    added = suite_in(content, name, path).cases[-1]
    assert (added.id, added.steps[0].prompt, added.steps[0].expected, added.scenario.critical) == (
        "new",
        "no",
        "1.10",
        True,
    )
    assert b"\r\n" not in content or b"\n" not in content.replace(b"\r\n", b"")


def test_a_comment_stays_with_the_key_below_it(tmp_path):
    (path := tmp_path / "suite.yaml").write_text(LAYOUTS["nested.yaml"])
    assert with_scenarios(path, [NEW]).endswith(b"\n\n# for all\nchecks:\n- contains: t\n")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("one.yaml", "prompt: tea?\n"),
        ("one.json", '{"prompt": "tea?"}'),
        ("only.json", '{"checks": [{"contains": "t"}]}'),
        ("broken.yaml", "- [tea"),
        ("whole.jsonl", '{"scenarios": ["tea?"]}'),
        ("suite.txt", "tea?"),
    ],
)
def test_a_file_that_cannot_take_it_is_refused(tmp_path, name, text):
    (path := tmp_path / name).write_text(text)
    with pytest.raises(BadInput):
        with_scenarios(path, [NEW])


@given(
    st.text(min_size=1).filter(lambda text: as_typed(text).strip()),
    st.sampled_from(["nested.yaml", "flow.yaml", "list.json", "lines.jsonl"]),
)
def test_any_prompt_stays_text(tmp_path_factory, prompt, name):
    (path := tmp_path_factory.getbasetemp() / name).write_text(LAYOUTS[name])
    assert suite_in(with_scenarios(path, [NEW | {"prompt": prompt}]), name, path).cases[-1].steps[0].prompt == prompt


def test_no_cell_becomes_a_formula(tmp_path):
    assert b", =1+1," in with_scenarios(tmp_path / "new.csv", [NEW | {"prompt": "=1+1"}])


@pytest.mark.parametrize(
    ("text", "cleaned"),
    [
        (PRIVATE, CLEAN),
        (
            "Dr. Quill of 12 Mill Lane, 078-05-1120, (555) 010-4477",
            "Dr. [name 1] of [address 1], [id number 1], [phone 1]",
        ),
        ("GB82 WEST 1234 5698 7654 32 from 203.0.113.9.", "[account 1] from [ip address 1]."),
        ("password: hunter2, my PIN is 4321.", "password: [redacted], my PIN is [redacted]."),
        ("Bearer abcdefghijklmnop at https://u:pw@localhost", "Bearer [redacted] at https://[redacted]@localhost"),
        ("a@b.example, c@d.example, A@B.example", "person1@example.com, person2@example.com, person1@example.com"),
        ("my card ending in 7447", "my card ending in [card 1]"),
        ("Ask Zed Ltd", "Ask [redacted 1]"),
        *((text, text) for text in ("Order 1234567890123 of 2026-05-01 cost 1,299.00", "My password is wrong, v1.2.3")),
    ],
)
def test_personal_details_give_way_to_stand_ins(text, cleaned):
    assert Anonymiser(Secrets(), ["zed ltd"], text).text(text) == cleaned


def test_a_failure_becomes_a_scenario_that_gates_on_its_own(gate, cloud):
    cloud.scripts[PRIVATE] = cloud.scripts[CLEAN] = Script("Wrong.", score=0)
    gate.run(
        [
            {"id": "bad", "prompt": PRIVATE, "not_contains": ["x@y.example", "4111 1111 1111 1111"]},
            {"id": "good", "prompt": "tea?"},
        ],
        **QUICK,
    )
    (golden := Path("golden.yaml")).write_text("# Ours\n" + "".join(f"- fine {n}?\n" for n in range(9)))
    golden.chmod(0o640)
    Path("link.yaml").symlink_to(golden)
    assert gate.run(dataset=golden, output_dir="other", **QUICK).status == PASS

    first, second = (cli("promote", "bad", "--to", "link.yaml", "--expected", "Hello Ada") for _ in range(2))

    added = load_suite(golden).cases[-1]
    assert (first.exit_code, second.exit_code, len(load_suite(golden).cases)) == (0, 0, 10)
    assert (added.steps[0].prompt, added.steps[0].expected, added.forbidden) == (
        CLEAN,
        "Hello [name 2]",
        ["x@y.example", "[card 1]"],
    )
    assert [added.scenario.metadata["origin"][key] for key in ("scenario", "commit")] == ["bad", HEAD]
    assert stat.S_IMODE(golden.stat().st_mode) == 0o640
    assert gate.run(dataset=golden, output_dir="other", **QUICK).status == FAIL


def test_a_scenario_keeps_its_identity_turns_and_checks(gate, cloud):
    turns = [{"prompt": "one", "number": "1.5", "tolerance": "2%"}, {"prompt": "two", "new_session": True}]
    suite = {
        "checks": [{"max_tokens": 9000}],
        "scenarios": [{"id": "s", "turns": turns, "as": {"default": [{"equals": "x"}]}}],
    }
    gate.run(suite, **QUICK)

    assert cli("promote", "s@default", "--to", "new.yaml").exit_code == 0

    (old,), (new,) = (load_suite(Path(name)).cases for name in ("suite.json", "new.yaml"))
    assert (new.identity, new.steps, new.checks) == (old.identity, old.steps, old.checks)
    Path("suite.json").unlink()
    assert "Promote from a checkout" in cli("promote", "s@default", "--to", "other.yaml").output


def test_a_production_session_is_read_from_cloudwatch(gate, cloud):
    for session, prompt in (("customer-0001", "Hello"), ("customer-0001", PRIVATE), ("customer-00012", "Another's")):
        for document in StrandsTurn(session, prompt, "Wrong.").documents:
            cloud.logs.put(GROUP if "body" in document else "aws/spans", document)
    options = "--runtime-arn", AGENT_ARN, "--to", "golden.jsonl", "--assertion", "It confirms the booking"

    assert cli("promote", "--session", "customer-0001", *options).exit_code == 0

    (added,) = load_suite(Path("golden.jsonl")).cases
    assert [step.prompt for step in added.steps] == ["Hello", CLEAN]
    assert added.scenario.metadata["origin"]["session"] == "customer-0001"
    assert "Wrong" not in Path("golden.jsonl").read_text()
    assert cli("promote", "--session", "customer-0002", *options).exit_code == 2
    assert cli("promote", "--session", 'x" or 1 = "1', *options).exit_code == 2


def test_decisions_become_admission_samples(gate):
    def ruled(status, target):
        return Judgement(evaluator="clear", kind=Kind.QUALITY, status=status, target=target, model="judge")

    found = findings([1])
    trial = Trial(subject={"reply": PRIVATE}, judgements=(ruled(Status.FAIL, "/reply"), ruled(Status.FAIL, None)))
    report = conclude(found.replace(scenarios=(found.scenarios[0].replace(trials=(trial,)),)))
    Path("report.json").write_text(report.model_dump_json())

    def promote(*decisions):
        listed = [
            {"scenario": "s0", "repeat": 1, "judgement": n, "evaluator": "clear", "decision": d}
            for n, d in enumerate(decisions)
        ]
        Path("d.json").write_text(
            json.dumps({"format": 1, "started": report.run.started.isoformat(), "decisions": listed})
        )
        return cli(
            "promote", "--report", "report.json", "--decisions", "d.json", "--samples", "s.jsonl", "--by", "QA"
        ).exit_code

    assert [promote("confirm", "reject"), promote("confirm"), promote("reject")] == [0, 0, 2]
    samples = [json.loads(line) for line in Path("s.jsonl").read_text().splitlines()]
    assert [(s["assertion"], s["expected"], s["item"], s["subject"], s["labelled_by"]) for s in samples] == [
        ("clear", "fail", "/reply", {"reply": CLEAN}, "QA"),
        ("clear", "pass", None, {"reply": CLEAN}, "QA"),
    ]


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ("--to new.yaml", "Say what to promote"),
        ("bad", "Say where it goes"),
        ("good --to new.yaml", "Nothing failed in good"),
        ("bda --to new.yaml", "Did you mean bad?"),
        ("bad --samples s.jsonl", "--by"),
        ("bad --to new.yaml --samples s.jsonl --by QA", "rubric judge"),
    ],
)
def test_a_mistake_is_named_and_changes_nothing(gate, cloud, arguments, said):
    cloud.scripts["bad?"] = Script(score=0)
    gate.run([{"id": name, "prompt": f"{name}?"} for name in ("good", "bad")], **QUICK)
    result = cli("promote", *arguments.split())
    assert (result.exit_code, Path("new.yaml").exists()) == (2, False)
    assert said in result.output


def test_a_skipped_scenario_is_refused_as_skipped():
    with pytest.raises(BadInput, match="not-played was skipped"):
        failed_in(mishaps(), ["not-played"])
