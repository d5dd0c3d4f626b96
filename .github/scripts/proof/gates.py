"""Running the example's suite as a user would, with spans from CloudWatch or from the tap."""

import json
import os
import subprocess
import sys
from pathlib import Path

from gate.suite.load import load_suite
from proof.finding import Finding, decided, not_tested
from proof.stage import Stage


def run_gate(stage: Stage, suite: Path, source: str, folder: Path) -> Finding:
    """`source` is cloudwatch or tap. The report and traces go to a folder of that name."""
    # The secret holds the tap key, which would turn the tap on in both runs.
    outputs_file = folder / "outputs.json"
    outputs = {name: value for name, value in stage.outputs.items() if name != "SecretId"}
    outputs_file.write_text(json.dumps({"stage": outputs}))
    report_file = folder / source / "report.json"
    report_file.unlink(missing_ok=True)
    options = {
        "--cdk-outputs": str(outputs_file),
        "--dataset": str(suite),
        "--token-endpoint": stage.secret["token_endpoint"],
        "--client-id": stage.secret["client_id"],
        "--scope": stage.secret["scope"],
        "--comment": "false",
        "--output-dir": str(report_file.parent),
    }
    if source != "tap":  # only the tap can arm stubs, and the gate refuses to run such a scenario without it
        options["--only"] = ",".join(case.id for case in load_suite(suite).cases if not case.stubs)
    secrets = {
        "AGENTCORE_EVAL_CLIENT_SECRET": stage.secret["client_secret"],
        "AGENTCORE_EVAL_TAP_KEY": stage.secret["tap_key"] if source == "tap" else "",
    }
    command = [str(Path(sys.executable).with_name("agentcore-eval")), "run"]
    command += [word for option in options.items() for word in option]
    status = subprocess.run(command, env=os.environ | secrets).returncode
    if not report_file.exists():
        return not_tested(f"The gate wrote no report, and exited with {status}.")
    report = json.loads(report_file.read_bytes())
    if report["run"]["source"] != source:
        return not_tested(f"The gate read no spans from there. {' '.join(report['reasons'])}")
    evidence = f"The verdict was {report['verdict']}, after {report['run']['seconds']:.0f} s."
    return decided(report["verdict"] == "pass", " ".join([evidence, *report["reasons"]]))
