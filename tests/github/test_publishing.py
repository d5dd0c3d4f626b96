"""The comment, the summary, the log and the JUnit file."""

import json
import re
import threading
from xml.etree import ElementTree

import cmarkgfm
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gate.report.text import markdown_code, markdown_prose
from tests.fakes.cloud import INVOKE, TAP_KEY, Script
from tests.fakes.github import HEAD, NUMBER
from tests.fakes.server import Response
from tests.fakes.spans import StrandsTurn, Use
from tests.harness import BAD_INPUT, FAIL, INCONCLUSIVE, PASS

COMMENTS = f".*/issues/{NUMBER}/comments"
UNRULY = "x | y\r::warning::forged\n##[error]forged @someone #1 `` <b>![i](https://a.example/i) <!-- \x00\u202e"


@pytest.fixture
def run(gate):
    return lambda suite=("tea?",), **inputs: gate.run(
        suite, **{"evaluators": "correctness", "tap_key": TAP_KEY} | inputs
    )


def test_a_comment_deep_in_a_busy_thread_is_updated_and_a_pasted_marker_ignored(run, cloud):
    run()
    (ours,) = cloud.github.posted
    cloud.github.comments.clear()
    for body in [ours, *["Nice."] * 131]:
        cloud.github.add(body, "contributor")
    cloud.github.add(ours)
    cloud.scripts["tea?"] = Script(score=0)

    run()

    assert cloud.github.comments[0]["body"] == ours
    assert ["evaluation: fail" in body for body in cloud.github.posted] == [True]


def test_each_gate_keeps_its_own_comment_and_bad_input_replaces_its_pass(run, gate, cloud):
    run()
    run(comment_key=1)
    gate.variables["JOB"] = "other"
    run()
    run(threshold="high")
    assert ["bad input" in body for body in cloud.github.posted] == [False, False, True]


def test_the_comment_says_running_while_the_agent_is_asked(run, cloud):
    shown, posted = [], threading.Event()
    cloud.on(COMMENTS, lambda call: posted.set() if call.method == "POST" else None)
    cloud.on(INVOKE, lambda _: shown.append(posted.wait(5)))

    run()

    assert all(shown)
    assert "evaluation: running" in next(c for c in cloud.received(COMMENTS) if c.method == "POST").body["body"]
    assert ["evaluation: pass" in body for body in cloud.github.posted] == [True]


def test_the_actions_withdraw_step_asks_nothing_and_takes_down_the_pass(run, gate, cloud):
    run()
    gate.variables |= {"RUN_ID": "51", "ACTION": "last"}
    asked = len(cloud.prompts)

    assert gate.run(runtime_arn=None, withdraw="true").status == INCONCLUSIVE

    assert len(cloud.prompts) == asked
    assert ["no verdict" in body and "✅" not in body for body in cloud.github.posted] == [True]


def test_an_older_run_does_not_overwrite_a_newer_one(run, gate, cloud):
    run()
    newer = cloud.github.posted
    gate.variables |= {"RUN_ID": "49", "RUN_ATTEMPT": "2"}
    cloud.scripts["tea?"] = Script(score=0)
    assert run().status == FAIL
    assert cloud.github.posted == newer

    gate.variables["RUN_ID"], gate.event["pull_request"]["head"]["sha"] = "51", "0d" * 20
    run()
    assert cloud.github.posted == newer
    cloud.github.head = "0d" * 20
    run()
    assert cloud.github.posted != newer


@pytest.mark.parametrize(("score", "status"), [(1, PASS), (0, FAIL)])
def test_a_comment_that_cannot_be_posted_changes_no_verdict(run, cloud, score, status):
    cloud.scripts["tea?"] = Script(score=score)
    cloud.on(
        COMMENTS, lambda call: Response({"message": "Resource not accessible"}, 403) if call.method == "POST" else None
    )
    outcome = run()
    assert outcome.status == status
    assert "pull-requests: write" in outcome.log
    assert "Correctness" in outcome.summary


def test_a_post_that_went_through_with_an_error_is_not_doubled(run, cloud):
    cloud.on(
        COMMENTS,
        lambda call: cloud.github.add(call.body["body"]) and Response({}, 502) if call.method == "POST" else None,
    )
    run()
    assert len(cloud.github.posted) == 1


@pytest.mark.parametrize(
    ("name", "event"),
    [
        ("push", {}),
        ("workflow_dispatch", {}),
        ("issue_comment", {"issue": {"number": NUMBER, "pull_request": {}}}),
        ("merge_group", {"merge_group": {"head_ref": f"refs/heads/gh-readonly-queue/main/pr-{NUMBER}-{HEAD}"}}),
        ("workflow_run", {"workflow_run": {"head_sha": HEAD, "pull_requests": [{"number": NUMBER}]}}),
        (
            "workflow_run",
            {
                "workflow_run": {
                    "head_sha": HEAD,
                    "head_branch": "fix",
                    "pull_requests": [],
                    "head_repository": {"owner": {"login": "fork"}},
                }
            },
        ),
    ],
)
def test_the_pull_request_is_found_on_other_events(run, gate, cloud, name, event):
    gate.event, gate.variables = (
        event,
        gate.variables | {"EVENT_NAME": name, "SHA": "3c" * 20 if name in ("workflow_run", "issue_comment") else HEAD},
    )
    assert HEAD[:7] in run().summary
    assert len(cloud.github.posted) == 1


def test_a_push_that_heads_no_pull_request_gets_no_comment(run, gate, cloud):
    gate.event, gate.variables = {}, gate.variables | {"EVENT_NAME": "push", "SHA": "3c" * 20}
    assert run().status == PASS
    assert not cloud.github.posted
    run(pull_request=NUMBER)
    assert cloud.github.posted


def test_a_public_repository_shows_conversation_text_only_on_request(run, gate, cloud):
    gate.event["repository"]["private"] = False
    cloud.scripts["private question"] = Script(
        "private reply", results={"Builtin.Correctness": {"value": 0, "explanation": "private reason"}}
    )
    (gate.workspace / "own.j2").write_text("{{ report }} {{ worst }}")
    suite = [{"id": "order", "prompt": "private question", "contains": "private wish"}]

    for template in (None, "own.j2"):
        outcome = run(suite, template=template)
        assert "order" in outcome.summary
        assert "private " not in outcome.log + outcome.summary + cloud.github.posted[0]
    assert "private reply" in run(suite, show_text="true").summary


def test_no_part_of_a_secret_or_forbidden_value_is_shown(run, gate, cloud):
    cloud.scripts["long"] = Script("x" * 70 + TAP_KEY, [Use(result=json.dumps({"name": "José"}))])
    cloud.scripts["ssn"] = Script("123-45-6789")
    suite = [
        {"prompt": "long", "equals": "No", "not_contains": ["45", "José"]},
        {"prompt": "ssn", "not_matches": r"\d{3}-\d\d-\d{4}"},
    ]

    outcome = run(suite)

    shown = (
        json.dumps([turn for s in outcome.report["scenarios"] for turn in s["trials"][0]["turns"]]) + outcome.summary
    )
    assert not re.search("tap-key|-6789|Jos", shown)


def test_unruly_text_stays_text_everywhere(run, gate, cloud):
    cloud.scripts[UNRULY] = Script(UNRULY, results={"Builtin.Correctness": {"value": 0, "explanation": UNRULY}})

    outcome = run([{"id": UNRULY, "prompt": UNRULY, "checks": [{"contains": "tea", "name": UNRULY}]}])

    assert "##[" not in outcome.log
    assert not re.search(r"^\s*::warning::forged", outcome.log.replace("\r", "\n"), re.M)
    html = re.sub(r"<code>.*?</code>", "", cmarkgfm.github_flavored_markdown_to_html(outcome.summary))
    assert not re.search(r"<img|<b>|a\.example/i\"|@someone|#1", html)
    assert cloud.github.posted[0].count("<!--") == 1
    assert ElementTree.parse(gate.workspace / "eval-results/junit.xml").getroot().get("failures") == "2"


@given(
    st.text(st.sampled_from("|`\\<>&![]()*_~#@:/\n\r -1.aw$"), max_size=25),
    st.sampled_from([markdown_code, markdown_prose]),
)
def test_any_text_stays_in_its_cell_and_makes_no_markup(text, escape):
    html = cmarkgfm.github_flavored_markdown_to_html(f"| a | b |\n|--|--|\n| {escape(text)} | end |")
    assert re.findall(r"<(\w+)", html.partition("<tbody>")[2].replace("<code>", "")) == ["tr", "td", "td"]
    assert "<td>end</td>" in html


def test_five_hundred_failures_fit_in_a_comment(gate, cloud):
    long = "長" * 2000
    (gate.workspace / "a.json").write_text(
        json.dumps({f"s{n}": StrandsTurn(f"s{n}", long, long).documents for n in range(500)})
    )
    suite = [{"session_id": f"s{n}", "checks": [{"contains": "tea", "name": f"{n}{long[:290]}"}]} for n in range(500)]

    assert gate.run(suite, traces="a.json", evaluators="none").status == FAIL

    (comment,) = cloud.github.posted
    assert len(comment.encode()) < 65_536
    assert comment.startswith("<!-- agentcore-eval")
    assert "evaluation: fail" in comment
    assert "https://github.example/example/shop/actions/runs/50" in comment


def test_a_failing_scenario_is_annotated_on_its_line(run, cloud):
    cloud.scripts["milk?"] = Script(score=0)
    outcome = run("- prompt: tea?\n\n- id: 'a,b: c'\n  prompt: milk?\n")
    assert "::error title=a%2Cb%3A c,file=suite.yaml,line=3::Correctness. The judge gives 0." in outcome.log


def test_junit_is_red_exactly_when_the_gate_is(run, gate, cloud):
    cloud.scripts["p0"] = Script(score=0)

    def counts(suite):
        run(suite)
        root = ElementTree.parse(gate.workspace / "eval-results/junit.xml").getroot()
        return [root.get(name) for name in ("tests", "failures", "errors")]

    assert counts([f"p{n}" for n in range(5)]) == ["6", "0", "0"]
    assert counts(["p0", "p1"]) == ["3", "2", "0"]
    cloud.scripts["p0"] = Script(results={"Builtin.Correctness": []})
    assert counts(["p0", "p1"]) == ["3", "0", "2"]


def test_cost_and_latency_are_reported(run):
    cost = run(["a", "b"], agent_price="3/15").report["cost"]
    assert (cost["agent_tokens"], cost["agent_dollars"]) == ({"input": 400, "output": 40}, 0.0018)
    assert (cost["judge_tokens"], cost["judge_dollars"]) == ({"input": 1000, "output": 100}, 0.0036)
    assert 0 < cost["p50"] <= cost["p95"]


def test_a_template_extends_the_comment_in_a_sandbox(run, gate):
    template = gate.workspace / "own.j2"
    template.write_text(
        '{% extends "comment.md.j2" %}{% block footer %}{{ super() }}**Ask** {{ "<team>" }}{% endblock %}'
    )
    assert run(template="own.j2").summary.endswith("</sub>\n**Ask** &lt;team&gt;\n")

    for unsafe in (
        "{{ report.__class__.__mro__ }}",
        '{% include "../pyproject.toml" %}',
        "{{ report.parse_file('eval-results/report.json').verdict }}",
        "{{ report['model_fields'] }}",
        "{{ (report | attr('parse_raw')) }}",
    ):
        template.write_text(unsafe)
        outcome = run(template="own.j2")
        assert (outcome.status, "the standard comment is used" in outcome.log) == (PASS, True)

    template.write_text("{% if %}")
    assert run(template="own.j2").status == BAD_INPUT


def test_a_public_repositorys_comment_promises_no_files_since_none_are_uploaded(run, gate, cloud):
    gate.event["repository"]["private"] = False
    cloud.scripts.update({f"{n}?": Script(score=0) for n in range(12)})

    summary = run([f"{n}?" for n in range(12)]).summary

    assert re.findall(r"\[(.*?)]\((.*?)\)", summary) == [("Run", "https://github.example/example/shop/actions/runs/50")]
    assert not re.search(r"report\.json|report files", summary)
