"""This repository's own workflows. The release's scripts run against a local remote, with gh and docker recorded."""

import os
import re
import shutil
import subprocess
import tomllib

import pytest

from gate.model.results import FORMAT
from tests.doctor.workflows import actionlint, read, zizmor
from tests.harness import ROOT

RELEASE = read(ROOT / ".github/workflows/release.yml")["jobs"]
RECORDER = '#!/bin/sh\necho "${0##*/} $*" >>"$CALLS"\n[ "$1 $2" != "release view" ]\n'


class Clone:
    def __init__(self, folder):
        self.folder, self.calls, self._bin = folder / "clone", folder / "calls", folder / "bin"
        self._bin.mkdir()
        for name in ("gh", "docker"):
            (self._bin / name).write_text(RECORDER)
            (self._bin / name).chmod(0o755)
        subprocess.run(["git", "init", "-q", "--bare", folder / "remote"], check=True)
        subprocess.run(["git", "init", "-q", "-b", "main", self.folder], check=True)
        self.git("remote", "add", "origin", folder / "remote")

    def git(self, *arguments):
        who = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
        return subprocess.check_output(["git", *who, *arguments], cwd=self.folder, text=True).strip()

    def tag(self, name, *, version=None, entry=None, branch="main"):
        (self.folder / "pyproject.toml").write_text(f'version = "{version or name[1:]}"\n')
        (self.folder / "CHANGELOG.md").write_text(f"# Changelog\n## {entry or name[1:]}\nNew.\n## 0.9.0\nOld.\n")
        self.git("add", ".")
        self.git("commit", "-qm", name)
        self.git("tag", "-am", name, name)
        self.git("push", "-q", "origin", name, f"HEAD:refs/heads/{branch}")

    def run(self, job, tag):
        variables = {"GITHUB_REF_NAME": tag, "GITHUB_REPOSITORY": "Example/Gate", "GITHUB_ACTOR": "bot"}
        variables |= {"BRANCH": "main", "TOKEN": "token-for-tests", "CALLS": str(self.calls)}
        environment = os.environ | variables | {"PATH": f"{self._bin}:{os.environ['PATH']}"}
        command = ["bash", "-e", "-c", RELEASE[job]["steps"][-1]["run"]]
        return subprocess.run(command, cwd=self.folder, env=environment, capture_output=True, text=True)


@pytest.fixture
def clone(tmp_path):
    made = Clone(tmp_path)
    made.tag("v1.9.0")
    return made


@pytest.fixture
def workflows(tmp_path):
    return shutil.copytree(ROOT / ".github/workflows", tmp_path / ".github/workflows").parents[1]


def test_zizmor_finds_nothing(workflows):
    assert zizmor(workflows) == ""


@pytest.mark.infra
def test_actionlint_and_shellcheck_find_nothing(workflows):
    assert actionlint(workflows) == ""
    assert subprocess.run(["shellcheck", ROOT / ".ci/image"]).returncode == 0


def test_nothing_is_published_before_it_is_tested():
    assert [(name, job.get("needs"), job.get("if")) for name, job in RELEASE.items()] == [
        ("check", None, None),
        ("test", "check", None),
        ("image", "test", None),
        ("release", "image", None),
    ]
    assert "-m image" in RELEASE["image"]["steps"][-2]["run"]


@pytest.mark.parametrize(
    ("tag", "faults", "complaint"),
    [
        ("v1.10.0", {"version": "1.9.0"}, "pyproject.toml is not at version 1.10.0"),
        ("v1.10.0", {"entry": "1.9.0"}, "CHANGELOG.md has no entry"),
        ("v1.10.0", {"branch": "other"}, "is not on main"),
        ("v1.8.1", {}, "v1.9.0 is newer"),
    ],
)
def test_a_wrong_tag_is_refused(clone, tag, faults, complaint):
    clone.tag(tag, **faults)
    done = clone.run("check", tag)
    assert done.returncode == 1
    assert complaint in done.stdout


def test_a_release_publishes_the_image_and_moves_the_major_tag(clone):
    assert clone.run("release", "v1.9.0").returncode == 0
    clone.git("tag", "v1.11.0-rc1")
    clone.tag("v1.10.0")

    assert [clone.run(job, "v1.10.0").returncode for job in ("check", "image", "release")] == [0, 0, 0]

    calls = clone.calls.read_text()
    assert re.findall("docker push (.*)", calls) == ["ghcr.io/example/gate:v1.10.0", "ghcr.io/example/gate:v1"]
    assert "gh release create v1.10.0" in calls
    assert "token-for-tests" not in calls
    assert (clone.folder / "notes.md").read_text() == "New.\n"
    assert clone.git("ls-remote", "origin", "refs/tags/v1").split()[0] == clone.git("rev-parse", "HEAD")


def test_the_changelog_leads_with_this_version_and_its_format():
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    newest = (ROOT / "CHANGELOG.md").read_text().split("\n## ")[1]

    assert newest.startswith(f"{version}\n")
    assert f"| `report.json` | {FORMAT} |" in newest


def test_the_image_has_the_python_that_ci_tests():
    tested = read(ROOT / ".github/workflows/ci.yml")["jobs"]["test"]["container"]["image"].partition("-")[0]
    assert f"ARG BASE={tested}-" in (ROOT / "Dockerfile").read_text()
