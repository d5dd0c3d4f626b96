import os
import socket

import pytest
from hypothesis import settings

from tests.fakes.cloud import Cloud
from tests.harness import Gate

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=100)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def no_real_account(monkeypatch):
    """Whatever a test forgets, no request leaves this machine and no runner's variable is seen."""
    for name in [name for name in os.environ if name.startswith(("AWS_", "GITHUB_", "INPUT_", "AGENTCORE_"))]:
        monkeypatch.delenv(name)
    dummy = {
        "AWS_ACCESS_KEY_ID": "testing",
        "AWS_SECRET_ACCESS_KEY": "aws-secret-for-tests",
        "AWS_CONFIG_FILE": os.devnull,
    }
    for name, value in (
        dummy | {"AWS_EC2_METADATA_DISABLED": "true", "AWS_ENDPOINT_URL": "http://127.0.0.1:9"}
    ).items():
        monkeypatch.setenv(name, value)
    resolve = socket.getaddrinfo

    def loopback_only(host, *args, **kwargs):
        assert host in (None, "localhost", "127.0.0.1", "::1"), f"a test tried to reach {host}"
        return resolve(host, *args, **kwargs)

    monkeypatch.setattr(socket, "getaddrinfo", loopback_only)


@pytest.fixture
def cloud(no_real_account, monkeypatch):
    fake = Cloud()
    for name, value in fake.environment.items():
        monkeypatch.setenv(name, value)
    yield fake
    fake.close()


@pytest.fixture
def gate(cloud, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    return Gate(cloud, tmp_path, capsys)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """An empty working directory."""
    monkeypatch.chdir(tmp_path)
    return tmp_path
