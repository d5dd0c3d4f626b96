"""Findings from bare scores, and shorthands for runs."""

from datetime import UTC, datetime

from click.testing import CliRunner

from gate.cli.main import main
from gate.model.results import Criterion, Findings, Judgement, Kind, Run, ScenarioResult, Status, Trial, unmeasured
from tests.fakes.cloud import TAP_KEY

QUICK = {"tap_key": TAP_KEY, "evaluators": "correctness", "comment": "false"}


def judged(name, score):
    if score is None:
        return unmeasured(name, "The judge timed out.", Kind.QUALITY)
    return Judgement(
        evaluator=name, kind=Kind.QUALITY, status=Status.PASS if score >= 0.8 else Status.FAIL, score=score
    )


def findings(scores, *, steady=0, threshold=0.8, prefix="s", **run):
    """Each scenario's score by the evaluator `a`, or a list with one for each repeat. `steady` others always give 1."""
    others = [f"steady{n}" for n in range(steady)]

    def scenario(number, own):
        trials = (
            Trial(repeat=repeat, judgements=(judged("a", score), *(judged(name, 1) for name in others)))
            for repeat, score in enumerate(own if isinstance(own, list) else [own], 1)
        )
        return ScenarioResult(id=f"{prefix}{number}", fingerprint="same", trials=tuple(trials))

    return Findings(
        run=Run(started=datetime.now(UTC), **run),
        criteria=tuple(Criterion(id=name, threshold=threshold) for name in ("a", *others)),
        scenarios=tuple(scenario(number, own) for number, own in enumerate(scores)),
    )


def prompts(count):
    return [{"id": f"q{n}", "prompt": f"question {n}?"} for n in range(count)]


def on_branch(gate, branch="main"):
    gate.event = {"repository": {"private": True, "default_branch": "main"}}
    gate.variables |= {"EVENT_NAME": "push", "REF": f"refs/heads/{branch}", "SHA": "b" * 40}


def on_pull_request(gate, base="main"):
    gate.event["pull_request"] = {"number": 7, "head": {"sha": "a" * 40}, "base": {"ref": base}}
    gate.variables["EVENT_NAME"] = "pull_request"


def cli(*arguments):
    """For the commands that give no verdict."""
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
