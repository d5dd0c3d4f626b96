import json
from pathlib import Path

import pytest
from click.testing import CliRunner

from gate.cli.main import main
from tests.fakes.cloud import AGENT_ARN, EVALUATE, INVOKE, MCP
from tests.fakes.iam import Iam


@pytest.fixture
def iam(cloud):
    return Iam(cloud)


@pytest.fixture
def cli(tmp_path, monkeypatch):
    """The command, in an empty folder that no repository surrounds."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path.parent))
    return lambda *words: CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)


class Checkup:
    def __init__(self, result):
        self.status, self.text = result.exit_code, result.output

    def _lines(self, state):
        return dict(line[19:].split(": ", 1) for line in self.text.splitlines() if line[2:17].strip() == state)

    ok = property(lambda self: self._lines("ok"))
    problems = property(lambda self: self._lines("problem"))
    unknown = property(lambda self: self._lines("could not check"))
    notes = property(lambda self: self._lines("note"))


@pytest.fixture
def doctor(cli, cloud, iam):
    def check(suite=("tea?", "coffee?"), **options):
        if suite:
            Path("suite.yaml").write_text(suite if isinstance(suite, str) else json.dumps(suite))
        options = {"runtime_arn": AGENT_ARN, "dataset": suite and "suite.yaml"} | options
        words = [word for name, value in options.items() if value for word in (f"--{name.replace('_', '-')}", value)]
        checkup = Checkup(cli("doctor", *words))
        spending = f"{INVOKE}|{MCP}|{EVALUATE}|/invocations|/model/.*|/guardrail/.*|/evaluations/batch-evaluate"
        assert cloud.received(spending) == []
        return checkup

    return check
