"""Running the gate from Python. The action and the command are thin front ends over `run_gate`."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from gate.clients.bundle import Clients
from gate.clients.pacing import Cancellation
from gate.config.file import Configured, with_config, with_output_dir
from gate.config.settings import SECRET_INPUTS, Settings, as_typed, default_of, input_name, secrets_from_environment
from gate.conversation.user import User
from gate.engine.measurement import Parts
from gate.engine.plan import make_plan
from gate.engine.run import run
from gate.judges.protocol import Judge
from gate.model.console import Console, LoggingConsole, RedactingConsole
from gate.model.errors import BadInput, Cancelled
from gate.model.redaction import Redactor, Secrets
from gate.model.results import Checkout, Report
from gate.report.folder import OutputFolder
from gate.report.markdown import Markdown
from gate.sources.protocol import SpanSource
from gate.suite.cases import Case
from gate.targets.protocol import Target

_AWS_SECRETS = ("AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN")


@dataclass(frozen=True)
class FrontEnd:
    """What the caller of `run_gate` knows about where the run takes place."""

    console: Console = field(default_factory=LoggingConsole)
    secrets: Secrets = field(default_factory=Secrets)
    cancellation: Cancellation = field(default_factory=Cancellation)
    checkout: Checkout | None = None
    is_public: bool = False  # whether anyone can read the log and the comment
    run_url: str | None = None
    in_container: bool = False
    exits_afterwards: bool = False  # if so, threads that are still busy are not waited for


class Result(NamedTuple):
    """A finished run."""

    report: Report
    comment: str
    path: Path | None  # of report.json, if it could be written
    shows_text: bool
    was_cancelled: bool


def evaluate(
    *,
    target: Target | None = None,
    span_source: SpanSource | None = None,
    judge: Judge | None = None,
    user: Callable[[Case], User] | None = None,
    **inputs: Any,
) -> Report:
    """Run the gate, write its reports, and return the report.

    The keyword arguments are the action's inputs, spelt with underscores. `target`, `span_source`, `judge` and `user`
    take the place of what the inputs would connect to. Raises BadInput before any prompt is sent; every later
    problem is in the report. Signals and the exit status are left to the caller, and no thread outlives the call.
    """
    parts = Parts(target=target, span_source=span_source, judge=judge, user=user)
    typed = {input_name(name): as_typed(value) for name, value in inputs.items() if value is not None}
    return run_gate(secrets_from_environment() | typed, FrontEnd(), parts).report


def run_gate(inputs: Mapping[str, str] | Configured, front_end: FrontEnd, parts: Parts | None = None) -> Result:
    """Run the gate on inputs as they were typed, and write the report and its files."""
    redactor = Redactor(front_end.secrets)
    console = RedactingConsole(front_end.console, redactor)
    configured = inputs if isinstance(inputs, Configured) else _configured(inputs, front_end, console)
    for secret in (*map(configured.inputs.get, SECRET_INPUTS), *map(os.getenv, _AWS_SECRETS)):
        front_end.secrets.add((secret or "").strip())
    with (folder := _output_folder(configured.inputs, console)).claimed():
        try:
            return _run_in(folder, configured, front_end, parts or Parts(), console)
        except BadInput as error:
            folder.set_aside_reports()
            raise BadInput(redactor.text(error.cause), detail=redactor.text(error.detail), code=error.code) from None


def _configured(inputs: Mapping[str, str], front_end: FrontEnd, console: Console) -> Configured:
    try:
        return _with_config(inputs, in_container=front_end.in_container)
    except BadInput:
        set_aside_reports(inputs, console)
        raise


def set_aside_reports(inputs: Mapping[str, str], console: Console) -> None:
    """Move the last run's reports away, for inputs that are too wrong to start a run with."""
    with (folder := _output_folder(with_output_dir(inputs), console)).claimed():
        folder.set_aside_reports()


def _with_config(inputs: Mapping[str, str], *, in_container: bool) -> Configured:
    """The inputs with the config file's. The action tests the deployed agent, since it cannot start one."""
    configured = with_config(inputs)
    if in_container and configured.inputs.pop("agent-command", ""):
        configured.inputs.pop("agent-url", None)
        others = {name for name, value in configured.inputs.items() if value.strip().casefold() != "none"}
        if inputs.get("agent-command", "").strip() or not others & {"runtime-arn", "cdk-outputs", "traces", "merge"}:
            raise BadInput(
                "agent-command cannot run in the action's container, which lacks the agent's packages. Give "
                "runtime-arn, or run the agentcore-eval command in a step of its own."
            )
    return configured


def _output_folder(inputs: Mapping[str, str], console: Console) -> OutputFolder:
    return OutputFolder(Path(inputs.get("output-dir", "").strip() or default_of("output-dir")), console.warn)


def _run_in(
    folder: OutputFolder, configured: Configured, front_end: FrontEnd, parts: Parts, console: RedactingConsole
) -> Result:
    settings = Settings.from_inputs(configured.inputs)
    shows_text = not front_end.is_public if settings.show_text is None else settings.show_text
    markdown = Markdown(shows_text, front_end.run_url, settings.template)
    markdown.check_template()
    plan = replace(make_plan(settings, front_end.checkout, parts.dataset), config=configured)
    clients = Clients(
        plan.settings.region,
        outputs=plan.outputs,
        console=console,
        secrets=front_end.secrets,
        cancellation=front_end.cancellation,
        in_container=front_end.in_container,
    )
    try:
        report = run(plan, clients, console.redactor, folder, parts)
        was_cancelled = isinstance(clients.cancellation.cause, Cancelled)
    finally:
        clients.close(wait=not front_end.exits_afterwards)
    comment = markdown.render(report, console.warn)
    return Result(report, comment, folder.write_reports(report, comment), shows_text, was_cancelled)
