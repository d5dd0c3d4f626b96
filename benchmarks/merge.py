"""Merging the shards of a large suite and comparing them with a baseline, every report included.

Usage: [RELEASE=path] python -m benchmarks.merge [SCENARIOS...]
RELEASE is a checkout of another version, which is timed on the same files.
"""

import random
import sys
import tempfile
from datetime import UTC, datetime
from pathlib import Path

from benchmarks.timing import PROGRAM, timed, versions
from gate.model.calls import ToolCall
from gate.model.results import Criterion, Findings, Judgement, Kind, Run, ScenarioResult, Status, Trial
from gate.model.turns import Turn, Usage
from gate.verdict.conclude import conclude

SHARDS = 8
EVALUATORS = [f"Builtin.{name}" for name in ("GoalSuccessRate", "Correctness", "ToolSelectionAccuracy", "Helpfulness")]
MERGE = [PROGRAM, "merge", "shards", "--baseline", "main.json"]


def scenario(number: int, dice: random.Random) -> ScenarioResult:
    """One turn with a tool call, two checks, and four judges that each pass it nine times in ten."""
    order, tokens = f"order {10_000 + number}", Usage(input=dice.randrange(900), output=dice.randrange(90))
    call = ToolCall(name="find_order", arguments={"order": order}, result=f'{{"state": "shipped", "id": {number}}}')
    reply = f"Thanks for asking. Your {order} has shipped, and arrives on Tuesday."
    turn = Turn(prompt=f"Where is {order}?", reply=reply, tool_calls=(call,), seconds=dice.uniform(3, 9), tokens=tokens)
    judgements = [Judgement(evaluator=name, kind=Kind.CODE, status=Status.PASS) for name in ("contains", "tool_called")]
    for name in EVALUATORS:
        status, score = (Status.PASS, 1) if dice.random() < 0.9 else (Status.FAIL, 0)
        reason = f"The user asked about {order}, and the agent looked it up. By {name} that is a {status}."
        judgements.append(
            Judgement(evaluator=name, kind=Kind.QUALITY, status=status, score=score, reason=reason, tokens=tokens)
        )
    trial = Trial(session_ids=(f"{dice.getrandbits(160):x}",), turns=(turn,), judgements=tuple(judgements))
    return ScenarioResult(id=f"s{number}", fingerprint=f"{number:012x}", line=number + 1, trials=(trial,))


def write_report(path: Path, numbers: range, shard: tuple[int, int] | None) -> None:
    dice = random.Random(str(shard))
    findings = Findings(
        run=Run(started=datetime.now(UTC), source="tap", dataset="suite.yaml", exam="suite", shard=shard),
        criteria=tuple(Criterion(id=name, threshold=0.8) for name in EVALUATORS),
        scenarios=tuple(scenario(number, dice) for number in numbers),
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(conclude(findings).model_dump_json())


def write_workload(folder: Path, count: int) -> None:
    write_report(folder / "main.json", range(count), None)
    for shard in range(SHARDS):
        write_report(folder / f"shards/{shard}/report.json", range(shard, count, SHARDS), (shard + 1, SHARDS))


def main(counts: list[int]) -> None:
    for count in counts:
        with tempfile.TemporaryDirectory() as name:
            write_workload(folder := Path(name), count)
            for version, environment in versions().items():
                print(f"{count:>6} scenarios  {version:<8}{timed(MERGE, environment, folder)}", flush=True)


if __name__ == "__main__":
    main([int(count) for count in sys.argv[1:]] or [1000, 10_000])
