"""Running every probe, and reporting what each found."""

import os
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import click

from gate.github.runner import Runner
from gate.report.text import markdown_code
from proof import evaluations, runtime
from proof.finding import Finding, Outcome, not_tested
from proof.gates import run_gate
from proof.stage import Stage, Timing

Probe = Callable[[Stage], Finding]

# The rows of docs/unverified.md that a probe can test.
ASSUMPTIONS: dict[str, Probe] = {
    "starting-424": runtime.starting_424,
    "trace-id": runtime.trace_id,
    "tap-session": runtime.tap_session,
    "idle-spans": runtime.idle_spans,
    "command-token": runtime.command_token,
    "mcp-probe": runtime.mcp_probe,
    "evaluator-arn": evaluations.evaluator_arn,
    "batch-turns": evaluations.batch_turns,
    "batch-time-range": evaluations.batch_time_range,
    "dimension-attribute": evaluations.dimension_attribute,
}
# The rest of that page's rows, each with the reason why the example cannot show it.
OUT_OF_REACH = {
    "command-wakes": "The example flushes its spans, so none is left frozen.",
    "start-retry": "Nothing can force a session's start to time out.",
    "mcp-2026-refusal": "The example's server also speaks the older revisions.",
    "gateway-refusal": "The example has no Gateway.",
    "responses-judge": "The example has no judge that uses the Responses API.",
    "memory-namespace": "The example has no Memory.",
    "protocol-tap": "The example's agent speaks HTTP.",
    "a2a-version-header": "The example's agent speaks HTTP.",
    "a2a-errors": "The example's agent speaks HTTP.",
    "harness-stream": "The example has no managed harness.",
    "harness-spans": "The example has no managed harness.",
    "harness-sessions": "The example has no managed harness.",
    "harness-inline": "The example has no managed harness.",
    "dataset-examples": "The example has no managed dataset.",
    "content-hash": "The example's sessions are too small.",
    "simulated-user": "The example has no simulated user.",
}
NEEDS_A_COLD_STAGE = "starting-424"
SOURCES = ("cloudwatch", "tap")


def attempt(probe: Probe, stage: Stage) -> Finding:
    """A probe that breaks down proves nothing either way, and must not cost the others their turn."""
    try:
        return probe(stage)
    except Exception as error:
        return not_tested(f"{type(error).__name__}: {error}")


def prove(stage: Stage, suite: Path, folder: Path) -> dict[str, Finding]:
    """The slow probes wait side by side while the gates run, so that the role's credentials outlast them all."""
    cold = attempt(ASSUMPTIONS[NEEDS_A_COLD_STAGE], stage)
    others = {name: probe for name, probe in ASSUMPTIONS.items() if name != NEEDS_A_COLD_STAGE}
    with ThreadPoolExecutor(len(others)) as pool:
        started = {name: pool.submit(attempt, probe, stage) for name, probe in others.items()}
        gates = {
            f"The example passes through {source}": attempt(
                partial(run_gate, suite=suite, source=source, folder=folder), stage
            )
            for source in SOURCES
        }
    probed = {NEEDS_A_COLD_STAGE: cold} | {name: future.result() for name, future in started.items()}
    return gates | probed | {name: not_tested(reason) for name, reason in OUT_OF_REACH.items()}


def table(findings: Mapping[str, Finding]) -> str:
    rows = (f"| {name} | {each.outcome} | {markdown_code(each.evidence, 600)} |\n" for name, each in findings.items())
    return "## Assumptions\n\n| Assumption | Outcome | Evidence |\n|--|--|--|\n" + "".join(rows)


def exit_status(findings: Mapping[str, Finding]) -> int:
    """1 if something did not hold, or else 3 if a probe broke down. A 424 cannot be forced, so it may go untested."""
    if any(finding.outcome is Outcome.DID_NOT_HOLD for finding in findings.values()):
        return 1
    untested = {name for name, finding in findings.items() if finding.outcome is Outcome.NOT_TESTED}
    return 3 if untested - {NEEDS_A_COLD_STAGE, *OUT_OF_REACH} else 0


def publish(findings: Mapping[str, Finding], folder: Path) -> None:
    runner = Runner(os.environ)
    for name, finding in findings.items():
        runner.info(f"{name}: {finding.outcome}. {finding.evidence}")
    (folder / "assumptions.md").write_text(table(findings), encoding="utf-8")
    runner.summarise(table(findings))


@click.command()
@click.argument("outputs", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--output-dir", type=click.Path(file_okay=False, path_type=Path), default="eval-results")
def main(outputs: Path, output_dir: Path) -> None:
    """Test the assumptions on the stage that CDK's OUTPUTS file describes. Run it from the repository's root."""
    output_dir.mkdir(parents=True, exist_ok=True)
    findings = prove(Stage(outputs, Timing()), evaluations.EXAMPLE / "suite.yaml", output_dir)
    publish(findings, output_dir)
    raise SystemExit(exit_status(findings))
