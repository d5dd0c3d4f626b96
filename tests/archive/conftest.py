import pytest

from tests.fakes.moto_s3 import MotoS3
from tests.fakes.traffic import Traffic


@pytest.fixture
def s3(cloud, monkeypatch):
    fake = MotoS3()
    monkeypatch.setenv("AWS_ENDPOINT_URL_S3", fake.url)
    yield fake
    fake.close()


@pytest.fixture(params=["folder", "s3"])
def address(request, tmp_path):
    """Of an empty archive."""
    return f"s3://{request.getfixturevalue('s3').bucket}/evals" if request.param == "s3" else str(tmp_path / "archive")


@pytest.fixture
def traffic(cloud):
    return Traffic(cloud)
