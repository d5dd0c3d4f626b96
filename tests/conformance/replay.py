"""The replay: recorded agents behind one address, and the real gate run against them. It needs no framework.

python -m tests.conformance.replay [PATTERN ...] [--case PATTERN]    list the wrong verdicts
"""

import argparse
import fnmatch
import json
import os
import subprocess
import sys
import tempfile
from collections import defaultdict
from contextlib import nullcontext
from pathlib import Path

from tests.conformance import live
from tests.conformance.examples import examples_of
from tests.conformance.record import SESSION_HEADER
from tests.conformance.server import Reply, serving
from tests.conformance.setups import SETUPS

JUDGE = "Builtin.Helpfulness"


class RecordedAgents:
    """Answers a prompt as its agent did, and the tap's request with the spans so far, under the caller's ids."""

    def __init__(self, examples):
        self._turns = {
            turn["request"]["prompt"]: (example.session["session_id"], turn)
            for example in examples
            for turn in example.session["turns"]
        }
        self._spans = defaultdict(list)

    def __call__(self, http, request):
        session_id = http.headers[SESSION_HEADER]
        if "agentcore_eval_tap" in request:
            return Reply.of({"spans": self._spans[session_id]})
        recorded_id, turn = self._turns[_prompt_in(request)]
        _, trace_id, parent_id, _ = http.headers["traceparent"].split("-")
        spans = json.dumps(turn["spans"])
        for old, new in ((recorded_id, session_id), (turn["trace_id"], trace_id), (turn["parent_id"], parent_id)):
            spans = spans.replace(old, new)
        self._spans[session_id] += json.loads(spans)
        return Reply(turn["status"], turn["content_type"], turn["body"])


def _prompt_in(request):
    """The user's latest words in a request of any protocol."""
    match request:
        case {"params": {"message": {"parts": [{"data": {"interruptResponse": {"response": text}}} | {"text": text}]}}}:
            return text
        case {"resume": [{"payload": text}]} | {"messages": [*_, {"content": text}]}:
            return text
    return request["prompt"]


def _approve(_http, request):
    """AgentCore's Evaluate, pleased with every turn. What is tested is that the gate sends it, and uses the score."""
    session = {"sessionId": request["evaluationInput"]["sessionSpans"][0]["attributes"]["session.id"]}
    results = [
        {"evaluatorId": JUDGE, "value": 1.0, "label": "Yes", "context": {"spanContext": session | {"traceId": turn}}}
        for turn in request["evaluationTarget"]["traceIds"]
    ]
    return Reply.of({"evaluationResults": results})


def run_gate(examples, folder, evaluators="none", url=None):
    """The report of one run over examples of one protocol: against their recordings, or the live agent at `url`."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "suite.json").write_text(json.dumps([example.scenario for example in examples]))
    variables = live.OFFLINE | {
        "HOME": str(folder),
        "REFUSED_HOSTS_FILE": os.devnull,
        "AGENTCORE_EVAL_TAP_KEY": live.TAP_KEY,
    }
    with serving(RecordedAgents(examples)) as recorded, serving(_approve) as aws:
        variables["AWS_ENDPOINT_URL"] = aws
        command = [live.TOOLS / "agentcore-eval", "run", "--agent-url", url or recorded, "--dataset", "suite.json"]
        command += ["--evaluators", evaluators, "--trace-timeout", "1", "--protocol", examples[0].setup.protocol]
        ran = subprocess.run(command, cwd=folder, env=variables, capture_output=True, text=True, check=False)
    report = folder / "eval-results/report.json"
    assert report.exists(), ran.stdout + ran.stderr
    return json.loads(report.read_text())


def mistakes(examples, report):
    scenarios = {scenario["id"]: scenario for scenario in report["scenarios"]}
    assert len(scenarios) == len(examples), report["reasons"]
    return [f"{each.id}: {mistake}" for each in examples if (mistake := each.mistake_in(scenarios[each.id]))]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("patterns", nargs="*", default=["*"], metavar="PATTERN")
    parser.add_argument("--case", default="*", metavar="PATTERN")
    parser.add_argument("--judge", action="store_true", help="the healthy cases and the gaps, with a judge")
    parser.add_argument("--live", action="store_true", help="run the real agents in place of their recordings")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="keep the suite and the reports there")
    options = parser.parse_args()
    setups = [SETUPS[name] for pattern in options.patterns for name in fnmatch.filter(SETUPS, pattern)]
    wrong, total = [], 0
    groups = defaultdict(list)
    for setup in setups:
        groups[setup.name if options.live else setup.protocol].append(setup)
    for group in groups.values():
        examples = [each for each in examples_of(group) if fnmatch.fnmatch(each.case.name, options.case)]
        examples = [each for each in examples if (each.status != "fail" if options.judge else not each.remedy)]
        agent = live.running(group[0]) if options.live else nullcontext()
        with tempfile.TemporaryDirectory() as scratch, agent as url:
            report = run_gate(examples, options.keep or Path(scratch), JUDGE if options.judge else "none", url)
        wrong, total = wrong + mistakes(examples, report), total + len(examples)
    print(*wrong, f"{total - len(wrong)} of {total} verdicts are right.", sep="\n")
    return bool(wrong)


if __name__ == "__main__":
    sys.exit(main())
