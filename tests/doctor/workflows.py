"""Reading and linting workflows, both the examples and those that init writes."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import yaml

from tests.harness import ROOT

ACTION = yaml.safe_load((ROOT / "action.yml").read_text())


def read(path):
    """Every value is text, as it is for the runner."""
    return yaml.load(path.read_text(), yaml.BaseLoader)


def jobs(document):
    """A composite action counts as one job."""
    return document.get("jobs") or {"composite": document["runs"]}


def steps(document):
    return [step for job in jobs(document).values() for step in job["steps"]]


def withdraws(step):
    return step.get("with", {}).get("withdraw") == "true" or "agentcore-eval withdraw" in step.get("run", "")


def is_gate(step):
    return "/agentcore-eval-action@" in step.get("uses", "") and not withdraws(step)


def using(action, document):
    return [step for step in steps(document) if step.get("uses", "").startswith(f"{action}@")]


def gates(step):
    return is_gate(step) or "agentcore-eval run" in step.get("run", "")


def given_inputs(step):
    """Those of the action, or the options of the command."""
    if is_gate(step):
        return step.get("with", {})
    command = step["run"].replace("\\\n", "").partition("agentcore-eval run")[2]
    return dict(re.findall(r"--([\w-]+) +(\S+)", command))


def typed_inputs(step):
    """Those that hold no expression."""
    return {name: value for name, value in given_inputs(step).items() if "$" not in value}


def zizmor(folder):
    command = [Path(sys.executable).with_name("zizmor"), "--offline", "--strict-collection", "--format", "plain"]
    return _complaints([*command, "--config", ROOT / ".github/zizmor.yml", folder], folder)


def actionlint(folder):
    assert shutil.which("shellcheck"), "without it, actionlint skips the scripts"
    subprocess.run(["git", "init", "-q", folder], check=True)  # how actionlint finds local actions
    return _complaints(["actionlint", "-ignore", 'unexpected key "queue" for "concurrency"'], folder)  # too new for it


def _complaints(command, folder):
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    return result.stdout + result.stderr if result.returncode else ""
