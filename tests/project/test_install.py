"""The command, installed as a user installs it and run far from the checkout."""

import json
import shutil
import subprocess
import sys

import pytest

from tests.harness import FAIL, PASS, RECORDED, ROOT

pytestmark = pytest.mark.install

UV = shutil.which("uv", path=ROOT / ".venv/bin") or "uv"


def run(*command, folder=ROOT):
    return subprocess.run(command, cwd=folder, check=True, stdout=subprocess.PIPE, text=True).stdout


def wheel(source):
    """By way of the source distribution, so that it is tested too."""
    run(UV, "build", "--quiet", "--python", sys.executable, folder=source)
    (built,) = (source / "dist").glob("*.whl")
    return shutil.move(built, source.parent)


def git_url(source):
    run("git", "init", "-q", folder=source)
    run("git", "add", ".", folder=source)
    run("git", "-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "-qm", "Add all", folder=source)
    return f"agentcore-eval-action @ git+{source.as_uri()}"


@pytest.fixture(scope="module", params=[wheel, git_url])
def command(request, tmp_path_factory):
    """With the dependencies that pyproject.toml names, at their locked versions. The source is then deleted."""
    folder = tmp_path_factory.mktemp("install")
    listed = run("git", "-c", f"safe.directory={ROOT}", "ls-files", "-z", "--cached", "--others", "--exclude-standard")
    for name in (name for name in listed.split("\0") if (ROOT / name).is_file()):
        (folder / "source" / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, folder / "source" / name)
    run(UV, "venv", "--quiet", "--python", sys.executable, folder / "venv")
    locked = ["--constraint", ROOT / "requirements/action.txt"]
    run(UV, "pip", "install", "--quiet", "--python", folder / "venv", *locked, request.param(folder / "source"))
    shutil.rmtree(folder / "source")
    return folder / "venv/bin/agentcore-eval"


@pytest.mark.parametrize(("check", "status", "verdict"), [("not_contains", PASS, "pass"), ("contains", FAIL, "fail")])
def test_it_scores_stored_traces_and_writes_every_report(command, tmp_path, check, status, verdict):
    shutil.copytree(RECORDED / "adot-split", tmp_path / "traces")
    (tmp_path / "suite.yaml").write_text(f"checks: [{{{check}: unicorn}}]")
    options = ["--traces", "traces", "--dataset", "suite.yaml", "--evaluators", "none"]

    assert subprocess.run([command, "run", *options], cwd=tmp_path).returncode == status

    written = {path.name: path.read_text() for path in (tmp_path / "eval-results").glob("*.*")}
    report = json.loads(written["report.json"])
    assert (report["verdict"], len(report["scenarios"])) == (verdict, 3)
    assert f"Agent evaluation: {verdict}" in written["comment.md"]
    assert f"<title>Agent evaluation: {verdict}</title>" in written["report.html"]
    assert written["junit.xml"].count("<testcase") == 4


def test_every_subcommand_loads_and_the_tap_is_shipped(command, tmp_path):
    listed = run(command, "--help", folder=tmp_path).partition("Commands:")[2].split()
    run(command, "tap", folder=tmp_path)

    assert set(listed) >= {path.stem for path in (ROOT / "gate/cli/commands").glob("[a-z]*.py")}
    assert (tmp_path / "agentcore_eval_tap.py").read_text() == (ROOT / "gate/deploy/tap.py").read_text()
