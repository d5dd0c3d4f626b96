"""Running the gate as a job's step does, against the fake services."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from gate.cli.launch import execute
from gate.clients.pacing import Cancellation
from tests.fakes.cloud import AGENT_ARN
from tests.fakes.github import HEAD, NUMBER, REPOSITORY

ROOT = Path(__file__).parents[1]
RECORDED = ROOT / "tests/recorded"
PASS, FAIL, BAD_INPUT, INCONCLUSIVE = range(4)
GITHUB_TOKEN = "github-token-for-tests"


@dataclass
class Outcome:
    status: int
    log: str
    summary: str
    outputs: dict
    report: dict | None

    def evaluator(self, name):
        return next(e for e in self.report["evaluators"] if e["id"] in (name, f"Builtin.{name}"))

    def score(self, name):
        return self.evaluator(name)["score"]

    def scenario(self, name):
        return next(scenario for scenario in self.report["scenarios"] if scenario["id"] == name)

    def judgements(self, name):
        every = (
            j for scenario in self.report["scenarios"] for trial in scenario["trials"] for j in trial["judgements"]
        )
        return [judgement for judgement in every if judgement["evaluator"] in (name, f"Builtin.{name}")]

    @property
    def reasons(self):
        return " ".join(self.report["reasons"])


class Gate:
    def __init__(self, cloud, workspace, capsys):
        self.cloud, self.workspace, self._capsys = cloud, workspace, capsys
        self.event = {
            "pull_request": {"number": NUMBER, "head": {"sha": HEAD}, "base": {"ref": "main"}},
            "repository": {"private": True, "default_branch": "main"},
        }
        self.variables = {
            "EVENT_NAME": "pull_request",
            "RUN_ID": "50",
            "RUN_ATTEMPT": "1",
            "WORKFLOW": "eval",
            "JOB": "gate",
        }

    def run(self, suite=None, **inputs):
        """In process. `suite` is YAML text, or a value to save as JSON. Inputs are spelt with underscores."""
        inputs, environment = self._prepare(suite, inputs)
        status = execute(inputs, environment, Cancellation(), in_container=True)
        return self.outcome(status, self._capsys.readouterr().out, inputs)

    def start(self, suite=None, **inputs):
        """The real entry point, as a process."""
        inputs, environment = self._prepare(suite, inputs)
        environment |= {f"INPUT_{name.upper()}": value for name, value in inputs.items()}
        command = [sys.executable, "-E", "-s", ROOT / "entrypoint.py"]
        return subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)

    def outcome(self, status, log, inputs=None):
        report = self.workspace / (inputs or {}).get("output-dir", "eval-results") / "report.json"
        outputs = dict(line.split("=", 1) for line in (self.workspace / "outputs").read_text().splitlines())
        summary = (self.workspace / "summary").read_text()
        return Outcome(status, log, summary, outputs, None if status == BAD_INPUT else json.loads(report.read_text()))

    def _prepare(self, suite, inputs):
        if suite is not None:
            name = "suite.yaml" if isinstance(suite, str) else "suite.json"
            (self.workspace / name).write_text(suite if isinstance(suite, str) else json.dumps(suite, indent=1))
            inputs = {"dataset": name} | inputs
        inputs = {"runtime_arn": AGENT_ARN, "github_token": GITHUB_TOKEN, "trace_timeout": 10} | inputs
        files = {
            "EVENT_PATH": ("event", json.dumps(self.event)),
            "OUTPUT": ("outputs", ""),
            "STEP_SUMMARY": ("summary", ""),
        }
        for name, content in files.values():
            (self.workspace / name).write_text(content)
        variables = {key: str(self.workspace / name) for key, (name, _) in files.items()} | {
            "ACTIONS": "true",
            "API_URL": self.cloud.github.api,
            "SERVER_URL": "https://github.example",
            "REPOSITORY": REPOSITORY,
            "WORKSPACE": str(self.workspace),
        }
        environment = dict(os.environ) | {
            f"GITHUB_{name}": value for name, value in (variables | self.variables).items()
        }
        return {name.replace("_", "-"): str(value) for name, value in inputs.items() if value is not None}, environment
