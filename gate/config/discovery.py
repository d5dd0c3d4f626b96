"""Finding the agent in the files that deployment tools leave behind."""

import logging
from collections.abc import Iterator
from pathlib import Path

from gate.config.settings import Settings
from gate.model.errors import BadInput, listing
from gate.model.values import Json
from gate.parsing.formats import read_tree
from gate.parsing.keys import squeezed

TOOLKIT_FILE = Path(".bedrock_agentcore.yaml")
CLI_STATE_FILE = Path("agentcore/.cli/deployed-state.json")
FROM_OUTPUTS = (
    "runtime-arn",
    "runtime-version",
    "mcp-runtime-arn",
    "token-endpoint",
    "client-id",
    "scope",
    "secret-id",
)


def read_outputs(path: Path) -> dict[str, str]:
    """CDK writes {stack: {output: value}}."""
    stacks = read_tree(path)
    if not isinstance(stacks, dict) or not all(isinstance(outputs, dict) for outputs in stacks.values()):
        raise BadInput(f"cdk-outputs: {path} is not what `cdk deploy --outputs-file` writes.")
    outputs: dict[str, str] = {}
    for name, value in (item for stack in stacks.values() for item in stack.items() if item[1] is not None):
        if outputs.setdefault(name, str(value)) != str(value):
            raise BadInput(
                f"cdk-outputs: several stacks in {path} have an output {name}. Deploy one stack to each file."
            )
    return outputs


def with_outputs(settings: Settings) -> tuple[Settings, dict[str, str]]:
    """The settings filled in from `cdk-outputs`, and those outputs. RuntimeArn stands in for runtime-arn, and so on."""
    if not settings.cdk_outputs:
        return settings, {}
    outputs = read_outputs(settings.cdk_outputs)
    values = {squeezed(name): value for name, value in outputs.items()}
    found = Settings.from_inputs({name: values.get(squeezed(name)) for name in FROM_OUTPUTS})
    unset = found.model_fields_set - settings.model_fields_set
    if settings.runtime_arn not in (None, found.runtime_arn):
        unset -= {"runtime_version"}
    return settings.replace(**{field: getattr(found, field) for field in unset}), outputs


def find_agent(folder: Path = Path()) -> str | None:
    """The ARN of the agent that the starter toolkit or the AgentCore CLI last deployed from this folder."""
    if (folder / TOOLKIT_FILE).exists():
        arn = _from_toolkit(folder / TOOLKIT_FILE)
    elif (folder / CLI_STATE_FILE).exists():
        arn = _from_cli(folder / CLI_STATE_FILE)
    else:
        return None
    return Settings.from_inputs({"runtime-arn": arn}).runtime_arn


def _from_toolkit(path: Path) -> str:
    # Slow to import, and only this needs it.
    from bedrock_agentcore_starter_toolkit.utils.runtime.config import load_config

    logging.getLogger("bedrock_agentcore_starter_toolkit").setLevel(logging.ERROR)
    try:
        agent = load_config(path, autofill_missing_aws=False).get_agent_config()
    except Exception as error:  # the toolkit raises its own, YAML's and pydantic's
        raise BadInput(
            f"{path} does not lead to an agent: {' '.join(str(error).split())} Give runtime-arn instead."
        ) from None
    if not agent.bedrock_agentcore.agent_arn:
        raise BadInput(f"{path} says that {agent.name} has not been deployed. Deploy it first, or give runtime-arn.")
    return str(agent.bedrock_agentcore.agent_arn)


def _from_cli(path: Path) -> str:
    arns = sorted(set(_runtime_arns(read_tree(path))))
    if len(arns) != 1:
        raise BadInput(f"{path} names {len(arns)} runtimes ({listing(arns)}). Give the agent's as runtime-arn.")
    return arns[0]


def _runtime_arns(state: Json) -> Iterator[str]:
    for key, value in state.items() if isinstance(state, dict) else ():
        yield from [str(value)] if key == "runtimeArn" else _runtime_arns(value)
