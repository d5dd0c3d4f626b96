"""From init's options and the project's files to the gate that it sets up. Nothing is written or requested here."""

import re
from dataclasses import dataclass

from pydantic import SecretStr

from gate.authoring.init import project
from gate.clients.bundle import Clients
from gate.config import discovery
from gate.config.runtime import Runtime, local_url
from gate.config.settings import Settings
from gate.doctor.needs import Needs, of_model
from gate.doctor.permissions import ANY_ACCOUNT, Account, Feature, Permission
from gate.engine.plan import make_plan
from gate.judges.catalogue import KNOWN, parse_choices
from gate.model.errors import BadInput, suggest
from gate.model.values import fingerprint
from gate.suite.cases import Dataset

LONGEST_ROLE_NAME = 64
_PARTITIONS = {"cn-": "aws-cn", "us-gov-": "aws-us-gov"}


@dataclass(frozen=True)
class Choices:
    """Those of init's options that are not inputs of the action."""

    name: str | None = None
    deploy: str | None = None
    tap: bool = False
    in_job: bool = False
    model: str | None = None
    repository: str | None = None
    action: str | None = None
    account: str | None = None
    region: str | None = None


class Setup:
    """The gate that init sets up: its plan, its account and its role."""

    def __init__(self, given: Settings, dataset: Dataset, choices: Choices, label: str) -> None:
        """`label` tells this gate from the repository's others."""
        self.choices, self.given, self._label = choices, given, label
        _check(self.given, choices)
        self.uses_tap = choices.tap or choices.in_job
        plan = make_plan(self._with_the_agent(given), dataset=dataset)
        self.install_command = project.install_command()
        self.settings = settings = plan.settings
        self.agent = Runtime.at(settings.runtime_arn) if settings.runtime_arn else None
        oauth = settings.token_endpoint or settings.client_id or settings.scope
        self.needs = Needs(plan, Clients(outputs=plan.outputs))
        has_callers = bool(oauth or settings.secret_id or self.needs.identities)
        by_project = bool(self.needs.agent and not has_callers and project.takes_tokens(self.needs.agent))
        self.needs_a_client = by_project or bool(oauth and not settings.secret_id and self.needs.is_live)
        if self.needs_a_client:
            self.needs.learnt.takes_tokens = {runtime.arn: True for runtime in self.needs.runtimes}
        self.account = self._account() if self._permissions(ANY_ACCOUNT) else None
        self.permissions = self._permissions(self.account) if self.account else []
        self.repository = choices.repository or project.own_repository()
        self.action = choices.action or project.installed_action()
        self.base_branch = project.default_branch()

    @property
    def asks_what_is_deployed(self) -> bool:
        """Whether the workflow asks an agent that it has neither deployed nor built."""
        return self.needs.is_live and not (self.choices.deploy or self.runs_on_the_runner)

    @property
    def runs_on_the_runner(self) -> bool:
        """Whether the workflow starts the agent itself, and so uses the command instead of the action."""
        return bool(self.choices.in_job or self.settings.agent_command)

    @property
    def records_baseline(self) -> bool:
        """Whether the workflow runs on the base branch too. A pull request cannot change an agent that it only asks."""
        return (
            bool(self.settings.archive or self.settings.harness_prompt or self.settings.harness_model)
            or not self.asks_what_is_deployed
        )

    @property
    def shared_runtime(self) -> str | None:
        """The name of the runtime that all of the workflow's runs use, if there is one."""
        return self.agent.name if self.agent and not (self.runs_on_the_runner or self.settings.traces) else None

    @property
    def follows_outputs(self) -> bool:
        """Whether the workflow reads its own deployment's outputs, rather than the values that they hold today."""
        return bool(self.choices.deploy and self.settings.cdk_outputs and self._outputs_name_the_agent)

    @property
    def role(self) -> str:
        name = self.agent.name if self.agent else (self.repository or project.root().name).rpartition("/")[2]
        whole = "-".join(filter(None, ("agentcore-eval", name, self._label)))
        role = re.sub(r"[^\w.-]", "-", whole, flags=re.ASCII)
        if role == whole and len(role) <= LONGEST_ROLE_NAME:
            return role
        ending = f"-{fingerprint(whole)}"  # keeps apart the names that would otherwise become the same
        return role[: LONGEST_ROLE_NAME - len(ending)] + ending

    @property
    def role_arn(self) -> str | None:
        return f"arn:{self.account.partition}:iam::{self.account.id}:role/{self.role}" if self.account else None

    def _with_the_agent(self, settings: Settings) -> Settings:
        is_deployed = not (settings.traces or self.choices.in_job or settings.agent_command)
        if is_deployed and not (settings.runtime_arn or settings.cdk_outputs):
            settings = settings.replace(cdk_outputs=project.outputs_file())
        settings, outputs = discovery.with_outputs(settings)
        self._outputs_name_the_agent = bool(settings.runtime_arn)
        arn = settings.runtime_arn or project.runtime_among(outputs, settings)
        if not arn and (is_deployed or not self.choices.account):
            arn = _deployed_agent() if is_deployed else _agent_if_any()
        if not arn and is_deployed:
            settings = settings.replace(agent_command=None if self.choices.deploy else project.agent_command())
            if not settings.agent_command:
                raise BadInput(
                    "No agent was found here. Give --runtime-arn or --cdk-outputs; --agent-command, to start it for "
                    "each run; --in-job, to build its Dockerfile on the runner; or --traces, to score stored ones."
                )
        if settings.agent_command or self.choices.in_job:
            settings = settings.replace(protocol=settings.protocol or project.local_protocol())
        elif arn and is_deployed and Runtime.at(arn).is_harness:
            return self._for_a_harness(settings.replace(runtime_arn=arn))
        if settings.agent_command:
            return self._for_a_local_agent(settings.replace(runtime_arn=arn))
        tap_key = SecretStr("given to the workflow") if self.uses_tap else None
        agent_url = local_url(settings.protocol) if self.choices.in_job else None
        return settings.replace(runtime_arn=arn, tap_key=tap_key, agent_url=agent_url)

    def _for_a_harness(self, settings: Settings) -> Settings:
        """Settings that test a pull request's own prompt, unless the workflow deploys it."""
        if self.uses_tap or settings.protocol:
            given = "--tap" if self.uses_tap else "--protocol"
            raise BadInput(f"{given} has no use with a managed harness, which runs no code of yours. Remove it.")
        if settings.harness_prompt or self.choices.deploy:
            return settings
        return settings.replace(harness_prompt=project.harness_prompt(str(settings.runtime_arn)))

    def _for_a_local_agent(self, settings: Settings) -> Settings:
        """Settings that work today: no spans until the agent has the tap, and no evaluators without an account."""
        if not (self.uses_tap or project.has_tap()):
            return settings.replace(spans_off=True)
        has_account = settings.runtime_arn or self.choices.account
        return settings if settings.evaluators or has_account else settings.replace(evaluators=("none",))

    def _account(self) -> Account:
        if self.agent:
            return Account(self.agent.partition, self.agent.region, self.agent.account)
        region, account = self.choices.region, self.choices.account
        if not (region and account):
            raise BadInput(
                "The workflow needs an AWS role. Give --account and --region; or --evaluators none, for checks alone."
            )
        return Account(
            next((p for start, p in _PARTITIONS.items() if region.startswith(start)), "aws"), region, account
        )

    def _permissions(self, account: Account) -> list[Permission]:
        model = of_model(account, Feature.STREAMED_MODEL, self.choices.model) if self.choices.model else ()
        return [*self.needs.permissions(account), *model]


def _deployed_agent() -> str | None:
    """The project's deployed agent. It need not have been deployed if it can be started here."""
    try:
        return discovery.find_agent()
    except BadInput:
        if project.agent_command():
            return None
        raise


def _agent_if_any() -> str | None:
    """The project's agent, of which only the account and region are wanted. It need not have been deployed."""
    try:
        return discovery.find_agent()
    except BadInput:
        return None


def _check(settings: Settings, choices: Choices) -> None:
    modes = {
        "--traces": settings.traces,
        "--in-job": choices.in_job,
        "--deploy": choices.deploy,
        "--agent-command": settings.agent_command,
    }
    if len(chosen := [name for name, given in modes.items() if given]) > 1:
        raise BadInput(f"{' and '.join(chosen)} cannot be used together. Keep one.")
    if choices.tap and settings.traces:
        raise BadInput("--tap has no use with --traces, since no agent is asked. Remove it.")
    if choices.model and not (choices.in_job or settings.agent_command):
        raise BadInput(
            "--model goes with --in-job or --agent-command. A deployed agent calls its model with its own role."
        )
    if settings.archive and not settings.archive.startswith("s3://"):
        raise BadInput("--archive should look like s3://BUCKET/PREFIX, since a folder would be lost with the runner.")
    for name in (choice.id for choice in parse_choices(settings.evaluators)):
        if name not in KNOWN and not re.fullmatch(r"(Builtin|ThirdParty)\.[\w.]+|[\w-]+-[a-zA-Z0-9]{10}", name):
            raise BadInput(f"evaluators: there is no evaluator {name}. {suggest(name, KNOWN)}")
    forms = {
        "--repository": (choices.repository, project.REPOSITORY, "OWNER/NAME"),
        "--action": (choices.action, rf"{project.REPOSITORY}@[\w./-]+", "OWNER/agentcore-eval-action@v1"),
        "--account": (choices.account, r"\d{12}", "123456789012"),
        "--region": (choices.region, r"[a-z]+(-[a-z]+)+-\d+", "eu-west-1"),
        "--model": (choices.model, r"[\w.:/-]+", "a Bedrock model's id or ARN"),
    }
    for option, (value, form, example) in forms.items():
        if value and not re.fullmatch(form, value, re.ASCII):
            raise BadInput(f"{option} should look like {example}.")
