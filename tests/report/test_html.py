"""report.html as it is written. What its script does is in test_browser.py."""

import base64
import hashlib
import json
import re
from html.parser import HTMLParser

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from jinja2 import DictLoader, Environment

from gate.model.results import Findings, Kind, Report, Run, Status, unmeasured
from gate.parsing.decisions import read_decisions
from gate.report import overview
from gate.report.html import page
from gate.report.markdown import Markdown
from gate.report.page_data import page_data
from gate.report.templating import CompiledTemplates
from gate.verdict import cost
from gate.verdict.conclude import conclude
from tests.fakes.cloud import Script
from tests.fakes.server import Response
from tests.harness import FAIL, INCONCLUSIVE, PASS, ROOT
from tests.pages import CORRECT, GOAL, HOSTILE, STARTED, check, hostile, report_of, scenario, scored, shop, suite_of

MANUAL = (ROOT / "docs/reports.md").read_text()


class Page(HTMLParser):
    def __init__(self, report):
        super().__init__()
        self.source, self.elements = page(report).decode(), []
        self.feed(self.source)

    def handle_starttag(self, tag, attributes):
        self.elements.append((tag, dict(attributes)))

    def inside(self, start):
        return re.search(f"<{start}>(.*?)</{start.split()[0]}>", self.source, re.S)[1]

    def words(self, start):
        return " ".join(re.sub("<[^>]*>", " ", self.inside(start)).split())

    @property
    def shape(self):
        return [(tag, list(attributes)) for tag, attributes in self.elements]

    @property
    def scenarios(self):
        return list(map(json.loads, self.inside('script type="application/jsonl" id="data"').strip().split("\n")))[1:]


def standings(report):
    return {summary.kind: summary.state for summary in overview.classes(report, overview.gates(report))}


@pytest.mark.parametrize(
    ("script", "status", "heading"),
    [(Script(), PASS, "Pass"), (Script(score=0), FAIL, "Fail"), (Script(lost=True), INCONCLUSIVE, "Inconclusive")],
)
def test_every_verdict_has_its_page(gate, cloud, script, status, heading):
    cloud.scripts["tea?"] = script

    assert gate.run(["tea?"], trace_timeout=0.3 if script.lost else 10).status == status
    assert f"<h1>{heading}</h1>" in (gate.workspace / "eval-results/report.html").read_text()


def test_a_fault_in_the_page_costs_neither_the_verdict_nor_leaves_an_old_pass(gate, cloud, monkeypatch, caplog):
    assert gate.run(["tea?"]).status == PASS
    cloud.scripts["tea?"] = Script(score=0)
    monkeypatch.setattr("gate.report.html.SCRIPTS", ("missing.js",))

    outcome = gate.run(["tea?"])

    assert (outcome.status, outcome.outputs["verdict"]) == (FAIL, "fail")
    assert "Agent evaluation: fail" in cloud.github.posted[0]
    assert "report.html could not be made (FileNotFoundError)" in outcome.log + caplog.text
    assert not (gate.workspace / "eval-results/report.html").exists()


def test_a_forbidden_value_is_not_in_the_page(gate, cloud):
    cloud.scripts["salary?"] = Script("She earns 91234.")

    gate.run([{"id": "pay", "prompt": "salary?", "checks": [{"not_contains": "91234"}]}], evaluators="none")

    written = (gate.workspace / "eval-results/report.html").read_text()
    assert "She earns [redacted]." in written
    assert "earns 91234" not in written


def test_the_policy_allows_only_the_pages_own_script_and_style():
    shown = Page(shop())
    (policy,) = (attributes["content"] for _, attributes in shown.elements if "http-equiv" in attributes)
    rules = dict(rule.split(" ", 1) for rule in policy.split("; "))

    assert rules["default-src"] == rules["base-uri"] == rules["form-action"] == "'none'"
    for rule, start in (("script-src", 'script type="module"'), ("style-src", "style")):
        digest = base64.b64encode(hashlib.sha256(shown.inside(start).encode()).digest()).decode()
        assert rules[rule] == f"'sha256-{digest}'"
    references = {a.get("href") or a.get("src") or a.get("style") for _, a in shown.elements} - {None}
    assert {reference.partition("=")[0] for reference in references} == {"#scenarios", "#scenario"}


@settings(max_examples=15)
@given(
    st.lists(st.sampled_from(["<", "</script>", "<!--", '"', "'", ">", "&", "\\", "\0", "\n", "\u2028"]), min_size=1)
)
@example([HOSTILE])
def test_no_text_changes_the_shape_of_the_page(pieces):
    text = "".join(pieces)
    shown = Page(hostile(text))

    assert shown.shape == Page(hostile("plain")).shape
    assert shown.scenarios[0]["trials"][0]["turns"][0]["reply"] == text


def test_half_a_character_from_an_agent_or_a_judge_costs_no_report(gate, cloud):
    judged = {CORRECT: {"value": 1, "explanation": "Fine \ud83d"}}
    cloud.scripts["tea?"] = Script("Hello", response=Response("Hello \ud83d"), results=judged)

    assert gate.run(["tea?"]).status == PASS
    assert '"reply":"Hello ' in (gate.workspace / "eval-results/report.html").read_text()


def test_the_four_classes_stand_apart():
    assert standings(shop()) == {
        Kind.CODE: "pass",
        Kind.BEHAVIOUR: "pass",
        Kind.QUALITY: "fail",
        Kind.COST: "not covered",
    }


def test_only_what_was_measured_and_gates_is_verified():
    shown = Page(shop())
    verified, uncovered = (shown.words(f'section class="card gates" id="{n}"') for n in ("verified", "not-covered"))

    assert "contains 4 passed" in verified
    assert not re.search("Correctness|Faithfulness|tone.warm", verified)
    assert "Faithfulness applied to no scenario" in uncovered
    assert "tone.warm advisory" in uncovered
    assert "GoalSuccessRate: 1 of 7 not scored" in uncovered
    assert "Cost and latency: nothing gates it" in uncovered


@pytest.mark.parametrize(
    ("judgement", "standing"),
    [
        (check("x"), "pass"),
        (check("x", advisory=True), "not covered"),
        (check("x", Status.NOT_APPLICABLE), "not covered"),
        (check("x", Status.UNDETERMINED), "undecided"),
        (check("x", Status.FAIL), "fail"),
    ],
)
def test_a_check_counts_alike_in_a_scenario_and_on_the_run(judgement, standing):
    on_the_run = conclude(Findings(run=Run(started=STARTED), judgements=(judgement,)))
    assert standings(report_of(scenario("a", judgement)))[Kind.CODE] == standings(on_the_run)[Kind.CODE] == standing


def test_a_passing_mean_is_not_verified_while_a_critical_scenario_fails():
    others = (scenario(str(n), scored(CORRECT, 1)) for n in range(9))
    report = report_of(scenario("vital", scored(CORRECT, 0), critical=True), *others)

    assert (report.evaluators[0].status, report.verdict) == ("pass", "fail")
    assert standings(report)[Kind.QUALITY] == "fail"


def test_an_advisory_failure_can_be_found_although_its_scenario_passes():
    _, found = page_data(report_of(scenario("a", check("x"), check("tone", Status.FAIL, advisory=True))))
    assert (found["state"], found["flags"]) == ("pass", ["advisory failure"])


def test_a_run_that_never_started_says_why():
    report = conclude(Findings(run=Run(started=STARTED), judgements=(unmeasured("run", "The deployment failed."),)))
    shown = Page(report)

    assert "Inconclusive The deployment failed." in shown.words('header data-status="inconclusive"')
    assert "Nothing was verified." in shown.source
    assert "nothing gates" not in shown.source
    assert set(standings(report).values()) == {"undecided"}


def test_no_score_is_rounded_across_its_threshold():
    shown = Page(report_of(scenario("close", scored(CORRECT, 0.7996))))

    assert shown.inside("strong") == "0.7996"
    assert shown.scenarios[0]["scores"] == [{"value": 0.7996, "text": "0.7996", "low": True}]


def test_a_score_of_zero_differs_from_a_missing_one_and_from_one_that_does_not_apply():
    judgements = {"zero": scored(GOAL, 0), "lost": unmeasured(GOAL, "Timed out.", Kind.QUALITY), "other": check("x")}
    _, *scenarios = page_data(report_of(*(scenario(*pair) for pair in judgements.items()), evaluators=(GOAL,)))

    assert {s["id"]: s["scores"] for s in scenarios} == {
        "zero": [{"value": 0, "text": "0.00", "low": True}],
        "lost": [{"text": "—"}],
        "other": [None],
    }


def test_the_chart_puts_each_mark_where_its_number_is():
    report = shop()
    first = dict(reversed([(attributes.get("class"), attributes) for _, attributes in Page(report).elements]))

    assert (first["dot"]["cx"], first["threshold"]["x1"], first["before"]["cx"]) == ("75.00%", "80.00%", "96.00%")
    assert first["interval"]["x"] == f"{report.evaluators[0].spread.interval[0]:.2%}"


def test_history_ends_with_this_run_and_keeps_its_gaps():
    trends = overview.trends(shop())

    assert list(trends) == [CORRECT, GOAL]
    assert [point.score for point in trends[CORRECT]] == [0.83, 0.88, 0.86, None, 0.92, 0.9, 0.94, 0.96, 0.75]
    assert Page(shop()).source.count('class="path"') == 6 + 8


def test_more_scenarios_add_data_but_no_elements():
    small, large = Page(suite_of(100)), Page(suite_of(1000))

    assert small.shape == large.shape
    assert len(large.source) - len(small.source) < 1000 * 1000
    assert [s["state"] for s in large.scenarios] == ["fail"] * 100 + ["pass"] * 900


def test_compiled_templates_are_used_again_only_while_nothing_has_changed(tmp_path, monkeypatch):
    module, kept = tmp_path / "module.py", tmp_path / "__pycache__"

    def rendered(source, **options):
        module.write_text(repr(options))
        environment = Environment(loader=DictLoader({"t": source}), bytecode_cache=CompiledTemplates(module), **options)
        return environment.get_template("t").render(text="<")

    assert rendered("{{ text }}") == "<"  # although there is no folder to keep it in
    kept.mkdir()
    assert rendered("{{ text }}") == "<"
    with monkeypatch.context() as patch:
        patch.setattr(Environment, "compile", lambda *_: pytest.fail("It was compiled again."))
        assert rendered("{{ text }}") == "<"
    assert rendered("{{ text }}", autoescape=True) == "&lt;"
    assert rendered("{{ text }}!", autoescape=True) == "&lt;!"
    (file,) = kept.iterdir()
    file.write_bytes(file.read_bytes()[:20])
    assert rendered("{{ text }}!", autoescape=True) == "&lt;!"


def documented(language):
    return re.search(f"```{language}\n(.*?)```", MANUAL, re.S)[1]


def test_the_manuals_decisions_load(tmp_path):
    (tmp_path / "decisions.json").write_text(documented("json"))
    (reviewed,) = read_decisions(tmp_path / "decisions.json", shop())
    assert (reviewed.judgement.evaluator, reviewed.truth) == ("policy.followed", Status.FAIL)


def test_the_manuals_template_extends_the_comment(tmp_path):
    (tmp_path / "own.j2").write_text(documented("jinja"))

    comment = Markdown(own_template=tmp_path / "own.j2").render(shop(), warn=pytest.fail)

    assert "`Builtin.Correctness` is at 0.75. See the runbook." in comment
    assert "Worst scenarios" in comment
    assert "Cost and latency" not in comment


def test_the_manual_has_every_field_block_and_price():
    blocks = re.findall(r"{% block (\w+)", (ROOT / "templates/comment.md.j2").read_text())
    prices = [f"${price:.2f}" for price in (*cost.BUILTIN_PER_MILLION, cost.CUSTOM_PER_EVALUATION * 1000)]
    names = [f"`{name}`" for name in (*Report.model_fields, *blocks)]

    assert [each for each in (*names, *prices, f"{cost.BATCH_DISCOUNT:.0%}") if each not in MANUAL] == []
