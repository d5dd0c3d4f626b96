"""Time to verdict, in real time, beside the AgentCore SDK's runner. The services and their timing are modelled.

Usage: python -m benchmarks.race --scenarios 40 --seed 1
"""

import argparse
import json
import random
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks.timing import ACTION, ROOT, Timing, as_inputs, timed
from gate.judges.managed import EVALUATIONS_A_MINUTE
from tests.fakes.cloud import AGENT_ARN, TAP_KEY, Cloud, Script
from tests.fakes.spans import Use

TURN, INGESTION = (3, 9), (60, 120)
COLD_START, JUDGE, QUERY = 2, 5, 1.5
LANES = ("sdk", "cloudwatch", "tap")
LEVELS = {
    "GoalSuccessRate": "SESSION",
    "Correctness": "TRACE",
    "ToolSelectionAccuracy": "TOOL_CALL",
    "ToolParameterAccuracy": "TOOL_CALL",
}


@dataclass(frozen=True)
class Workload:
    scenarios: list[dict[str, Any]]  # each one's scripts, by prompt

    @classmethod
    def drawn(cls, count: int, seed: int) -> "Workload":
        draw = random.Random(seed)

        def script() -> Any:
            lags = {"lag": draw.uniform(*INGESTION), "text_lag": draw.uniform(*INGESTION)}
            return Script(uses=[Use()] * (1 + (draw.random() < 1 / 3)), seconds=draw.uniform(*TURN), **lags)

        lengths = draw.choices([1, 2, 3], weights=[3, 1, 1], k=count)
        return cls([{f"turn {turn} of {n}": script() for turn in range(length)} for n, length in enumerate(lengths)])

    @property
    def due(self) -> int:
        return sum(1 + sum(1 + 2 * len(script.uses) for script in scripts.values()) for scripts in self.scenarios)

    @property
    def talking(self) -> float:
        """The seconds of all conversations, end to end."""
        return float(sum(COLD_START + sum(script.seconds for script in scripts.values()) for scripts in self.scenarios))

    def floor(self, *, ingested: bool) -> float:
        """The slowest scenario's turns, its last span's arrival and one judge call, with no limit on concurrency."""
        arrivals = []
        for scripts in self.scenarios:
            said = COLD_START
            for script in scripts.values():
                said += script.seconds
                arrivals.append(said + ingested * max(script.lag, script.text_lag))
        return float(max(arrivals) + JUDGE)


def run_lane(lane: str, workload: Workload, concurrency: int | None) -> tuple[Timing, str]:
    cloud = Cloud()
    cloud.cold_start, cloud.judge_seconds, cloud.logs.query_seconds, cloud.keeps_bodies = (
        COLD_START,
        JUDGE,
        QUERY,
        False,
    )
    for name, level in LEVELS.items():
        cloud.add_evaluator(f"Builtin.{name}", level=level)
    for scripts in workload.scenarios:
        cloud.scripts.update(scripts)
    suite = [
        {"scenario_id": f"s{n}", "turns": [{"input": prompt} for prompt in scripts]}
        for n, scripts in enumerate(workload.scenarios)
    ]
    inputs = {"runtime-arn": AGENT_ARN, "dataset": "suite.json", "concurrency": concurrency or ""}
    inputs |= {"tap-key": TAP_KEY} if lane == "tap" else {}
    command = [sys.executable, str(ROOT / "benchmarks/sdk_runner.py"), AGENT_ARN] if lane == "sdk" else ACTION
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "suite.json").write_text(json.dumps({"scenarios": suite}))
        timing = timed(command, cloud.environment | as_inputs(inputs), Path(folder))
    cloud.close()
    reads = cloud.logs.rows_served / sum(map(len, cloud.logs.groups.values()))
    return timing, (
        f"exit {timing.status}, {cloud.judged} of {workload.due} judgements, {cloud.throttled} throttled, "
        f"{len(cloud.received('StartQuery'))} queries, each event read {reads:.2f} times, {timing.megabytes:.0f} MB"
    )


def main(count: int, seed: int, lanes: list[str], concurrency: int | None) -> None:
    workload = Workload.drawn(count, seed)
    quota_seconds = workload.due / EVALUATIONS_A_MINUTE * 60
    print(f"Conversations add up to {workload.talking:.0f} s, and judgements to {quota_seconds:.0f} s of the quota.")
    with ThreadPoolExecutor() as pool:
        results = dict(zip(lanes, pool.map(lambda lane: run_lane(lane, workload, concurrency), lanes), strict=True))
    for lane, (timing, detail) in results.items():
        floor = workload.floor(ingested=lane != "tap")
        against_sdk = (
            f", {results['sdk'][0].seconds / timing.seconds:.1f} x the SDK's speed" if "sdk" in results else ""
        )
        print(
            f"{lane:<11}{timing.seconds:6.1f} s = {timing.seconds / floor:.2f} x its floor of {floor:.1f} "
            f"s, {timing.seconds / quota_seconds:.2f} x the quota's time{against_sdk}; {detail}"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scenarios", type=int, default=40)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--lanes", nargs="+", choices=LANES, default=LANES)
    parser.add_argument("--concurrency", type=int)
    given = parser.parse_args()
    main(given.scenarios, given.seed, given.lanes, given.concurrency)
