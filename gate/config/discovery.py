"""Finding the agent, its evaluators and its datasets in the files that deployment tools leave behind."""

import logging
import re
from collections.abc import Collection
from pathlib import Path

from pydantic import TypeAdapter

from gate.config.cli_project import STATE_FILE as CLI_STATE_FILE
from gate.config.cli_project import CliProject, only_one
from gate.config.managed_dataset import ManagedDataset
from gate.config.runtime import ARN_HINT
from gate.config.settings import Arn, Settings
from gate.model.errors import BadInput, listing, suggest
from gate.model.values import validating
from gate.parsing.formats import read_tree
from gate.parsing.keys import squeezed

TOOLKIT_FILE = Path(".bedrock_agentcore.yaml")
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
    """The outputs of all the stacks in a file that CDK wrote, which holds {stack: {output: value}}."""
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
    elif (project := CliProject(folder)).is_deployed:
        arn = _from_cli(project)
    else:
        return None
    return _checked(arn)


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


def _from_cli(project: CliProject) -> str:
    agents = project.agents()
    if len(agents) != 1:
        raise BadInput(
            f"{CLI_STATE_FILE} names {len(agents)} agents ({listing(sorted(agents))}). "
            "Give the name or ARN of one as runtime-arn."
        )
    return only_one(*agents.popitem())


def with_project_names(settings: Settings, built_in_evaluators: Collection[str] = ()) -> Settings:
    """The settings with each name from the AgentCore CLI's project replaced by what it stands for."""
    if settings.runtime_arn and not settings.runtime_arn.startswith("arn:"):
        settings = settings.replace(runtime_arn=_agent_named(settings.runtime_arn))
    project = CliProject(agent_arn=settings.runtime_arn)
    if settings.evaluators:
        ids = project.deployed("evaluatorId")
        for entry in settings.evaluators:
            _refuse_two_meanings(_name_in(entry), ids, built_in_evaluators)
        settings = settings.replace(evaluators=tuple(_with_id(entry, ids) for entry in settings.evaluators))
    if settings.dataset:
        settings = settings.replace(dataset=tuple(_dataset_named(name, project) for name in settings.dataset))
    return settings


def _refuse_two_meanings(name: str, ids: dict[str, set[str]], built_ins: Collection[str]) -> None:
    """Refuse a name that is both the project's and a built-in evaluator's, since either may be meant."""
    for built_in in built_ins if name in ids else ():
        if squeezed(name) == squeezed(built_in.rpartition(".")[2]):
            raise BadInput(
                f"evaluators: {name} names both a built-in evaluator and one of your project. "
                f"Write {built_in} or {only_one(name, ids[name])}."
            )


def _agent_named(name: str) -> str:
    agents = CliProject().agents()
    if name not in agents:
        names = f" It may also be a name in {CLI_STATE_FILE}. {suggest(name, agents)}" if agents else ""
        raise BadInput(f"Input: runtime-arn: {ARN_HINT}.{names}")
    return _checked(only_one(name, agents[name]))


def _checked(arn: str) -> str:
    with validating("The deployed agent's ARN"):
        return TypeAdapter(Arn).validate_python(arn)


def _dataset_named(text: str, project: CliProject) -> str:
    if Path(text).suffix or Path(text).exists():
        return text
    if ManagedDataset.named_by(text):
        return _with_id(text, project.deployed("datasetId"))
    return str(project.dataset_files().get(text, text))


def _with_id(text: str, ids: dict[str, set[str]]) -> str:
    """The text with the name that it starts with replaced by its id. A bound or a version may follow the name."""
    name = _name_in(text)
    return only_one(name, ids[name]) + text.removeprefix(name) if name in ids else text


def _name_in(text: str) -> str:
    return re.split(r"[\s<>=@]", text)[0]
