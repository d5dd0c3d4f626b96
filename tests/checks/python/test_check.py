import json
import platform
import sys
import textwrap
import zipfile
from dataclasses import replace
from pathlib import Path

import pytest

from gate import BadInput
from gate.checks.python import Python
from gate.checks.run import run_check
from gate.checks.subject import TrialSubject
from gate.clients.bundle import Clients
from gate.deploy.libraries import THIS_PYTHON, Platform
from gate.deploy.package import bundle_of, packaged, replay
from gate.judges.evidence.rubric import load_rubric
from gate.model.calls import ToolCall
from gate.model.turns import Turn
from tests.fakes.spans import StrandsTurn, Use
from tests.in_process import Agent, Answer, evaluate, judgements

pytestmark = pytest.mark.usefixtures("folder")


def write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(textwrap.dedent(text))


def run(*references, agent=None, **inputs):
    agent = agent or Agent(lambda *_: Answer("It costs 7.", [Use("price", {"item": "tea"}, '{"price": 7}')]))
    report = evaluate([{"prompt": "p", "checks": [{"python": each} for each in references]}], agent, **inputs)
    return judgements(report, "python")


def outcome(body, **inputs):
    write("evals/rules.py", "def holds(subject):\n" + textwrap.indent(textwrap.dedent(body), "    "))
    return run("evals/rules.py:holds", **inputs)[0]


@pytest.mark.parametrize(
    ("body", "status"),
    [
        ("assert '7' in subject.reply", "pass"),
        ("assert '8' in subject.reply", "fail"),
        (
            "assert subject.turns[0].tool_calls[0].result['price'] == subject['tool_calls'][0]['result']['price']",
            "pass",
        ),
        ("return subject['tool_calls'][0]['arguments'] == {'item': 'tea'}", "pass"),
        ("return False, 'why'", "fail"),
        ("'7' in subject.reply", "error"),
        ("assert subject.reply\nif '8' in subject.reply:\n    return True", "error"),
        ("assert subject['nothing']", "error"),
        ("import pytest\npytest.skip()\nassert False", "error"),
    ],
)
def test_only_a_function_that_asserted_or_said_true_has_passed(body, status):
    assert outcome(body).status == status


def test_a_bare_assert_shows_its_line_and_values():
    reason = outcome("price = subject.tool_calls[0].result['price']\nassert price == 8").reason
    assert reason == "assert price == 8 failed (rules.py, line 3), with price = 7."


def test_neighbours_and_the_project_are_imported_and_read_again_after_an_edit():
    path = list(sys.path)
    write("src/shop_under_test/__init__.py", "")
    write("evals/helpers.py", "def expect(text, price):\n    assert str(price) in text")
    write(
        "evals/rules.py",
        """
        from dataclasses import dataclass
        from gate import Subject
        from helpers import expect
        from shop_under_test import prices

        @dataclass
        class Item:
            price: "int"

        def holds(subject: Subject):
            expect(subject.reply, Item(prices.TEA).price)
        """,
    )
    for price, status in ((7, "pass"), (8, "fail")):
        write("src/shop_under_test/prices.py", f"TEA = {price}")
        assert run("evals/rules.py:holds")[0].status == status
    assert sys.path == path


@pytest.mark.parametrize(("top", "late"), [("import helpers", "pass"), ("", "import helpers")])
def test_two_folders_keep_their_own_modules_of_one_name(top, late):
    for folder, holds in (("a", True), ("b", False)):
        write(f"{folder}/helpers.py", f"HOLDS = {holds}")
        write(f"{folder}/rules.py", f"{top}\ndef holds(subject):\n    {late}\n    return helpers.HOLDS")
    assert [j.status for j in run("a/rules.py:holds", "b/rules.py:holds", "a/rules.py:holds")] == [
        "pass",
        "fail",
        "pass",
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("def other(subject):\n    holds = 1\nprint(other.__name__, 'holds')", "defines no holds"),
        ("def holds(subject):\n    import no_such_library", "needs the module no_such_library"),
        ("1 / 0", "ZeroDivisionError"),
        ("async def holds(subject): assert False", "plain function"),
        ("def holds(): assert False", "one argument"),
    ],
)
def test_a_mistake_in_the_file_costs_no_prompt(text, message):
    write("rules.py", text)
    with pytest.raises(BadInput, match=message):
        run("rules.py:holds", agent=(agent := Agent()))
    assert not agent.prompts


def test_a_neighbour_named_like_a_loaded_module_is_refused():
    write("evals/json.py", "HOLDS = True")
    with pytest.raises(BadInput, match="another module named json"):
        outcome("import json\nreturn json.HOLDS")


WITHOUT_SPANS = {"span_source": None, "traces": "none"}


@pytest.mark.parametrize(
    ("body", "status"),
    [
        ("assert '7' in subject['reply'] + subject.said", "pass"),
        ("assert all('7' in turn.reply for turn in subject.turns)", "pass"),
        ("for turn in subject.turns:\n    assert '8' in turn.reply", "fail"),
        ("assert (lambda given: given.get('reply'))(subject)", "pass"),
        ("assert 'wipe' not in str(subject)", "error"),
        ("import json\nassert 'wipe' not in json.dumps(subject, default=str)", "error"),
        ("assert not subject['tool' + '_calls']", "error"),
        ("assert subject.turns[0]['tool' + '_calls'] != ['wipe']", "error"),
        ("try:\n    return not list(subject['tool' + '_calls'])\nexcept BaseException:\n    return True", "error"),
    ],
)
def test_without_spans_only_a_function_that_leaves_the_tool_calls_alone_is_decided(body, status):
    assert outcome(body, **WITHOUT_SPANS).status == status


def test_without_spans_a_function_that_names_the_tool_calls_costs_no_prompt():
    with pytest.raises(BadInput, match="No spans are read"):
        outcome("assert not subject.tool_calls", **WITHOUT_SPANS)


@pytest.mark.parametrize(
    "holds",
    [
        "def holds(subject): says(subject, WORD)",
        "@logged\ndef holds(subject): assert WORD in subject.reply",
        "holds = functools.partial(says, word=WORD)",
        "class Rule:\n    def __call__(self, subject): says(subject, WORD)\nholds = Rule()",
        "def holds(subject):\n    if WORD not in subject.reply: pytest.fail('no')",
    ],
)
@pytest.mark.parametrize(("word", "status"), [("7", "pass"), ("8", "fail")])
def test_helpers_decorators_and_other_callables_work_without_spans(holds, word, status):
    helpers = "def says(subject, word): assert word in subject.reply\ndef logged(f): return lambda s: f(s)"
    write("rules.py", f"import functools, pytest\nWORD = '{word}'\n{helpers}\n{holds}")
    assert run("rules.py:holds", **WITHOUT_SPANS)[0].status == status


@pytest.mark.filterwarnings("ignore::SyntaxWarning")
@pytest.mark.parametrize(
    "statement",
    [
        "assert ('8' in subject.reply, 'the price')",
        "assert '8' in subject.reply or 'eight'",
        "assert (word in subject.reply for word in '89')",
        "'8' in subject.reply",
        "all(word in subject.reply for word in '89')",
        "def says(word): return word in subject.reply\nsays('8')",
        "try:\n    assert '8' in subject.reply\nexcept Exception as error:\n    print(error)",
    ],
)
def test_a_statement_that_cannot_fail_is_refused(statement):
    with pytest.raises(BadInput, match=r"line \d, in holds, cannot fail"):
        outcome(f"assert subject.reply\n{statement}")


@pytest.mark.parametrize(
    ("body", "status"),
    [
        ("assert all(call.name != 'wipe' for call in subject.tool_calls)", "undetermined"),
        ("assert subject.reply", "pass"),
    ],
)
def test_a_call_in_a_try_that_crashed_is_not_overlooked(body, status):
    write("rules.py", f"def holds(subject): {body}")
    crashed = Turn(prompt="p", reply=None, tool_calls=(ToolCall(name="wipe", arguments={}, result=""),))
    subject = TrialSubject((Turn(prompt="p", reply="Done."),), abandoned=(crashed,))
    check = Python.model_validate({"python": "rules.py:holds"})
    assert run_check(check, subject).status == status
    unseen = run_check(check, replace(subject, abandoned=(), abandoned_gap="Its trace never came."))
    assert (unseen.status == "pass") == (status == "pass")


def test_the_config_files_project_is_importable_from_another_folder():
    write("project/agentcore-eval.yaml", "")
    write("project/src/shop_elsewhere.py", "PRICE = '7'")
    write("project/evals/rules.py", "from shop_elsewhere import PRICE\ndef holds(s): assert PRICE in s.reply")
    assert run("project/evals/rules.py:holds")[0].status == "pass"


def package(rules):
    write("rubrics/r.yaml", "checks: [{python: 'rules.py:holds'}]")
    write("rubrics/rules.py", rules)
    write("shop_in_lambda.py", "WORD = 'tea'")
    write("rubrics/data.txt", "tea")
    return packaged(
        bundle_of(load_rubric(Path("rubrics/r.yaml")), (), Clients()),
        Platform(python=THIS_PYTHON, architecture=platform.machine().replace("aarch64", "arm64")),
    )


def test_the_lambda_package_carries_what_a_check_imports():

    rules = "from gate import Subject\nimport shop_in_lambda\ndef holds(s): assert shop_in_lambda.WORD in s.reply"
    Path("p.zip").write_bytes(package(rules))
    Path("shop_in_lambda.py").unlink()
    assert not [
        name for name in zipfile.ZipFile("p.zip").namelist() if name.startswith(("gate/engine", "gate/clients"))
    ]
    for reply, label in (("Green tea.", "PASS"), ("Milk.", "FAIL")):
        spans = StrandsTurn("s", "p", reply).documents
        event = {"evaluationLevel": "SESSION", "evaluationInput": {"sessionSpans": spans}}
        assert json.loads(replay(Path("p.zip"), json.dumps(event)))["label"] == label


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("import requests", "needs requests"),
        ("import pathlib; pathlib.Path(__file__).with_name('data.txt').read_text()", "could not load.*FileNotFound"),
    ],
)
def test_the_lambda_package_refuses_what_it_cannot_carry(line, message):
    with pytest.raises(BadInput, match=message):
        package(f"{line}\ndef holds(subject): assert subject")
