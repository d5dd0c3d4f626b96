"""A whole run as a process: inputs in, files and comment out, and an exit status."""

import os
import signal
import sys
import threading
import traceback
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NoReturn

from gate.clients.pacing import Cancellation
from gate.config.settings import SECRET_INPUTS, Settings
from gate.engine.context import Checkout, Console, Context
from gate.engine.pipeline import run_gate
from gate.github.job import Job
from gate.github.runner import Runner, known_inputs
from gate.model.errors import BadInput, GateError, Unmeasurable
from gate.model.redaction import Secrets
from gate.model.results import Findings, Report, unmeasured
from gate.report.markdown import Markdown
from gate.report.output import write_reports
from gate.report.redacted import without_text
from gate.report.terminal import Terminal
from gate.verdict.conclude import conclude

BAD_INPUT = 2
CANCELLED = "The run was cancelled or timed out. To score what the agent had answered, give its output-dir as traces."


def launch(inputs: Mapping[str, str], *, in_container: bool = False) -> NoReturn:
    cancellation = Cancellation()

    def cancel(number: int, frame: object) -> None:
        signal.signal(number, signal.SIG_DFL)  # a second Ctrl-C ends the process outright
        threading.Thread(target=cancellation.cancel, args=(Unmeasurable(CANCELLED),)).start()

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, cancel)
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="replace")  # type: ignore[union-attr]
    status = execute(inputs, os.environ, cancellation, in_container=in_container)
    sys.stdout.flush()
    os._exit(status)  # a thread may still be waiting for a turn that nobody needs


def execute(
    inputs: Mapping[str, str], environment: Mapping[str, str], cancellation: Cancellation, *, in_container: bool = False
) -> int:
    job = Job(environment, inputs) if environment.get("GITHUB_ACTIONS") == "true" else None
    display: Runner | Terminal = job.runner if job else Terminal()
    secrets = Secrets(job.runner.mask if job else None)
    for name in SECRET_INPUTS:
        secrets.add(inputs.get(name, "").strip())
    for name in ("AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"):
        secrets.add(environment.get(name, ""))
    console, checkout = _Scrubbed(display, secrets), job.checkout if job else Checkout()
    markdown = Markdown(run_url=job.event.run_url if job else None)
    try:
        settings = Settings.from_inputs(known_inputs(inputs))
        show_text = (not job or job.event.is_private) if settings.show_text is None else settings.show_text
        markdown = replace(markdown, show_text=show_text, own_template=settings.template)
        markdown.check_template()
        report = _report(Context(settings, console, secrets, cancellation, checkout, in_container))
        comment = markdown.render(report, console.warn)
        path = write_reports(report, comment, settings.output_dir, console.warn)
    except BadInput as error:
        display.error(message := secrets.scrub(str(error)))
        if job:
            job.post(markdown.refusal(message, checkout.commit))
        return BAD_INPUT
    finally:
        hurried = str(cancellation.cause) == CANCELLED
        cancellation.cancel(Unmeasurable("The run is over."))
    display.show(report if show_text else without_text(report))
    console.info(f"The reports are in {settings.output_dir}.")
    if job:
        job.publish(report, path, comment, hurried=hurried)
    return report.verdict.exit_status


def _report(context: Context) -> Report:
    """Whatever goes wrong, short of bad input, ends in a report that says so."""
    try:
        return run_gate(context)
    except BadInput:
        raise
    except GateError as error:
        cause = str(error)
    except Exception as error:
        place = traceback.extract_tb(error.__traceback__)[-1]
        cause = (
            f"The gate itself failed: {type(error).__name__} in {place.name}, line {place.lineno}. Please report it."
        )
    return conclude(Findings(run=context.run_so_far(), judgements=(unmeasured("run", context.secrets.scrub(cause)),)))


@dataclass(frozen=True)
class _Scrubbed:
    console: Console
    secrets: Secrets

    def info(self, message: str) -> None:
        self.console.info(self.secrets.scrub(message))

    def warn(self, message: str) -> None:
        self.console.warn(self.secrets.scrub(message))

    def progress(self, done: int, total: int) -> None:
        self.console.progress(done, total)
