"""The files that init writes, and the steps that it leaves to the user."""

import json
import re
import shlex
from importlib.resources import files
from pathlib import Path, PurePosixPath
from typing import Any

import jinja2
import yaml

from gate.authoring.init import project
from gate.authoring.init.layout import Layout
from gate.authoring.init.setup import Choices, Setup
from gate.authoring.schema.generate import schema_text
from gate.config.cli_project import CliProject
from gate.config.discovery import with_project_names
from gate.config.file import NAMES
from gate.config.managed_dataset import ManagedDataset
from gate.config.runtime import LOCAL_PORTS, local_url
from gate.config.settings import INPUTS, SECRET_INPUTS, Settings
from gate.doctor.needs import texts_under
from gate.doctor.permissions import Account, least_policy, policy_text
from gate.engine.plan import load_dataset
from gate.model.errors import BadInput
from gate.parsing.formats import parse_yaml
from gate.report.templating import TEMPLATES
from gate.suite.load import dataset_of, typed_prompts

ISSUER = "token.actions.githubusercontent.com"
# Neither can be the name of a repository, so nothing is run or trusted until it is replaced.
NO_ACTION, NO_REPOSITORY = "<OWNER>/agentcore-eval-action@v1", "<OWNER>/<NAME>"
CACHED_ARCHIVE = "eval-archive"  # the folder that the workflow keeps in the Actions cache
_CLIENT = {"token-endpoint": "AGENT_TOKEN_ENDPOINT", "client-id": "AGENT_CLIENT_ID"}
_SECRETS = {"client-secret": "AGENTCORE_EVAL_CLIENT_SECRET", "tap-key": "AGENTCORE_EVAL_TAP_KEY"}


class Scaffold:
    """One gate's files and remaining steps. Nothing is written here."""

    def __init__(self, settings: Settings, choices: Choices) -> None:
        self.layout = layout = Layout(choices.name)
        settings = with_project_names(settings)
        self._dataset = settings.dataset or (layout.suite.as_posix(),)
        self._starter = "" if settings.dataset else _render("suite.yaml.j2", stored=bool(settings.traces))
        settings = settings.replace(dataset=self._dataset)
        is_new = self._starter and not layout.suite.exists()
        dataset = dataset_of(parse_yaml(self._starter), layout.suite) if is_new else load_dataset(settings)
        self._is_managed = bool(ManagedDataset.named_by(self._dataset[0]))
        if self._is_managed:
            dataset = typed_prompts("Stands in for the scenarios that only AWS has, and is never sent.")
        self._setup = Setup(settings, dataset, choices, layout.label)

    def files(self) -> dict[Path, str]:
        setup, layout = self._setup, self.layout
        made = {layout.suite: self._starter, layout.schema: schema_text("suite")} if self._starter else {}
        made[layout.config] = _render("config.yaml.j2", **self._values())
        made[layout.workflow] = _render("workflow.yml.j2", **self._values())
        if setup.account:
            made[layout.policy] = least_policy(setup.permissions, made_anew=setup.follows_outputs)
            branch = setup.base_branch if setup.records_baseline else None
            made[layout.trust] = _trust(setup.account, setup.repository or NO_REPOSITORY, branch)
        if setup.uses_tap or setup.settings.spans_off:
            made[layout.tap] = files("gate.deploy").joinpath("tap.py").read_text(encoding="utf-8")
        return made

    def steps(self) -> str:
        """What the user still has to do, as a numbered list."""
        values = self._values() | {"starter": bool(self._starter), "tracing": project.missing_tracing()}
        heading, *steps = _render("steps.txt.j2", **values).split("\n* ")
        return heading + "".join(f"\n{number}. {step}" for number, step in enumerate(steps, 1))

    def _inputs(self) -> dict[str, list[str]]:
        """The config file's inputs. What a deployment's outputs will say is left to them."""
        setup, settings = self._setup, self._setup.settings
        if setup.follows_outputs:
            settings = setup.given.replace(cdk_outputs=settings.cdk_outputs)
        left_out = {"config", "runtime-version", "archive", *SECRET_INPUTS}
        if settings.agent_url == local_url(settings.protocol) and not setup.choices.in_job:
            left_out.add("agent-url")
        if not setup.needs.agent:
            left_out.add("runtime-arn")
        if not (setup.follows_outputs or any(texts_under("output", self._references))):
            left_out.add("cdk-outputs")
        dumped = settings.model_dump(mode="json", by_alias=True, exclude_defaults=True)
        dumped |= {"traces": "none"} if settings.spans_off else {}
        listed = {name: value if isinstance(value, list) else [value] for name, value in dumped.items()}
        return {name: list(map(str, listed[name])) for name in INPUTS if name in listed and name not in left_out}

    def _workflow_inputs(self) -> dict[str, list[str]]:
        """What the workflow adds to the config file: where that is, and the baseline."""
        config = self.layout.from_the_root(self.layout.config)
        inputs = {} if config == NAMES[0] else {"config": [config]}
        if self._setup.records_baseline:
            inputs |= {"archive": [self._setup.settings.archive or CACHED_ARCHIVE], "baseline": ["archive"]}
        return inputs

    def _watched(self) -> list[str]:
        """The workflow's path filter. It is empty if any change may concern this agent."""
        layout = self.layout
        suite, traces = ([*map(layout.from_the_root, self._inputs().get(name, ()))] for name in ("dataset", "traces"))
        suite = [] if self._is_managed else suite
        if self._setup.asks_what_is_deployed:
            watched = [*suite, *map(layout.from_the_root, (*self._inputs().get("harness-prompt", ()), layout.config))]
        elif layout.folder == ".":
            return []
        else:
            watched = [
                layout.folder,
                *(p for p in (*suite, *traces) if not PurePosixPath(p).is_relative_to(layout.folder)),
            ]
        patterns = [f"{path}/**" if (layout.root / path).is_dir() else path for path in watched]
        return [*patterns, layout.from_the_root(layout.workflow)]

    @property
    def _references(self) -> list[Any]:
        """The parts of the suite that may refer to variables and to a deployment's outputs."""
        needs = self._setup.needs
        return [value.model_dump() for value in (*needs.identities.values(), *needs.rubrics.values())]

    def _suites_variables(self) -> list[str]:
        names = sorted(set(texts_under("env", self._references)))
        if odd := [name for name in names if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII)]:
            raise BadInput(f"{odd[0]!r} cannot be the name of a GitHub secret. Use letters, digits and underscores.")
        return names

    def _values(self) -> dict[str, Any]:
        """What the templates are given."""
        setup, inputs, own = self._setup, self._workflow_inputs(), self._suites_variables()
        configured = self._inputs()
        # Each agent of a repository has its own client and key.
        suffix = re.sub(r"\W", "_", f"_{self.layout.label}", flags=re.ASCII).upper() if self.layout.label else ""
        asked = {
            name: each + suffix for name, each in _CLIENT.items() if setup.needs_a_client and name not in configured
        }
        wanted = {
            "client-secret": setup.needs_a_client,
            "tap-key": setup.choices.tap and not (setup.settings.secret_id or setup.runs_on_the_runner),
        }
        secrets = {name: variable for name, variable in _SECRETS.items() if wanted[name]}
        expressions = {name: f"vars.{variable}" for name, variable in asked.items()}
        expressions |= {name: f"secrets.{variable}{suffix}" for name, variable in secrets.items()}
        environment = {name: name for name in own}
        if setup.runs_on_the_runner:
            environment |= {variable: variable + suffix for variable in secrets.values()}
        return {
            "setup": setup,
            "choices": setup.choices,
            "layout": self.layout,
            "action": setup.action or NO_ACTION,
            "dataset": self._dataset[0],
            "configured": configured,
            "watched": self._watched(),
            "cached_archive": CACHED_ARCHIVE if inputs.get("archive") == [CACHED_ARCHIVE] else None,
            "inputs": {name: "\n".join(values) for name, values in inputs.items()}
            | {name: f"${{{{ {expression} }}}}" for name, expression in expressions.items()},
            "options": _options(inputs),
            "local": _options({"config": [str(self.layout.config)]} if self.layout.config.name != NAMES[0] else {})
            + "".join(f' --{name} "${asked[name]}"' for name in asked),
            "environment": environment,
            "variables": list(asked.values()),
            "secrets": [*(variable + suffix for variable in secrets.values()), *own],
            "local_secrets": [*secrets.values(), *own],
            "custom": [name for name in setup.needs.evaluators if "." not in name],
            "port": LOCAL_PORTS[setup.settings.protocol or "http"],
            "project_datasets": list(CliProject().dataset_files()),
            "ISSUER": ISSUER,
        }


def _options(inputs: dict[str, list[str]]) -> str:
    """Inputs as the command's options, each with a space before it."""
    return "".join(f" --{name} {shlex.quote(value)}" for name, values in inputs.items() for value in values)


def _trust(account: Account, repository: str, branch: str | None) -> str:
    """The policy that lets the repository's pull requests, and pushes to the branch, assume the role."""
    owner, _, name = repository.partition("/")
    # A repository made since July 2026 has its ids in the subject. No name holds an @, so no other one matches.
    spellings = (f"{owner}/{name}", f"{owner}@*/{name}@*")
    events = ["pull_request", *([f"ref:refs/heads/{branch}"] if branch else [])]
    subjects = [f"repo:{spelling}:{event}" for event in events for spelling in spellings]
    statement = {
        "Effect": "Allow",
        "Principal": {"Federated": f"arn:{account.partition}:iam::{account.id}:oidc-provider/{ISSUER}"},
        "Action": "sts:AssumeRoleWithWebIdentity",
        "Condition": {
            "StringEquals": {f"{ISSUER}:aud": "sts.amazonaws.com"},
            "StringLike": {f"{ISSUER}:sub": subjects},
        },
    }
    return policy_text([statement])


def _scalar(text: str) -> str:
    """The text as a YAML value, quoted only if YAML would read it as something else."""
    try:
        plain = yaml.safe_load(f"key: {text}") == {"key": text}
    except yaml.YAMLError:
        plain = False
    return text if plain else json.dumps(text, ensure_ascii=False)


def _render(name: str, **values: Any) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES / "init"),
        variable_start_string="<<",  # workflows and suites have their own use for double braces
        variable_end_string=">>",
        trim_blocks=True,
        keep_trailing_newline=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters |= {"scalar": _scalar, "shell": lambda value: shlex.quote(str(value))}
    return environment.get_template(name).render(values)
