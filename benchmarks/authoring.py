"""The time that `audit` and `promote` take on large suites, start-up included.

Usage: python -m benchmarks.authoring [SCENARIOS...]
"""

import json
import sys
import tempfile
from pathlib import Path

import yaml

from benchmarks.timing import PROGRAM, timed
from tests.fakes.spans import StrandsTurn, Use

MOST_AUDITED = 5000  # scenarios; the largest size is for promote
STEPS = {
    "run": "run --traces traces.json --dataset suite.yaml --evaluators none",
    "audit": "audit --traces traces.json --dataset suite.yaml",
    "audit, no checks": "audit --traces traces.json --dataset prompts.yaml",
    "promote to a new file": "promote refund-0 --to new.yaml",
    "promote to the suite": "promote refund-0 --to suite.yaml",
}


def write_workload(folder: Path, count: int) -> None:
    """Refunds with three tool calls each, and a suite that only the first of them fails."""
    sessions, scenarios = {}, []
    for number in range(count):
        order, amount, prompt = 10_000 + number, 20.5 + number % 90, f"Refund order {10_000 + number}, please."
        refund = {"order_id": order, "amount": amount}
        uses = [
            Use("find_order", {"order_id": order}, json.dumps({"total": amount, "state": "delivered"})),
            Use("search_policy", {"topic": "refunds"}, "Refunds are given within 30 days."),
            Use("issue_refund", refund, "ok"),
        ]
        name, reply = f"session-{number}", f"I refunded ${amount:.2f} for order {order}. It takes 5 days."
        sessions[name] = StrandsTurn(name, prompt, reply, uses if number else uses[:2]).documents
        expected = {"number": amount, "expected_effects": [{"tool": "issue_refund", "arguments": refund}]}
        scenarios.append({"id": f"refund-{number}", "prompt": prompt} | expected)
    suites = {
        "suite.yaml": {"side_effects": ["issue_refund", "cancel_order"], "scenarios": scenarios},
        "prompts.yaml": [scenario["prompt"] for scenario in scenarios],
    }
    (folder / "traces.json").write_text(json.dumps(sessions))
    for name, suite in suites.items():
        (folder / name).write_text(yaml.dump(suite, Dumper=yaml.CSafeDumper, sort_keys=False))


def main(counts: list[int]) -> None:
    for count in counts:
        with tempfile.TemporaryDirectory() as name:
            write_workload(folder := Path(name), count)
            for step, arguments in STEPS.items():
                if step.startswith("audit") and count > MOST_AUDITED:
                    continue
                timing = timed([PROGRAM, *arguments.split()], {}, folder)
                print(f"{count:>6} scenarios  {step:<22}{timing}", flush=True)


if __name__ == "__main__":
    main([int(count) for count in sys.argv[1:]] or [100, 1000, 10_000])
