"""This repository's own workflows. The release's scripts run against a local remote, with gh and docker recorded."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

import pytest

from gate.model.results import FORMAT
from tests.doctor.workflows import actionlint, read, zizmor
from tests.harness import ROOT

RELEASE = read(ROOT / ".github/workflows/release.yml")["jobs"]
SCRIPT = ROOT / ".github/scripts/release.sh"
DIGEST = f"sha256:{'d1' * 32}"
# Stands in for gh and docker. A call that starts with $FAILING fails.
RECORDER = f"""#!/bin/sh
call="${{0##*/}} $*"
echo "$call" >>"$CALLS"
case $call in
  "$FAILING"* | "gh release view"*) exit 1 ;;
  *inspect*) echo '"{DIGEST}"' ;;
esac
"""


class Repository:
    """A remote, a clone to work in, and the release's jobs, each of which gets a new checkout."""

    def __init__(self, folder):
        self.folder, self.remote, self._root = folder / "clone", folder / "remote", folder
        self._calls, self._bin = folder / "calls", folder / "bin"
        self._bin.mkdir()
        for name in ("gh", "docker"):
            (self._bin / name).write_text(RECORDER)
            (self._bin / name).chmod(0o755)
        subprocess.run(["git", "init", "-q", "--bare", "-b", "main", self.remote], check=True)
        subprocess.run(["git", "init", "-q", "-b", "main", self.folder], check=True)
        self.git("remote", "add", "origin", self.remote)
        shutil.copy(ROOT / "action.yml", self.folder)

    def git(self, *arguments):
        who = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
        return subprocess.check_output(["git", *who, *arguments], cwd=self.folder, text=True).strip()

    def published(self, *arguments):
        return self.git("--git-dir", self.remote, *arguments)

    @property
    def calls(self):
        return self._calls.read_text()

    def merge(self, version, entry=None):
        (self.folder / "pyproject.toml").write_text(f'version = "{version}"\n')
        (self.folder / "CHANGELOG.md").write_text(f"# Changelog\n## {entry or version}\nNew.\n## 0.9.0\nOld.\n")
        self.git("add", ".")
        self.git("commit", "-q", "--allow-empty", "-m", version)
        self.git("push", "-q", "origin", "main")

    def release(self, branch="main", failing="nothing"):
        """Run the workflow's calls of the script in their order. Returns the output of the one that fails, if any."""
        variables = {"GITHUB_REF": f"refs/heads/{branch}", "GITHUB_REPOSITORY": "Example/Gate", "GITHUB_ACTOR": "bot"}
        variables |= {"BRANCH": "main", "TOKEN": "token-for-tests", "CALLS": str(self._calls), "FAILING": failing}
        variables |= {"PATH": f"{self._bin}:{os.environ['PATH']}"}
        for job in RELEASE.values():
            for leg in job.get("strategy", {}).get("matrix", {}).get("include", [{}]):
                if complaint := self._run(job, variables | {"ARCH": leg.get("arch", "")}):
                    return complaint
        return None

    def _run(self, job, variables):
        checkout = Path(tempfile.mkdtemp(dir=self._root))
        self.git("clone", "-q", self.remote, checkout)
        (outputs := checkout / "outputs").touch()
        for step in job.get("steps", ()):
            if found := re.fullmatch(r"\.github/scripts/release\.sh (\S+)", step.get("run", "")):
                passed_on = {"GITHUB_OUTPUT": str(outputs), "DIGEST": outputs.read_text().strip().partition("=")[2]}
                environment = os.environ | variables | passed_on
                done = subprocess.run([SCRIPT, found[1]], cwd=checkout, env=environment, capture_output=True, text=True)
                if done.returncode:
                    return f"{found[1]}: {done.stdout}{done.stderr}"
        return None


@pytest.fixture
def repository(tmp_path):
    made = Repository(tmp_path)
    made.merge("1.9.0")
    assert made.release() is None
    return made


@pytest.fixture
def workflows(tmp_path):
    return shutil.copytree(ROOT / ".github/workflows", tmp_path / ".github/workflows").parents[1]


def test_zizmor_finds_nothing(workflows):
    assert zizmor(workflows) == ""


@pytest.mark.infra
def test_actionlint_and_shellcheck_find_nothing(workflows):
    assert actionlint(workflows) == ""
    assert subprocess.run(["shellcheck", ROOT / ".ci/image", SCRIPT]).returncode == 0


def test_nothing_is_published_before_it_is_tested():
    assert [(name, job.get("needs"), job.get("if")) for name, job in RELEASE.items()] == [
        ("check", None, None),
        ("test", "check", None),
        ("image", "test", None),
        ("tag", "image", None),
        ("announce", "tag", None),
    ]
    assert "-m image" in RELEASE["image"]["steps"][-2]["run"]


@pytest.mark.parametrize(
    ("version", "entry", "branch", "complaint"),
    [
        ("1.10", None, "main", "should look like 1.2.3"),
        ("1.10.0", "1.9.0", "main", "CHANGELOG.md has no entry"),
        ("1.10.0", None, "other", "Start the release from main"),
        ("1.8.1", None, "main", "v1.9.0 is newer"),
        ("1.9.0", None, "main", "already released from another commit"),
    ],
)
def test_a_wrong_version_is_refused_at_the_start(repository, version, entry, branch, complaint):
    repository.merge(version, entry)
    assert re.match(f"check: .*{complaint}", repository.release(branch))


def test_the_tags_name_the_image_of_both_architectures_by_digest_and_main_still_builds(repository):
    repository.published("tag", "v1.11.0-rc1", "main")
    repository.merge("1.10.0")

    assert repository.release() is None

    image = "ghcr.io/example/gate"
    build = f"{image}:{repository.published('rev-parse', 'main')}"
    assert re.findall("docker push (.*)", repository.calls)[-2:] == [f"{build}-amd64", f"{build}-arm64"]
    assert f"create --tag {build} {build}-amd64 {build}-arm64\ndocker logout" in repository.calls
    assert f"create --tag {image}:v1.10.0 --tag {image}:v1 {image}@{DIGEST}" in repository.calls
    assert "gh release create v1.10.0 --verify-tag --title v1.10.0 --notes New.\n" in repository.calls
    assert "token-for-tests" not in repository.calls
    assert repository.published("rev-parse", "v1") == repository.published("rev-parse", "v1.10.0")
    changed = re.findall(r"^[+-] .*", repository.published("diff", "main", "v1"), re.M)
    assert changed == ["-  image: Dockerfile", f"+  image: docker://{image}@{DIGEST}"]


def test_if_the_major_tag_cannot_move_nothing_is_released(repository):
    hook = repository.remote / "hooks/update"
    hook.write_text('#!/bin/sh\n[ "$1" != refs/tags/v1 ]\n')
    hook.chmod(0o755)
    repository.merge("1.10.0")
    before = repository.published("show-ref", "--tags")

    assert "RELEASE_TOKEN" in repository.release()
    assert repository.published("show-ref", "--tags") == before
    assert "release create v1.10.0" not in repository.calls

    hook.unlink()
    assert repository.release() is None


def test_an_image_that_users_cannot_pull_gets_no_tag(repository):
    repository.merge("1.10.0")
    assert "Make the package public" in repository.release(failing="docker buildx imagetools inspect")
    assert repository.published("tag").split() == ["v1", "v1.9.0"]


def test_a_release_that_failed_after_tagging_is_finished_with_the_same_tags(repository):
    repository.merge("1.10.0")
    assert repository.release(failing="gh release create").startswith("announce")
    tags = repository.published("show-ref", "--tags")
    assert repository.release() is None
    assert repository.published("show-ref", "--tags") == tags


def test_the_changelog_leads_with_this_version_and_its_format():
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    newest = (ROOT / "CHANGELOG.md").read_text().split("\n## ")[1]

    assert newest.startswith(f"{version}\n")
    assert f"| `report.json` | {FORMAT} |" in newest


def test_the_image_has_the_python_that_ci_tests():
    tested = read(ROOT / ".github/workflows/ci.yml")["jobs"]["test"]["container"]["image"].partition("-")[0]
    assert f"ARG BASE={tested}-" in (ROOT / "Dockerfile").read_text()


def test_the_modules_that_the_image_compiles_exist():
    (imports,) = re.findall(r'python -c "(import .*)"', (ROOT / "Dockerfile").read_text())
    assert subprocess.run([sys.executable, "-c", imports], cwd=ROOT).returncode == 0
