"""The built image, started as the runner starts it.

IMAGE names the image, and ENGINE is buildah or docker. `.ci/image` builds one and runs these tests.
"""

import json
import os
import shutil
import subprocess

import pytest

from tests.fakes.cloud import AGENT_ARN, AGENT_ID, Script
from tests.fakes.github import HEAD, NUMBER, REPOSITORY
from tests.harness import BAD_INPUT, FAIL, GITHUB_TOKEN, PASS, RECORDED

pytestmark = pytest.mark.image

OWNER = os.getuid() or 1001  # a runner is not root
IMPOSTOR = "print('impostor'); raise SystemExit(0)"
TOOLKIT_FILE = f"""
default_agent: shop
agents:
  shop:
    name: shop
    entrypoint: agent.py
    aws: {{account: '111122223333', region: eu-west-1}}
    bedrock_agentcore: {{agent_id: {AGENT_ID}, agent_arn: '{AGENT_ARN}'}}
"""


def output_of(*command):
    return subprocess.check_output(command, text=True).strip()


class Container:
    def __init__(self, image, engine):
        self._is_docker = engine == "docker"
        self._name = image if self._is_docker else output_of("buildah", "from", "--pull-never", image)
        if self._is_docker:
            self.config = json.loads(output_of("docker", "image", "inspect", image))[0]["Config"]
        else:
            self.config = json.loads(output_of("buildah", "inspect", "--type", "image", image))["OCIv1"]["config"]

    def run(self, command, *options):
        """On this machine's network, where the fake services are."""
        if self._is_docker:
            start = ["docker", "run", "--rm", "--network=host", *options, "--entrypoint", command[0], self._name]
        else:
            options = (option.replace("--workdir=", "--workingdir=") for option in options)
            start = ["buildah", "run", "--network=host", *options, self._name, "--", command[0]]
        return subprocess.run([*start, *command[1:]], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)

    def python(self, code):
        done = self.run([self.config["Entrypoint"][0], "-B", "-c", code])
        assert done.returncode == 0, done.stdout
        return done.stdout.split()

    def remove(self):
        if not self._is_docker:
            output_of("buildah", "rm", self._name)


@pytest.fixture(scope="module")
def container():
    assert "IMAGE" in os.environ, "Run these tests with .ci/image."
    made = Container(os.environ["IMAGE"], os.environ.get("ENGINE", "buildah"))
    yield made
    made.remove()


@pytest.fixture
def workspace(tmp_path):
    for folder in ("workspace", "home", "workflow", "file_commands"):
        (tmp_path / folder).mkdir()
    for name in ("output", "summary"):
        (tmp_path / "file_commands" / name).touch()
    event = {"pull_request": {"number": NUMBER, "head": {"sha": HEAD}}, "repository": {"private": True}}
    (tmp_path / "workflow/event.json").write_text(json.dumps(event))
    os.chown(tmp_path / "workspace", OWNER, -1)
    return tmp_path / "workspace"


@pytest.fixture
def step(container, workspace, cloud):
    def run(inputs, **variables):
        variables |= cloud.environment | {
            "HOME": "/github/home",
            "GITHUB_ACTIONS": "true",
            "GITHUB_API_URL": cloud.github.api,
            "GITHUB_REPOSITORY": REPOSITORY,
            "GITHUB_WORKSPACE": "/github/workspace",
            "GITHUB_EVENT_NAME": "pull_request",
            "GITHUB_EVENT_PATH": "/github/workflow/event.json",
            "GITHUB_OUTPUT": "/github/file_commands/output",
            "GITHUB_STEP_SUMMARY": "/github/file_commands/summary",
        }
        variables |= {f"INPUT_{name.upper()}": text for name, text in (inputs | {"github-token": GITHUB_TOKEN}).items()}
        return container.run(
            container.config["Entrypoint"],
            "--workdir=/github/workspace",
            *(f"--env={name}={value}" for name, value in variables.items()),
            *(f"--volume={folder}:/github/{folder.name}" for folder in workspace.parent.iterdir()),
        )

    return run


def test_a_live_run_publishes_everything_and_leaves_the_owners_files(step, workspace, cloud):
    done = step({"runtime-arn": AGENT_ARN, "prompts": "tea?\ncafé?", "output-dir": "out/eval", "threshold": ""})

    assert done.returncode == PASS, done.stdout
    assert sorted(cloud.prompts) == ["café?", "tea?"]
    assert "Agent evaluation: pass" in cloud.github.posted[0]
    assert "report=out/eval/report.json" in (workspace.parent / "file_commands/output").read_text()
    left = {path.name: path.stat().st_uid for path in workspace.rglob("*")}
    assert left.keys() >= {"report.json", "report.html", "junit.xml", "comment.md", "traces"}
    assert set(left.values()) == {OWNER}


def test_the_checkout_cannot_put_its_own_code_in_the_gates_place(step, container, workspace, cloud):
    (version,) = container.python("import sys; print('%d.%d' % sys.version_info[:2])")
    user_site = f"../home/.local/lib/python{version}/site-packages/usercustomize.py"
    for name in ("gate/__init__.py", "entrypoint.py", "sitecustomize.py", "json.py", "python", user_site):
        (workspace / name).parent.mkdir(parents=True, exist_ok=True)
        (workspace / name).write_text(IMPOSTOR)
    cloud.scripts["tea?"] = Script(score=0)
    here = dict.fromkeys(("PYTHONPATH", "PYTHONHOME", "PATH"), "/github/workspace")

    done = step({"runtime-arn": AGENT_ARN, "prompts": "tea?"}, **here)

    assert done.returncode == FAIL, done.stdout
    assert "impostor" not in done.stdout


def test_the_starter_toolkits_file_leads_to_the_agent(step, workspace, cloud):
    (workspace / ".bedrock_agentcore.yaml").write_text(TOOLKIT_FILE)

    done = step({"prompts": "tea?"})

    assert (done.returncode, cloud.prompts) == (PASS, ["tea?"]), done.stdout


def test_stored_traces_are_scored(step, workspace):
    shutil.copy(RECORDED / "adot-split/one-tool.json", workspace)
    (workspace / "suite.yaml").write_text("checks: [{not_matches: Traceback}]")

    done = step({"traces": "one-tool.json", "dataset": "suite.yaml", "evaluators": "none"})

    assert done.returncode == PASS, done.stdout


def test_bad_input_is_named(step):
    done = step({"runtime-arn": "shop", "prompts": "tea?"})

    assert done.returncode == BAD_INPUT
    assert "runtime-arn" in done.stdout
    assert "Traceback" not in done.stdout


def test_it_runs_as_root_and_holds_neither_the_installer_nor_the_examples_packages(container):
    installed = container.python("import importlib.metadata as m; print(*(d.name for d in m.distributions()))")

    assert not container.config.get("User")
    assert "boto3" in installed
    assert {"uv", "pytest", "strands-agents", "fastmcp", "aws-opentelemetry-distro"}.isdisjoint(installed)


def test_every_module_imports_and_a_run_starts_from_bytecode(container):
    uncompiled = container.python(
        "import sys, os, pkgutil, importlib; sys.path.insert(0, '/opt/action')\n"
        "import entrypoint, boto3, github, gate\n"
        "cached = [vars(module).get('__cached__') for module in sys.modules.values()]\n"
        "print(*(path for path in cached if path and not os.path.exists(path)))\n"
        "for found in pkgutil.walk_packages(gate.__path__, 'gate.'):\n"
        "    found.name.startswith(('gate.deploy.', 'gate.pytest_plugin')) or importlib.import_module(found.name)"
    )
    assert uncompiled == []
