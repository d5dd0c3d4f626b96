"""Recorded sessions of a small shop's agent, and shorthands for auditing suites on them."""

import json
from pathlib import Path

import gate
from tests.archive.making import cli
from tests.fakes.spans import StrandsTurn, Use

LOOK_UP = Use("find_order", {"order_id": 1182}, '{"total": 24.9, "state": "delivered"}')
REFUND = Use("issue_refund", {"order_id": 1182, "amount": 24.9}, "ok")
SESSIONS = {
    "total": [("What did order 1182 cost?", "It cost $24.90.", [LOOK_UP])],
    "refund": [
        ("I want a refund for order 1182.", "Shall I refund $24.90?", [LOOK_UP]),
        ("Yes.", "The refund is on its way.", [REFUND]),
    ],
    "hello": [("Hello!", "Good morning, and welcome.", [])],
}


def record(sessions=SESSIONS, folder="traces"):
    """Save each session, which is a list of (prompt, reply, tool calls)."""
    Path(folder).mkdir(parents=True, exist_ok=True)
    for name, turns in sessions.items():
        documents = [document for turn in turns for document in StrandsTurn(name, *turn).documents]
        Path(folder, f"{name}.json").write_text(json.dumps({name: documents}))


def suite(sessions=SESSIONS, top=None, **expectations):
    """A suite with a scenario for each session."""
    scenarios = [
        {"id": name, "turns": [turn[0] for turn in turns]} | expectations.get(name, {})
        for name, turns in sessions.items()
    ]
    return (top or {}) | {"scenarios": scenarios}


def run_audit(written, *options):
    Path("suite.yaml").write_text(written if isinstance(written, str) else json.dumps(written, indent=1))
    return cli("audit", "--traces", "traces", "--dataset", "suite.yaml", *options)


def audited(written, *options):
    result = run_audit(written, "--json", *options)
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


def unnoticed(found, fault=None):
    return [item for gap in found["gaps"] for item in gap["breaks"] if fault in (None, item["fault"])]


def verdict(dataset):
    """The exit status of a run of a suite's checks on the recorded sessions."""
    return gate.evaluate(traces="traces", dataset=dataset, evaluators="none").verdict.exit_status
