"""The spans of real agents: those in tests/recorded, and those of the conformance suite."""

import json
from functools import cache

from gate.model.turns import Turn
from gate.traces.completeness import parent_for
from tests.conformance import recordings
from tests.conformance.setups import SETUPS
from tests.harness import RECORDED

# A handler that streams changes the spans only in these set-ups.
_STREAMING = ("crewai-openinference-chunks", "openai-agents-openinference-events", "strands-text")
TRACED_SETUPS = [name for name in SETUPS if name.endswith("-whole") or "bedrock" in name or name in _STREAMING]


def files(conversation="*"):
    """The names of the recordings of a conversation, in every framework and layout that has one."""
    return sorted(str(path.relative_to(RECORDED)) for path in RECORDED.glob(f"*/{conversation}.*.json"))


def recorded(name):
    return json.loads((RECORDED / name).read_text())


@cache
def _sessions(setup):
    return recordings.load(SETUPS[setup])


def conformance_cases(setup):
    return sorted(_sessions(setup))


def conformance(setup, case):
    """A session's spans as the gate would get them, and the turns that it would have sent."""
    documents, sent = [], []
    for turn in _sessions(setup)[case]["turns"]:
        documents += json.loads(json.dumps(turn["spans"]).replace(turn["parent_id"], parent_for(turn["trace_id"])))
        sent.append(Turn(prompt=turn["request"]["prompt"], trace_id=turn["trace_id"]))
    return documents, sent
