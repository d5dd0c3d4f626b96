"""docs/iam.md follows the table of permissions. `python -m tests.doctor.test_docs` writes its table."""

import json
import re
import shlex

import botocore.session
import click
import pytest

from gate.cli.main import main
from gate.doctor.permissions import Feature
from tests.harness import ROOT

IAM, SETUP = ROOT / "docs/iam.md", ROOT / "docs/setup.md"
CLIENTS = {"bedrock-agentcore": ["bedrock-agentcore", "bedrock-agentcore-control"], "bedrock": ["bedrock-runtime"]}
OPERATIONS = {"ListBucket": "ListObjectsV2", "InvokeFunction": "Invoke"}  # the actions that are named otherwise


def shown(resource):
    own = re.sub(r"arn:\{partition\}:[\w-]+:\{region\}:\{account\}:", "…:", resource).replace("{partition}", "aws")
    return "`" + re.sub(r"\{(\w+)\}", lambda blank: blank[1].upper(), own) + "`"


def iam_md():
    rows = [
        f"| {feature.when if allow is feature.allows[0] else ''} | "
        f"{', '.join(f'`{action}`' for action in allow.actions)} | "
        f"{', '.join(map(shown, allow.resources + allow.aliases))} |\n"
        for feature in Feature
        for allow in feature.allows
    ]
    table = "| Needed for | Actions | Resources |\n|---|---|---|\n" + "".join(rows)
    return re.sub(r"^\| Needed for \|.*\n(\|.*\n)*", lambda _: table, IAM.read_text(), count=1, flags=re.M)


def test_the_page_holds_the_table():
    assert IAM.read_text() == iam_md(), "run: python -m tests.doctor.test_docs"


def test_every_action_is_an_operation_of_its_service():
    session = botocore.session.get_session()
    for service, _, name in {action.partition(":") for f in Feature for allow in f.allows for action in allow.actions}:
        if name in ("CreateInference", "InvokeGateway"):  # these serve OpenAI's API and MCP, which botocore lacks
            continue
        models = map(session.get_service_model, CLIENTS.get(service, [service]))
        assert any(OPERATIONS.get(name, name) in model.operation_names for model in models), name


def test_the_trust_policy_is_the_one_that_init_writes(cli, tmp_path):
    arn = "arn:aws:bedrock-agentcore:eu-west-1:123456789012:runtime/shop-AbCdE12345"
    cli("init", "--runtime-arn", arn, "--repository", "acme/shop")
    trust, denial = map(json.loads, re.findall(r"```json\n(.*?)```", IAM.read_text(), re.S))
    assert [trust] == json.loads((tmp_path / "evals/iam-trust.json").read_text())["Statement"]
    assert (denial["Effect"], denial["NotAction"]) == ("Deny", ["s3:Get*", "s3:List*"])


@pytest.mark.parametrize("page", [IAM, SETUP])
def test_every_command_parses(page):
    lines = re.findall(r"^agentcore-eval ([^>#\n]*)", page.read_text(), re.M)
    assert lines
    for name, *words in map(shlex.split, lines):
        main.get_command(click.Context(main), name).make_context(name, words)


if __name__ == "__main__":
    IAM.write_text(iam_md())
