"""A run as a process: signals in; log, comment and exit status out."""

import gc
import os
import signal
import sys
import threading
from collections.abc import Mapping
from typing import NoReturn

from gate.api import FrontEnd, run_gate
from gate.cli.early_failures import EarlyFailures
from gate.clients.pacing import Cancellation
from gate.config.file import with_config
from gate.config.settings import INPUTS
from gate.engine.measurement import Parts
from gate.github.job import Job
from gate.model.errors import BadInput, Cancelled, nearest
from gate.model.redaction import Secrets
from gate.model.results import Verdict
from gate.report.markdown import Markdown
from gate.report.redacted import without_text
from gate.report.terminal import Terminal, how_to_see_a_conversation

BAD_INPUT = 2
COLLECT_AFTER = 100_000  # new objects; nearly all live to the end, so the default of 700 only wastes time
COLLECT_AGAIN_AFTER = 100  # collections, before the objects that survived them are looked at again
CANCELLED = "The run was cancelled or timed out. To score what the agent had answered, give its output-dir as traces."


def launch(inputs: Mapping[str, str], *, in_container: bool = False) -> NoReturn:
    """Run the gate until it ends or a signal cancels it, and exit with its status."""
    gc.set_threshold(COLLECT_AFTER, COLLECT_AGAIN_AFTER)
    cancellation = Cancellation()

    def cancel(number: int, frame: object) -> None:
        signal.signal(number, signal.SIG_DFL)  # a second Ctrl-C ends the process outright
        # A handler must take no lock.
        threading.Thread(target=cancellation.cancel, args=(Cancelled(CANCELLED),)).start()

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, cancel)
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="replace")  # type: ignore[union-attr]
    status = execute(inputs, os.environ, cancellation, in_container=in_container)
    sys.stdout.flush()
    os._exit(status)  # a thread may still be waiting for a judge that nobody needs


def execute(
    inputs: Mapping[str, str], environment: Mapping[str, str], cancellation: Cancellation, *, in_container: bool = False
) -> int:
    """Run the gate, show and publish the outcome, and return the exit status."""
    job = job_for(inputs, environment)
    if job and job.only_withdraws:
        job.withdraw()
        return Verdict.INCONCLUSIVE.exit_status  # never a pass, since this step measures nothing
    if job:
        job.post_running()
    display = job.runner if job else Terminal()
    front_end = FrontEnd(
        console=display,
        secrets=Secrets(job.runner.mask if job else None),
        cancellation=cancellation,
        checkout=job.checkout if job else None,
        is_public=bool(job and not job.event.is_private),
        run_url=job.event.run_url if job else None,
        in_container=in_container,
        exits_afterwards=True,
    )
    try:
        result = run_gate(
            _meant_for_the_gate(inputs), front_end, Parts(on_early_failure=EarlyFailures(job).add if job else None)
        )
    except BadInput as error:
        display.error(message := error.cause if front_end.is_public else str(error))
        if job:
            job.post(Markdown(run_url=front_end.run_url).refusal(message, job.checkout.commit))
        return BAD_INPUT
    report = result.report
    display.show(report if result.shows_text else without_text(report))
    for judgement in report.judgements if result.shows_text else ():
        for line in judgement.reason.removeprefix(judgement.cause).strip().splitlines() if judgement.cause else ():
            display.info(line)
    if result.path:
        display.info(f"The reports are in {result.path.parent}.")
        if report.scenarios and not job:
            display.info(how_to_see_a_conversation(report, inputs.get("output-dir")))
    if job:
        job.publish(report, result.path, result.comment, hurried=result.was_cancelled)
    return report.verdict.exit_status


def job_for(inputs: Mapping[str, str], environment: Mapping[str, str]) -> Job | None:
    """The GitHub Actions job that this process is a step of, if it is one."""
    return Job(environment, _with_comment_settings(inputs)) if environment.get("GITHUB_ACTIONS") == "true" else None


def _meant_for_the_gate(inputs: Mapping[str, str]) -> dict[str, str]:
    """The inputs, misspelt ones included, without those that an enclosing action left in the environment."""
    return {name: value for name, value in inputs.items() if name in INPUTS or nearest(name, INPUTS, cutoff=0.75)}


def _with_comment_settings(inputs: Mapping[str, str]) -> Mapping[str, str]:
    """The inputs, with the config file's say on the comment. A fault in the file is reported by the run."""
    try:
        configured = with_config(inputs).inputs
    except BadInput:
        return inputs
    return {name: configured[name] for name in configured.keys() & {"comment", "comment-key", "pull-request"}} | {
        **inputs
    }
