"""Doctor refuses whatever a run would refuse."""

from pathlib import Path

import pytest

from tests.fakes.cloud import INVOKE
from tests.harness import BAD_INPUT


@pytest.mark.parametrize(
    ("option", "value"),
    [
        ("baseline", "damaged.json"),
        ("baseline", "archive"),
        ("template", "absent.j2"),
        ("template", "broken.j2"),
        ("only", "no-such-scenario"),
        ("output-dir", "damaged.json/results"),
    ],
)
def test_doctor_exits_as_the_run_would(gate, doctor, cloud, option, value):
    Path("damaged.json").write_text("{")
    Path("broken.j2").write_text("{% if %}")

    checkup = doctor(**{option: value})
    run = gate.run(dataset="suite.yaml", **{option: value})

    assert (checkup.status, run.status, cloud.received(INVOKE)) == (BAD_INPUT, BAD_INPUT, [])
