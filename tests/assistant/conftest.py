import os
import sys
from pathlib import Path

import pytest

# The example is a project of its own, whose modules import each other from its root.
sys.path.append(str(Path(__file__).parents[2] / "examples" / "assistant"))


@pytest.fixture(scope="module", autouse=True)
def children_stay_on_loopback(tmp_path_factory):
    """The agent and the server are processes of their own, which the guard of each test does not reach."""
    refused = tmp_path_factory.mktemp("guard") / "refused"
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(Path(__file__).parents[1] / "conformance" / "guard"), prepend=os.pathsep)
        patch.setenv("REFUSED_HOSTS_FILE", str(refused))
        yield
    assert not refused.exists(), f"a child process tried to reach {refused.read_text()}"


@pytest.fixture(scope="module")
def issuer():
    from local.issuer import Issuer
    from local.serving import listen, serve_in_thread, url_of

    with listen() as listener:
        issuer = Issuer(url_of(listener))
        with serve_in_thread(issuer.app, listener):
            yield issuer


@pytest.fixture(autouse=True)
def no_aws_account(monkeypatch):
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "testing")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "testing")
    monkeypatch.setenv("AWS_DEFAULT_REGION", "us-east-1")
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("FASTMCP_CHECK_FOR_UPDATES", "off")
