import json

import pytest
from click.testing import CliRunner

from gate.cli.main import main
from gate.config.settings import INPUTS, SECRET_INPUTS, Settings, default_of
from gate.github.runner import read_inputs
from tests.fakes.cloud import AGENT_ARN, CLIENT_SECRET, MCP_ARN
from tests.generated import GENERATED
from tests.harness import BAD_INPUT, PASS, ROOT


@pytest.mark.parametrize("file", GENERATED)
def test_action_yml_and_the_docs_are_in_step_with_the_settings(file):
    assert (ROOT / file).read_text() == GENERATED[file](), "run `make inputs`"


def test_the_command_has_an_option_for_every_input_but_the_secrets():
    options = {option.opts[0][2:] for option in main.get_command(None, "run").params}
    assert options == INPUTS.keys() - {*SECRET_INPUTS, "merge", "withdraw"}
    assert CliRunner().invoke(main, ["--help"]).exit_code == 0


def test_blank_inputs_and_typed_defaults_mean_the_same():
    typed = Settings.from_inputs({name: default_of(name) for name in INPUTS})
    assert typed.model_dump() == Settings.from_inputs(dict.fromkeys(INPUTS, " ")).model_dump()


def test_inputs_are_read_in_either_spelling():
    assert read_inputs({"INPUT_RUNTIME-ARN": "a", "INPUT_TAP_KEY": "b", "INPUT_SCOPE": "", "PATH": "c"}) == {
        "runtime-arn": "a",
        "tap-key": "b",
    }


def test_secrets_stay_out_of_the_repr():
    assert "hunter22" not in repr(Settings.from_inputs(dict.fromkeys(SECRET_INPUTS, "hunter22")))


@pytest.mark.parametrize(
    ("inputs", "complaint"),
    [
        ({"threshold": "80"}, "threshold: should be less than or equal to 1"),
        ({"threshold": "nan"}, "threshold"),
        ({"treshold": "0.99"}, "Did you mean threshold?"),
        ({"repeats": "0"}, "repeats"),
        ({"comment": "maybe"}, "comment"),
        ({"shard": "3/2"}, "like 2/8"),
        ({"runtime_arn": "shop-0123456789"}, "should look like arn:aws"),
        ({"runtime_arn": f"{AGENT_ARN}/runtime-endpoint/PROD"}, "as qualifier"),
        ({"runtime_arn": None}, "There is no agent to ask"),
        ({"prompts": "tea?"}, "not both"),
        ({"dataset": None}, "nothing to ask"),
        ({"agent_url": "http://agent:8080"}, "no tap-key"),
        ({"evaluators": "none"}, "Nothing would be measured"),
        ({"evaluators": "Builtin.Corectness"}, "Did you mean Builtin.Correctness?"),
        ({"only": "tag:nightly"}, "matches no scenario"),
        ({"output_dir": "suite.json/results"}, "cannot be written"),
        (
            {"token_endpoint": "https://idp.example/token", "client_id": "ci", "client_secret": ""},
            "needs client-secret",
        ),
    ],
)
def test_bad_input_is_published_and_costs_no_prompt(gate, cloud, inputs, complaint):
    outcome = gate.run(["tea?"], **inputs)

    assert outcome.status == BAD_INPUT
    assert complaint in outcome.log
    assert "bad input" in outcome.summary
    assert "shard" in inputs or "bad input" in cloud.github.posted[0]
    assert not cloud.prompts


def test_the_agent_is_found_in_the_starter_toolkits_file(gate, cloud):
    (gate.workspace / ".bedrock_agentcore.yaml").write_text(
        "default_agent: shop\nagents:\n  shop:\n    name: shop\n    entrypoint: agent.py\n"
        f"    aws: {{account: null, region: null}}\n    bedrock_agentcore: {{agent_arn: '{AGENT_ARN}'}}\n"
    )
    assert gate.run(["tea?"], runtime_arn=None).status == PASS


def test_the_agent_is_found_in_the_agentcore_clis_state(gate):
    (gate.workspace / "agentcore/.cli").mkdir(parents=True)
    state = {"targets": {"default": {"resources": {"runtimes": {"shop": {"runtimeArn": AGENT_ARN}}}}}}
    (gate.workspace / "agentcore/.cli/deployed-state.json").write_text(json.dumps(state))
    assert gate.run(["tea?"], runtime_arn=None).status == PASS


def test_cdk_outputs_and_their_secret_fill_the_inputs(gate, cloud):
    cloud.secrets["ci"] = json.dumps(
        {"clientId": "ci", "client_secret": CLIENT_SECRET, "token_url": cloud.oauth_inputs["token_endpoint"]}
    )
    outputs = {
        "shop-pr-12": {"RuntimeArn": AGENT_ARN, "McpRuntimeArn": MCP_ARN, "SecretId": "ci", "RuntimeVersion": "3"}
    }
    (gate.workspace / "outputs.json").write_text(json.dumps(outputs))

    outcome = gate.run(["tea?"], runtime_arn=None, cdk_outputs="outputs.json")

    assert outcome.status == PASS
    assert outcome.report["run"]["expects_tools"]
