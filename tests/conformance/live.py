"""A set-up's real agent, in its own environment, with its telemetry off and a guard that keeps it on loopback."""

import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from tests.conformance import model
from tests.conformance.server import serving

HERE = Path(__file__).parent
ROOT = HERE.parents[1]
TOOLS = Path(sys.executable).parent
TAP_KEY = "tap-key-for-conformance"

OFFLINE = {
    "AWS_ACCESS_KEY_ID": "testing",
    "AWS_SECRET_ACCESS_KEY": "aws-secret-for-tests",
    "AWS_REGION": "us-east-1",
    "AWS_DEFAULT_REGION": "us-east-1",
    "AWS_EC2_METADATA_DISABLED": "true",
    "AWS_ENDPOINT_URL": "http://127.0.0.1:9",
    "PYTHONPATH": str(HERE / "guard"),
}
_NO_TELEMETRY = {
    "AGENT_OBSERVABILITY_ENABLED": "true",  # as in AgentCore; without it, ADOT looks for EC2, ECS and EKS
    "OTEL_EXPORTER_OTLP_ENDPOINT": "http://127.0.0.1:9",
    "OTEL_TRACES_EXPORTER": "none",
    "OTEL_LOGS_EXPORTER": "none",
    "OTEL_METRICS_EXPORTER": "none",
    "ANONYMIZED_TELEMETRY": "false",
    "CREWAI_DISABLE_TELEMETRY": "true",
    "CREWAI_DISABLE_TRACKING": "true",
    "CREWAI_DISABLE_VERSION_CHECK": "true",
    "CREWAI_TRACING_ENABLED": "false",
    "DO_NOT_TRACK": "1",
    "HF_HUB_OFFLINE": "1",
    "LANGSMITH_TRACING": "false",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "LOGFIRE_SEND_TO_LOGFIRE": "false",
    "TRACELOOP_TELEMETRY": "false",
}


def install(environment):
    """The environment's Python, with exactly the locked packages."""
    folder = ROOT / ".venv-conformance" / environment
    python, locked = folder / "bin/python", HERE / "requirements" / f"{environment}.txt"
    if not python.exists():
        subprocess.run([TOOLS / "uv", "venv", "-q", "--python", sys.executable, folder], check=True)
    subprocess.run([TOOLS / "uv", "pip", "sync", "-q", "--python", python, "--require-hashes", locked], check=True)
    return python


@contextmanager
def running(setup):
    """The agent's address. Raises if the agent tried to reach any other host."""
    python = install(setup.environment)
    with tempfile.TemporaryDirectory() as home, serving(model.APIS[setup.api]) as model_url:
        refused, log, port = Path(home, "refused"), python.parents[1] / f"{setup.name}.log", _free_port()
        variables = OFFLINE | {"HOME": home, "REFUSED_HOSTS_FILE": str(refused)}
        subprocess.run([TOOLS / "agentcore-eval", "tap"], cwd=home, env=variables, check=True, stdout=subprocess.PIPE)
        variables |= _NO_TELEMETRY | {
            "PYTHONPATH": f"{OFFLINE['PYTHONPATH']}:{home}",
            "AGENTCORE_EVAL_TAP_KEY": TAP_KEY,
            "MODEL_API": setup.api,
            "AWS_ENDPOINT_URL_BEDROCK_RUNTIME": model_url,
            "OPENAI_API_KEY": "model-key-for-tests",
            "OPENAI_BASE_URL": f"{model_url}/v1",
        }
        command = [python, HERE / "agents/serve.py", setup.agent, setup.tracing, setup.handler]
        command += [setup.protocol, str(port)]
        with log.open("w") as output:
            agent = subprocess.Popen(
                command, cwd=home, env=variables, stdin=subprocess.DEVNULL, stdout=output, stderr=output
            )
        try:
            _wait_for(agent, port, log)
            yield f"http://127.0.0.1:{port}"
        finally:
            agent.kill()
            agent.wait()
        if refused.exists():
            raise RuntimeError(f"{setup.name} tried to reach {sorted(set(refused.read_text().split()))}")


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def _wait_for(agent, port, log):
    deadline = time.monotonic() + 300
    while agent.poll() is None and time.monotonic() < deadline:
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return
        time.sleep(0.2)
    raise RuntimeError(f"The agent did not start:\n{log.read_text()[-2000:]}")
