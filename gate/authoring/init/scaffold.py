"""The files that init writes, and the steps that it leaves to the user."""

import json
import os
import re
import shlex
from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2
import yaml

from gate.authoring.init import project
from gate.authoring.init.setup import LOOPBACK, Choices, Setup
from gate.authoring.schema.generate import schema_text
from gate.config.settings import INPUTS, SECRET_INPUTS, Settings
from gate.doctor.needs import texts_under
from gate.doctor.permissions import Account, least_policy, policy_text
from gate.engine.plan import load_dataset
from gate.model.errors import BadInput
from gate.parsing.formats import parse_yaml
from gate.report.templating import TEMPLATES
from gate.suite.load import dataset_of

FOLDER = Path("evals")
SUITE, SCHEMA = FOLDER / "suite.yaml", FOLDER / "suite.schema.json"
POLICY, TRUST = FOLDER / "iam-policy.json", FOLDER / "iam-trust.json"
TAP = Path("agentcore_eval_tap.py")
ISSUER = "token.actions.githubusercontent.com"
# Neither can be the name of a repository, so nothing is run or trusted until it is replaced.
NO_ACTION, NO_REPOSITORY = "<OWNER>/agentcore-eval-action@v1", "<OWNER>/<NAME>"
_PATHS = ("dataset", "traces", "cdk-outputs")
_CLIENT = {"token-endpoint": "AGENT_TOKEN_ENDPOINT", "client-id": "AGENT_CLIENT_ID"}
_SECRETS = {"client-secret": "AGENTCORE_EVAL_CLIENT_SECRET", "tap-key": "AGENTCORE_EVAL_TAP_KEY"}


class Scaffold:
    def __init__(self, settings: Settings, choices: Choices) -> None:
        self._root = project.root()
        self._dataset = settings.dataset or SUITE
        self._starter = "" if settings.dataset else _render("suite.yaml.j2", stored=bool(settings.traces))
        settings = settings.replace(dataset=self._dataset)
        is_new = self._starter and not SUITE.exists()
        dataset = dataset_of(parse_yaml(self._starter), SUITE) if is_new else load_dataset(settings)
        self._plan = Setup(settings, dataset, choices)
        self._folder = self._from_the_root(".")
        suffix = "" if self._folder == "." else "-" + re.sub(r"\W+", "-", self._folder)
        self._workflow = Path(os.path.relpath(self._root / f".github/workflows/agent-eval{suffix}.yml"))

    def files(self) -> dict[Path, str]:
        plan = self._plan
        made = {SUITE: self._starter, SCHEMA: schema_text("suite")} if self._starter else {}
        made[self._workflow] = _render("workflow.yml.j2", **self._values())
        if plan.account:
            made[POLICY] = least_policy(plan.permissions, made_anew=plan.follows_outputs)
            made[TRUST] = _trust(plan.account, plan.repository or NO_REPOSITORY)
        if plan.uses_tap:
            made[TAP] = files("gate.deploy").joinpath("tap.py").read_text(encoding="utf-8")
        return made

    def steps(self) -> str:
        text = _render("steps.txt.j2", **self._values(), starter=bool(self._starter), POLICY=POLICY, TRUST=TRUST)
        parts = text.split("\n* ")
        return parts[0] + "".join(f"\n{number}. {step}" for number, step in enumerate(parts[1:], 1))

    def _inputs(self) -> dict[str, list[str]]:
        """With paths as they were typed. What a deployment's outputs will say is left to them."""
        plan = self._plan
        settings = plan.given.replace(cdk_outputs=plan.settings.cdk_outputs) if plan.follows_outputs else plan.settings
        left_out = {"runtime-version", "agent-url", *SECRET_INPUTS}
        left_out |= set() if plan.needs.agent else {"runtime-arn"}
        left_out |= set() if plan.follows_outputs or self._reads_outputs else {"cdk-outputs"}
        dumped = settings.model_dump(mode="json", by_alias=True, exclude_defaults=True)
        listed = {name: value if isinstance(value, list) else [value] for name, value in dumped.items()}
        return {name: list(map(str, listed[name])) for name in INPUTS if name in listed and name not in left_out}

    @property
    def _references(self) -> list[Any]:
        needs = self._plan.needs
        return [value.model_dump() for value in (*needs.identities.values(), *needs.rubrics.values())]

    @property
    def _reads_outputs(self) -> bool:
        return any(texts_under("output", self._references))

    def _values(self) -> dict[str, Any]:
        plan = self._plan
        inputs = {
            name: list(map(self._from_the_root, values)) if name in _PATHS else values
            for name, values in self._inputs().items()
        }
        asked = {name: variable for name, variable in _CLIENT.items() if plan.needs_a_client and name not in inputs}
        wanted = {"client-secret": plan.needs_a_client, "tap-key": plan.choices.tap and not plan.settings.secret_id}
        secrets = {name: variable for name, variable in _SECRETS.items() if wanted[name]}
        expressions = {name: f"vars.{variable}" for name, variable in asked.items()}
        expressions |= {name: f"secrets.{variable}" for name, variable in secrets.items()}
        own = sorted(set(texts_under("env", self._references)))
        if odd := [name for name in own if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII)]:
            raise BadInput(f"{odd[0]!r} cannot be the name of a GitHub secret. Use letters, digits and underscores.")
        return {
            "plan": plan,
            "choices": plan.choices,
            "action": plan.action or NO_ACTION,
            "folder": self._folder,
            "workflow": self._workflow,
            "dataset": self._dataset,
            "watched": [inputs["dataset"][0], self._from_the_root(self._workflow)],
            "inputs": {name: "\n".join(values) for name, values in inputs.items()}
            | {name: f"${{{{ {expression} }}}}" for name, expression in expressions.items()},
            "options": _options({"agent-url": [LOOPBACK]} | inputs),
            "local": _options(self._inputs()) + "".join(f' --{name} "${asked[name]}"' for name in asked),
            "environment": own + (list(secrets.values()) if plan.choices.in_job else []),
            "variables": list(asked.values()),
            "secrets": [*secrets.values(), *own],
            "custom": [name for name in plan.needs.evaluators if "." not in name],
            "ISSUER": ISSUER,
        }

    def _from_the_root(self, path: str | Path) -> str:
        relative = Path(os.path.relpath(Path(path).resolve(), self._root))
        if relative.parts[:1] == ("..",):
            raise BadInput(f"{path} is outside the repository, so a workflow could not read it. Move it in.")
        return relative.as_posix()


def _options(inputs: dict[str, list[str]]) -> str:
    return shlex.join(word for name, values in inputs.items() for value in values for word in (f"--{name}", value))


def _trust(account: Account, repository: str) -> str:
    """A repository made after July 2026 has its ids in the subject. No name holds an @, so no other one matches."""
    owner, _, name = repository.partition("/")
    subjects = [f"repo:{owner}/{name}:pull_request", f"repo:{owner}@*/{name}@*:pull_request"]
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
    """Quoted only if YAML would read it as something else."""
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
