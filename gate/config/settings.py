"""Where and how to run: the one model behind action.yml, the command's options and the docs' table."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, SecretStr, model_validator

from gate.config.runtime import Runtime
from gate.model.errors import BadInput, nearest
from gate.model.values import Json, Value, validating

SECRET_INPUTS = ("client-secret", "tap-key", "model-key", "github-token")
MOST_SHARDS = 256  # the size of GitHub's largest matrix


def input_name(field: str) -> str:
    return field.replace("_", "-")


def _items(value: Json) -> Json:
    return [item.strip() for item in re.split(r"[,\n]", value) if item.strip()] if isinstance(value, str) else value


def _lines(value: Json) -> Json:
    return [line.strip() for line in value.split("\n") if line.strip()] if isinstance(value, str) else value


def _shard(value: Json) -> Json:
    found = re.fullmatch(r"(\d{1,3})\s*/\s*(\d{1,3})", value)
    if not found or not 1 <= int(found[1]) <= int(found[2]) <= MOST_SHARDS:
        raise ValueError(f"write it like 2/8, counting from 1, with at most {MOST_SHARDS} shards")
    return found.groups()


def _price(value: Json) -> Json:
    if not (found := re.fullmatch(r"\$?(\d*\.?\d+)\s*/\s*\$?(\d*\.?\d+)", value)):
        raise ValueError("write it like 3/15")
    return found.groups()


def _arn(arn: str) -> str:
    Runtime.at(arn)
    return arn


def _arn_or_name(given: str) -> str:
    """An ARN, or a name that the plan looks up in the project's files."""
    return given if re.fullmatch(r"[a-zA-Z]\w*", given) else _arn(given)


def _protocol(value: Json) -> Json:
    return value.lower().replace("-", "").replace("_", "") if isinstance(value, str) else value


def web_address(url: str) -> str:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError("should be an address that starts with https:// or http://")
    if parts.username or parts.password:
        raise ValueError("cannot hold a user name or password")
    return url


def _lower(value: Json) -> Json:
    return value.lower() if isinstance(value, str) else value


Arn = Annotated[str, AfterValidator(_arn)]
Url = Annotated[str, AfterValidator(web_address)]
Seconds = Annotated[float, Field(gt=0, le=8 * 3600)]


class Settings(Value):
    """The inputs of a run."""

    model_config = ConfigDict(alias_generator=input_name, extra="forbid", protected_namespaces=())

    config: str | None = Field(
        None, description="The config file, or none to ignore it. If unset: agentcore-eval.yaml, if it exists."
    )
    runtime_arn: Annotated[str, AfterValidator(_arn_or_name)] | None = Field(
        None,
        description="The agent's runtime or managed harness: its ARN, or its name in the AgentCore CLI's project. "
        "If unset, it is looked up in the project's files.",
    )
    qualifier: str = Field("DEFAULT", pattern=r"^[a-zA-Z]\w{0,47}$", description="The runtime's endpoint.")
    runtime_version: str | None = Field(None, pattern=r"^[1-9]\d*$", description="The version that must be serving.")
    dataset: Annotated[tuple[str, ...], BeforeValidator(_lines)] = Field(
        (),
        description="The suite, in YAML, JSON, JSON Lines or CSV: files, folders or globs, one per line. "
        "Or a managed dataset, such as NAME@3.",
    )
    prompts: str | None = Field(None, description="Prompts, one per line, instead of a dataset.")
    ignore_keys: Annotated[tuple[str, ...], BeforeValidator(_items)] = Field(
        (), description="Keys or columns of the suite to ignore, separated by commas or lines."
    )
    threshold: float = Field(0.8, ge=0, le=1, description="The lowest passing score, from 0 to 1.")
    evaluators: Annotated[tuple[str, ...], BeforeValidator(_items)] = Field(
        (),
        description="Evaluator ids, separated by commas or lines, each with an optional >=, <= or =Label. "
        "With none, only checks run. "
        "If unset: GoalSuccessRate, Correctness, ToolSelectionAccuracy and ToolParameterAccuracy.",
    )
    model: str | None = Field(
        None, description="The model for simulated users and local judges: a Bedrock id, or its name at model-endpoint."
    )
    model_endpoint: Url | None = Field(None, description="An OpenAI-compatible base URL, such as https://HOST/v1.")
    model_key: SecretStr | None = Field(None, description="The API key of model-endpoint.")
    mcp_runtime_arn: Annotated[tuple[Arn, ...], BeforeValidator(_items)] = Field(
        (), description="The ARNs of MCP runtimes to wait for, warm up and call."
    )
    mcp_url: Annotated[tuple[Url, ...], BeforeValidator(_items)] = Field(
        (), description="MCP servers outside AgentCore."
    )
    token_endpoint: Url | None = Field(
        None, description="The OAuth token endpoint. Without OAuth, calls are signed with SigV4."
    )
    client_id: str | None = Field(None, description="The OAuth client's id.")
    client_secret: SecretStr | None = Field(None, description="The OAuth client's secret.")
    scope: str | None = Field(None, description="OAuth scopes, separated by spaces.")
    audience: str | None = Field(None, description="The API that the OAuth token is for, which Auth0 asks for.")
    resource: str | None = Field(None, description="The resource that the OAuth token is for (RFC 8707).")
    secret_id: str | None = Field(
        None,
        description="A JSON secret in Secrets Manager with client_id, client_secret, token_endpoint, scope or tap_key.",
    )
    cdk_outputs: Path | None = Field(
        None, description="CDK's outputs file. Its outputs fill the inputs that are unset."
    )
    traces: Annotated[tuple[str, ...], BeforeValidator(_lines)] = Field(
        (),
        description="Stored traces to score instead of invoking an agent: files, folders or globs, or archive:RUN. "
        "With none, the agent is invoked and only its replies are checked.",
    )
    agent_url: Url | None = Field(
        None,
        description="An agent outside AgentCore. Without tap-key, no spans are read.",
    )
    agent_command: str | None = Field(
        None,
        description="A shell command that serves the agent at agent-url, or on port 8080 (9000 for A2A), for this run.",
    )
    protocol: Annotated[Literal["http", "a2a", "agui"], BeforeValidator(_protocol)] | None = Field(
        None, description="How to talk to the agent: http, a2a or agui. If unset: the runtime's own, or else http."
    )
    harness_prompt: Path | None = Field(
        None, description="A file with the system prompt to test a managed harness with, in place of the deployed one."
    )
    harness_model: str | None = Field(
        None,
        pattern=r"^[A-Za-z0-9_.:/@-]+$",
        description="The id of the model to test a managed harness with, in place of the deployed one.",
    )
    tap_key: SecretStr | None = Field(None, description="Fetch spans from the agent's tap instead of CloudWatch.")
    traffic: str | None = Field(
        None,
        description="Score existing sessions with batch evaluation: a window such as 24h, session ids, or dataset.",
    )
    online: str | None = Field(
        None, description="Gate on an online evaluation's results: CONFIG_ID 24h, or CANARY_ID vs STABLE_ID 1h."
    )
    ready_timeout: Seconds = Field(600, description="Seconds to wait for the deployment.")
    trace_timeout: Seconds = Field(600, description="Seconds to wait for a session's spans.")
    turn_timeout: Seconds = Field(900, description="Seconds to wait for one reply.")
    concurrency: int | None = Field(
        None,
        ge=1,
        le=500,
        description="The most conversations at once. If unset: 25, rising to 100 if the agent keeps up.",
    )
    stop_early: bool = Field(False, description="Start no more scenarios once the run is sure to fail.")
    repeats: int = Field(1, ge=1, le=100, description="How many times to run each scenario.")
    token_budget: int | None = Field(
        None, ge=1, description="Start no more scenarios or judge calls once the run has used this many tokens."
    )
    agent_price: Annotated[tuple[float, float], BeforeValidator(_price)] | None = Field(
        None,
        description="Dollars for a million input and output tokens of the agent's model, such as 3/15, "
        "for the estimate.",
    )
    only: Annotated[tuple[str, ...], BeforeValidator(_items)] = Field(
        (), description="The scenarios to run: ids, patterns, tag:NAME or failed:REPORT, separated by commas or lines."
    )
    shard: Annotated[tuple[int, int], BeforeValidator(_shard)] | None = Field(
        None, description="This job's part of the suite, such as 2/8."
    )
    merge: Annotated[tuple[str, ...], BeforeValidator(_lines)] = Field(
        (), description="Shards' reports to join into one verdict instead of running: folders or globs, one per line."
    )
    baseline: str | None = Field(
        None, description="An earlier report.json; or archive, for the base branch's latest run; or archive:BRANCH."
    )
    archive: str | None = Field(None, description="A folder or s3:// address that keeps every run.")
    gate_on: Annotated[Literal["score", "interval"], BeforeValidator(_lower)] = Field(
        "score", description="With interval, a score passes only if its whole 95% interval does."
    )
    show_text: bool | None = Field(
        None,
        description="Show prompts, replies and reasons in the comment, summary and log. If unset: "
        "only in a private repository.",
    )
    template: Path | None = Field(None, description="A Jinja template for the comment, which may extend comment.md.j2.")
    comment: bool = Field(True, description="Whether to comment on the pull request.")
    withdraw: bool = Field(
        False,
        description="Run nothing, and take down this job's earlier result. For a last step with "
        "`if: failure() || cancelled()`.",
    )
    comment_key: str | None = Field(None, description="A key that gives each job of a matrix its own comment.")
    pull_request: int | None = Field(
        None, ge=1, description="The pull request to comment on, if the event does not identify it."
    )
    github_token: SecretStr | None = Field(None, description="The token that posts the comment.")
    output_dir: Path = Field(Path("eval-results"), description="Where the reports and traces are written.")

    spans_off: bool = Field(False, exclude=True)  # not an input: it stands for `traces: none`

    @model_validator(mode="before")
    @classmethod
    def _read_traces_none(cls, inputs: dict[str, str]) -> dict[str, str]:
        is_off = inputs.get("traces", "").casefold() == "none"
        return inputs | {"traces": "", "spans-off": "true"} if is_off else inputs

    @classmethod
    def from_inputs(cls, inputs: Mapping[str, str | None]) -> Self:
        """Settings from inputs as they were typed. A blank input is unset."""
        if unknown := sorted(inputs.keys() - INPUTS.keys()):
            meant = nearest(unknown[0], INPUTS)
            raise BadInput(f"There is no input {unknown[0]}. " + (f"Did you mean {meant}?" if meant else "Remove it."))
        with validating("Input"):
            return cls.model_validate(
                {name: value.strip() for name, value in inputs.items() if value and value.strip()}
            )

    @model_validator(mode="after")
    def _fit_together(self) -> Self:
        if self.dataset and self.prompts:
            raise ValueError("give dataset or prompts, not both")
        if self.model_endpoint and not self.model:
            raise ValueError("model-endpoint needs model, the name of the model that it serves")
        if len(modes := [name for name in ("traces", "merge", "traffic", "online") if getattr(self, name)]) > 1:
            raise ValueError(f"{' and '.join(modes)} cannot be used together; keep one")
        return self

    @property
    def region(self) -> str | None:
        arns = [self.runtime_arn] if self.runtime_arn else self.mcp_runtime_arn
        return Runtime.at(arns[0]).region if arns and arns[0].startswith("arn:") else None


INPUTS = {input_name(name): field for name, field in Settings.model_fields.items() if not field.exclude}


def variable_for(secret_input: str) -> str:
    """The environment variable that holds a secret input outside the action."""
    return (
        "GITHUB_TOKEN" if secret_input == "github-token" else f"AGENTCORE_EVAL_{secret_input.upper().replace('-', '_')}"
    )


def secrets_from_environment() -> dict[str, str]:
    return {name: value for name in SECRET_INPUTS if (value := os.environ.get(variable_for(name), "").strip())}


def as_typed(value: object) -> str:
    """A Python value as it would be typed for an input."""
    if isinstance(value, list | tuple):
        return "\n".join(map(as_typed, value))
    return "" if value is None else str(value).lower() if isinstance(value, bool) else str(value)


def default_of(name: str) -> str:
    """An input's default as it would be typed, or blank."""
    return as_typed(INPUTS[name].default)
