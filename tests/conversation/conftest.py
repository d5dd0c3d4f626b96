import pytest

from tests.conversation.simulated import ScriptedSimulator


@pytest.fixture
def model(cloud):
    return ScriptedSimulator(cloud)
