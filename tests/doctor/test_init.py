import contextlib
import json
import re
import shlex
import subprocess
from importlib import metadata
from pathlib import Path

import jsonschema
import pytest
import yaml

from gate.authoring.init import project
from gate.config.file import with_config
from gate.config.settings import Settings
from gate.suite.load import load_suite
from tests.doctor.workflows import (
    ACTION,
    actionlint,
    gates,
    given_inputs,
    read,
    steps,
    typed_inputs,
    using,
    withdraws,
    zizmor,
)
from tests.fakes.cloud import AGENT_ARN, CLIENT_SECRET, MCP_ARN, TAP_KEY
from tests.fakes.iam import ROLE
from tests.harness import FAIL, PASS, RECORDED

WORKFLOW = Path(".github/workflows/agent-eval.yml")
STORED = RECORDED / "adot-split"
KNOWN = "--action OWNER/agentcore-eval-action@v1 --repository acme/shop"
ARN, ELSEWHERE = f"--runtime-arn {AGENT_ARN}", "--account 111122223333 --region eu-west-1"
MODES = {
    "deployed": ARN,
    "tap": f"{ARN} --tap --mcp-runtime-arn {MCP_ARN}",
    "oauth": f"{ARN} --client-id 007 --scope 'a/b c: #d'",
    "deploy": f"{ARN} --deploy 'make deploy: now' --secret-id gate --threshold 0.9 --evaluators correctness>=0.9",
    "in-job": f"--in-job --model eu.amazon.nova-pro-v1:0 {ELSEWHERE}",
    "traces": f"--traces evals/traces {ELSEWHERE}",
    "archive": f"{ARN} --deploy ./deploy --archive s3://evals/shop",
    "command": "--agent-command 'python agent.py'",
    "checks": "--traces a --traces 'b/*.json' --evaluators none",
}


@pytest.fixture
def init(cli):
    return lambda options="": cli("init", *shlex.split(options))


def gate_step(path=WORKFLOW):
    return next(filter(gates, steps(read(path))))


def effective(step=None):
    """The step's inputs together with the config file's, as a run from the repository's root sees them."""
    given = given_inputs(step or gate_step())
    with contextlib.chdir(project.root()):
        configured = with_config(typed_inputs(step or gate_step())).inputs
    return {name: value for name, value in (configured | given).items() if name != "config"}


def statements(name="policy"):
    return json.loads(Path(f"evals/iam-{name}.json").read_text())["Statement"]


def subjects():
    return statements("trust")[0]["Condition"]["StringLike"]["token.actions.githubusercontent.com:sub"]


def actions():
    return {action for statement in statements() for action in statement["Action"]}


def written():
    return {path.as_posix(): path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def save(name, content):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(json.dumps(content))


def fill_in_the_placeholder():
    suite = Path("evals/suite.yaml")
    suite.write_text(re.sub(r"contains: TEXT THAT .*", "contains: e", suite.read_text()))


def test_an_arn_is_enough_and_aws_is_not_called(init, cloud):
    result = init(ARN)

    assert (result.exit_code, cloud.calls) == (0, [])
    names = ("suite.yaml", "suite.schema.json", "iam-policy.json", "iam-trust.json")
    assert written().keys() == {
        ".gitignore",
        "agentcore-eval.yaml",
        WORKFLOW.as_posix(),
        *(f"evals/{name}" for name in names),
    }
    assert effective() == {"runtime-arn": AGENT_ARN, "dataset": "evals/suite.yaml"}
    assert re.findall(r"^(\d)\. (\w+)", result.output, re.M) == [
        *zip("12345", ("In", "In", "Make", "Check", "Put"), strict=True)
    ]
    assert all(Path(name).exists() for name in re.findall(r"file://(\S+)", result.output))


@pytest.mark.parametrize("mode", ["deployed", "tap", "oauth", "traces"])
def test_the_policy_is_enough_for_the_run_and_holds_nothing_that_it_does_not_use(init, gate, cloud, iam, mode):
    init(MODES[mode])
    fill_in_the_placeholder()
    iam.statements = statements()
    secret = cloud.oauth_inputs if mode == "oauth" else {}
    given = {"tap": {"tap-key": TAP_KEY}, "traces": {"traces": STORED}}.get(mode, secret)
    inputs = {name.replace("-", "_"): value for name, value in (typed_inputs(gate_step()) | given).items()}

    outcome = gate.run(**{"runtime_arn": None} | inputs)

    assert (outcome.status, iam.denied) == (PASS, set())
    assert iam.used == actions()


@pytest.mark.parametrize(("option", "unchecked"), [("", 0), ("--tap", 1)])
def test_the_check_that_it_suggests_passes_with_its_policy(init, cli, iam, monkeypatch, option, unchecked):
    ((key, line),) = re.findall(
        r"(?:TAP_KEY=(\w+) )?agentcore-eval (doctor.*) --role-arn", init(f"{ARN} {option}").output
    )
    monkeypatch.setenv("AGENTCORE_EVAL_TAP_KEY", key)
    iam.statements = statements()
    assert f"Problems: 0. Could not check: {unchecked}." in cli(*shlex.split(line), "--role-arn", ROLE).output


@pytest.mark.parametrize("mode", MODES)
def test_each_workflow_has_valid_inputs_and_passes_zizmor(init, tmp_path, mode):
    assert init(f"{MODES[mode]} {KNOWN}").exit_code == 0
    assert given_inputs(gate_step()).keys() <= ACTION["inputs"].keys()
    assert Settings.from_inputs(with_config(typed_inputs(gate_step())).inputs).dataset == ("evals/suite.yaml",)
    assert zizmor(tmp_path) == ""


@pytest.mark.infra
@pytest.mark.parametrize("mode", MODES)
def test_each_workflow_passes_actionlint(init, tmp_path, mode):
    init(f"{MODES[mode]} {KNOWN}")
    assert actionlint(tmp_path) == ""


@pytest.mark.parametrize(("mode", "every"), [("deployed", False), ("deploy", True), ("in-job", True)])
def test_only_a_workflow_that_tests_the_pull_requests_code_runs_for_every_one(init, mode, every):
    init(MODES[mode])
    watching = {"pull_request": {"paths": ["evals/suite.yaml", "agentcore-eval.yaml", WORKFLOW.as_posix()]}}
    assert read(WORKFLOW)["on"] == ({"pull_request": "", "push": {"branches": ["main"]}} if every else watching)


@pytest.mark.parametrize("mode", ["deployed", "deploy"])
def test_runs_that_share_a_runtime_wait_their_turn(init, mode):
    init(MODES[mode])
    assert read(WORKFLOW)["concurrency"] == {"group": "agentcore-shop", "queue": "max"}


@pytest.mark.parametrize("mode", MODES)
def test_a_failure_or_cancel_withdraws_the_pass_and_keeps_the_reports(init, mode):
    init(MODES[mode])
    workflow = read(WORKFLOW)
    assert [step["if"] for step in filter(withdraws, steps(workflow))] == ["failure() || cancelled()"]
    assert using("actions/upload-artifact", workflow)[0]["if"].startswith("always()")
    assert mode != "in-job" or gate_step()["run"].splitlines()[-1].startswith("exec agentcore-eval run")


@pytest.mark.parametrize(
    ("mode", "archive"), [("deploy", "eval-archive"), ("in-job", "eval-archive"), ("archive", "s3://evals/shop")]
)
def test_the_default_branch_records_the_baseline_and_may_assume_the_role(init, mode, archive):
    subprocess.run("git init -q && git symbolic-ref refs/remotes/origin/HEAD refs/remotes/origin/trunk", shell=True)

    init(f"{MODES[mode]} {KNOWN}")

    workflow, inputs = read(WORKFLOW), given_inputs(gate_step())
    assert workflow["on"]["push"] == {"branches": ["trunk"]}
    assert (inputs["archive"], inputs["baseline"]) == (archive, "archive")
    cached = [step["with"]["path"] for verb in ("restore", "save") for step in using(f"actions/cache/{verb}", workflow)]
    assert cached == ([] if mode == "archive" else [archive] * 2)
    assert all("github.run_attempt == '1'" in step["if"] for step in using("actions/cache/save", workflow))
    assert ("s3:PutObject" in actions()) == (mode == "archive")
    assert subjects()[2:] == ["repo:acme/shop:ref:refs/heads/trunk", "repo:acme@*/shop@*:ref:refs/heads/trunk"]


@pytest.mark.parametrize("parent", ["agents", "a" * 60])
def test_agents_in_two_folders_get_their_own_roles_workflows_and_path_filters(init, tmp_path, monkeypatch, parent):
    subprocess.run(["git", "init", "-q"], check=True)
    roles = set()
    for name in ("billing", "support"):
        (folder := tmp_path / parent / name).mkdir(parents=True)
        monkeypatch.chdir(folder)
        roles |= set(re.findall(r"--role-name (\S+)", init(f"{MODES['in-job']} {KNOWN}").output))

        file = f".github/workflows/agent-eval-{parent}-{name}.yml"
        events = read(tmp_path / file)["on"]
        assert events["pull_request"]["paths"] == events["push"]["paths"] == [f"{parent}/{name}/**", file]
    assert [len(role) <= 64 for role in roles] == [True, True]
    assert (tmp_path / ".gitignore").read_text() == "eval-results/\n"


def test_a_suite_outside_the_agents_folder_is_watched_too(init, monkeypatch):
    subprocess.run("git init -q && mkdir shop", shell=True, check=True)
    save("suites/shop.json", ["tea?"])
    monkeypatch.chdir("shop")
    init(f"{MODES['deploy']} --dataset ../suites/shop.json")
    assert "suites/shop.json" in read(Path("../.github/workflows/agent-eval-shop.yml"))["on"]["push"]["paths"]


def test_a_second_agent_in_one_folder_gets_files_and_secrets_of_its_own_by_name(init):
    init(MODES["tap"])
    first = written()
    assert "give --name" in init(f"--runtime-arn {MCP_ARN} --tap").output

    result = init(f"--runtime-arn {MCP_ARN} --tap --name stock-room")

    assert first.items() <= written().items()
    assert effective(gate_step(Path(".github/workflows/agent-eval-stock-room.yml"))) == {
        "runtime-arn": MCP_ARN,
        "dataset": "evals/stock-room/suite.yaml",
        "tap-key": "${{ secrets.AGENTCORE_EVAL_TAP_KEY_STOCK_ROOM }}",
    }
    assert "gh secret set AGENTCORE_EVAL_TAP_KEY_STOCK_ROOM" in result.output
    assert "file://evals/stock-room/iam-policy.json" in result.output


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (b"*.pyc", b"*.pyc\neval-results/\n"),
        (b"caf\xe9\r\n", b"caf\xe9\r\neval-results/\r\n"),
        (b"# eval-results/\n", b"# eval-results/\neval-results/\n"),
        (b"eval-results\n", b"eval-results\n"),
    ],
)
def test_the_reports_are_ignored_by_git_once(init, before, after):
    Path(".gitignore").write_bytes(before)
    init(ARN)
    init(ARN)
    assert Path(".gitignore").read_bytes() == after


def test_values_stay_as_typed_and_secrets_stay_out(init, monkeypatch):
    for name in ("AGENTCORE_EVAL_CLIENT_SECRET", "AGENTCORE_EVAL_TAP_KEY", "GITHUB_TOKEN"):
        monkeypatch.setenv(name, CLIENT_SECRET)

    result = init(MODES["oauth"])

    assert effective() == {
        "runtime-arn": AGENT_ARN,
        "dataset": "evals/suite.yaml",
        "client-id": "007",
        "scope": "a/b c: #d",
        "token-endpoint": "${{ vars.AGENT_TOKEN_ENDPOINT }}",
        "client-secret": "${{ secrets.AGENTCORE_EVAL_CLIENT_SECRET }}",
    }
    assert "gh variable set AGENT_TOKEN_ENDPOINT" in result.output
    assert '--token-endpoint "$AGENT_TOKEN_ENDPOINT" --role-arn' in result.output
    assert CLIENT_SECRET not in result.output + str(written())


@pytest.mark.parametrize("mode", ["deployed", "traces"])
def test_the_starter_suite_is_valid_with_its_commented_examples_too(init, mode):
    init(MODES[mode])
    text = Path("evals/suite.yaml").read_text()
    schema = json.loads(Path("evals", re.match(r"# yaml-language-server: \$schema=(.+)", text)[1]).read_text())
    Path("all.yaml").write_text(re.sub(r"(?m)^( *)# (?=payload:|scenarios:|- |  )", r"\1", text))

    jsonschema.validate(yaml.safe_load(Path("all.yaml").read_text()), schema)
    assert len(load_suite(Path("all.yaml")).cases) == len(load_suite(Path("evals/suite.yaml")).cases) + 1


@pytest.mark.parametrize("evaluators", [None, "none"])
@pytest.mark.parametrize(("mode", "given"), [("tap", {"tap_key": TAP_KEY}), ("traces", {"traces": STORED})])
def test_the_starter_suite_is_red_until_it_expects_something_of_this_agent(init, gate, mode, given, evaluators):
    init(MODES[mode])
    inputs = given | {"dataset": "evals/suite.yaml", "evaluators": evaluators}

    outcome = gate.run(**inputs)
    assert outcome.status == FAIL
    assert "Replace the placeholder in the suite" in outcome.reasons

    fill_in_the_placeholder()
    assert gate.run(**inputs).status == PASS


def test_nothing_is_overwritten(init):
    init(ARN)
    Path("evals/suite.yaml").write_text("[my own prompt]")
    Path("evals/iam-trust.json").unlink()
    Path("evals/iam-trust.json").symlink_to("nowhere")
    before = written()

    result = init(f"--runtime-arn {MCP_ARN}")

    assert (result.exit_code, written(), Path("evals/iam-trust.json").is_symlink()) == (0, before, True)
    assert f"Kept  {WORKFLOW}, which differs" in result.output


@pytest.mark.parametrize("authorizer", [None, {"customJWTAuthorizer": {"discoveryUrl": "https://issuer.example"}}])
def test_it_finds_the_toolkits_agent_and_whether_it_takes_tokens(init, authorizer):
    agent = {"name": "shop", "entrypoint": "a.py", "bedrock_agentcore": {"agent_arn": AGENT_ARN}}
    save(
        ".bedrock_agentcore.yaml",
        {"default_agent": "shop", "agents": {"shop": agent | {"authorizer_configuration": authorizer}}},
    )

    init()

    assert effective()["runtime-arn"] == AGENT_ARN
    assert ("client-secret" in effective()) == bool(authorizer)
    assert ("bedrock-agentcore:InvokeAgentRuntime" in actions()) != bool(authorizer)


def test_it_finds_the_clis_agent(init):
    arn = AGENT_ARN.replace("shop", "store_shop")
    save("agentcore/.cli/deployed-state.json", {"targets": {"default": {"runtimes": {"shop": {"runtimeArn": arn}}}}})
    save("agentcore/agentcore.json", {"runtimes": [{"name": "shop", "authorizerType": "CUSTOM_JWT"}]})
    init()
    assert (effective()["runtime-arn"], "client-secret" in effective()) == (arn, True)


@pytest.mark.parametrize("output", ["RuntimeArn", "ShopAgentArn1A2B"])
def test_cdk_outputs_are_written_out_since_the_workflow_has_no_such_file(init, output):
    save("cdk.json", {})
    save("outputs.json", {"Shop": {output: AGENT_ARN, "RuntimeVersion": "3", "McpRuntimeArn": MCP_ARN}})
    init()
    assert effective() == {"runtime-arn": AGENT_ARN, "dataset": "evals/suite.yaml", "mcp-runtime-arn": MCP_ARN}


def test_a_workflow_that_deploys_follows_its_own_outputs(init):
    save("out.json", {"Shop": {"RuntimeArn": AGENT_ARN, "HrSecret": "hr-user"}})
    identities = {"hr": {"grant": "password", "secret": {"output": "HrSecret"}, "password": {"env": "HR_PASSWORD"}}}
    save("mine.json", {"identities": identities, "scenarios": [{"prompt": "a", "as": "hr"}]})

    result = init("--cdk-outputs out.json --dataset mine.json --deploy ./deploy")

    assert effective() == {
        "dataset": "mine.json",
        "cdk-outputs": "out.json",
        "archive": "eval-archive",
        "baseline": "archive",
    }
    assert gate_step()["env"] == {"HR_PASSWORD": "${{ secrets.HR_PASSWORD }}"}
    assert "gh secret set HR_PASSWORD" in result.output
    assert all(part in str(statements()) for part in ("runtime/shop-*", "runtimes/shop-*-DEFAULT", "hr-user-??????"))
    assert not Path("evals/suite.yaml").exists()


@pytest.mark.parametrize(
    "origin",
    [
        "https://user:pass@github.com/acme/my.shop.git",
        "git@github.com:acme/my.shop.git",
        "ssh://git@host:22/acme/my.shop/",
    ],
)
def test_in_a_repositorys_subfolder_it_trusts_the_origin_and_writes_the_workflow_at_the_root(init, monkeypatch, origin):
    subprocess.run(f"git init -q && git remote add origin {origin} && mkdir -p agents/shop", shell=True, check=True)
    monkeypatch.chdir("agents/shop")

    init(ARN)

    assert (
        effective(gate_step(Path("../../.github/workflows/agent-eval-agents-shop.yml")))["dataset"]
        == "agents/shop/evals/suite.yaml"
    )
    assert subjects() == [
        "repo:acme/my.shop:pull_request",
        "repo:acme@*/my.shop@*:pull_request",
    ]


def test_it_pins_the_commit_that_it_was_installed_from(init, tmp_path, monkeypatch):
    origin = {"url": "https://token@github.com/acme/agentcore-eval-action.git", "vcs_info": {"commit_id": "a1" * 20}}
    save("installed/direct_url.json", origin)
    monkeypatch.setattr(metadata, "distribution", lambda _: metadata.PathDistribution(tmp_path / "installed"))

    result = init(f"{ARN} --repository acme/shop")

    assert gate_step()["uses"] == f"acme/agentcore-eval-action@{'a1' * 20}"
    assert "<OWNER>" not in result.output + str(written())


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ("", "No agent was found"),
        ("--runtime-arn shop", "should look like arn:"),
        ("--traces t", "Give --account and --region"),
        (f"{ARN} --in-job --deploy make", "cannot be used together"),
        (f"{ARN} --repository 'acme/*'", "OWNER/NAME"),
        (f"{ARN} --name ../x", "--name should be"),
        (f"{ARN} --archive runs", "s3://BUCKET"),
        (f"{ARN} --dataset missing.yaml", "cannot be read"),
        (f"{ARN} --evaluators corectness", "Did you mean Builtin.Correctness"),
        (f"{ARN} --traces ../outside", "outside the repository"),
    ],
)
def test_bad_input_writes_nothing(init, options, said):
    result = init(options)
    assert (result.exit_code, said in result.output, written()) == (2, True, {})


LOCAL_AGENT = """
from bedrock_agentcore.runtime import BedrockAgentCoreApp
app = BedrockAgentCoreApp()
if __name__ == "__main__":
    app.run()
"""


@pytest.mark.parametrize(
    ("lines", "spans"), [("", {"traces": "none"}), ("from agentcore_eval_tap import Tap", {"evaluators": "none"})]
)
def test_an_agent_that_is_not_deployed_is_started_by_the_run_and_needs_no_account(init, lines, spans):
    for folder in ("src", ".venv/lib", "tests"):
        Path(folder).mkdir(parents=True)
        Path(folder, "agent.py").write_text(lines + LOCAL_AGENT)

    assert init().exit_code == 0

    assert with_config({}).inputs == {"dataset": "evals/suite.yaml", "agent-command": "python src/agent.py"} | spans
    assert not Path("evals/iam-policy.json").exists()


@pytest.mark.parametrize(
    ("lines", "needs_more"),
    [
        ("from langgraph.graph import StateGraph", True),
        ("from langgraph.graph import StateGraph\nLangchainInstrumentor().instrument()", False),
        ("from strands import Agent", False),
    ],
)
def test_the_steps_give_the_lines_that_make_the_framework_emit_spans(init, lines, needs_more):
    Path("agent.py").write_text(lines + LOCAL_AGENT)

    steps = init().output

    assert ("\n     LangChainInstrumentor().instrument()\n" in steps) == needs_more
    assert "nothing reads `expected` or `assertions` yet" in steps
