import pytest

from gate.clients.aws import Aws
from gate.clients.pacing import Cancellation


@pytest.mark.parametrize(("given", "used"), [(None, "eu-north-1"), ("us-west-2", "us-west-2")])
def test_aws_region_is_the_default_region(monkeypatch, given, used):
    monkeypatch.setenv("AWS_REGION", "eu-north-1")
    assert Aws(given, Cancellation()).region("logs") == used
