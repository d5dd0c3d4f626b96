import json
import os
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

import gate
from gate.api import FrontEnd, run_gate

pytestmark = pytest.mark.usefixtures("folder")
AGENT = """
import json, os
from http.server import BaseHTTPRequestHandler, HTTPServer

class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        prompt = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["prompt"]
        if prompt == "die":
            print("out of memory")
            os._exit(9)
        open("asked", "w").write(str(os.getpid()))
        if prompt == "hang":
            __import__("time").sleep(60)
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps("Fine " + os.environ.get("GITHUB_TOKEN", "without a token")).encode())

HTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
"""


def inputs(prompt="p", command=f"{sys.executable} agent.py; true"):
    with socket.create_server(("127.0.0.1", 0)) as free:
        url = f"http://127.0.0.1:{free.getsockname()[1]}"
    Path("agent.py").write_text(AGENT)
    Path("suite.json").write_text(json.dumps([{"prompt": prompt, "contains": "without a token"}]))
    return {"dataset": "suite.json", "agent_command": command, "agent_url": url, "traces": "none"}


def eventually(holds):
    deadline = time.monotonic() + 20
    while not holds() and time.monotonic() < deadline:
        time.sleep(0.02)
    return holds()


def is_gone():
    status = Path(f"/proc/{Path('asked').read_text()}/status")
    return not status.exists() or "zombie" in status.read_text()


def test_the_agent_is_started_without_the_gates_secrets_and_stopped(monkeypatch):
    monkeypatch.setenv("GITHUB_TOKEN", "github-token-for-tests")
    assert gate.evaluate(**inputs()).verdict == "pass"
    assert is_gone()


def test_an_agent_that_cannot_start_fails_with_its_last_output():
    report = gate.evaluate(**inputs(command="echo No module named shop >&2; exit 3"))
    assert report.verdict == "fail"
    assert "exit status 3" in report.reasons[0]
    assert "No module named shop" in report.judgements[0].reason
    assert "No module named shop" not in " ".join(report.reasons)


def test_an_agent_that_dies_during_the_run_shows_its_last_output():
    report = gate.evaluate(**inputs("die", f"{sys.executable} agent.py"))
    assert report.verdict == "fail"
    assert "out of memory" in report.judgements[0].reason


def test_another_server_on_the_port_is_never_taken_for_the_agent():
    with socket.create_server(("127.0.0.1", 0)) as other, pytest.raises(gate.BadInput, match="already in use"):
        gate.evaluate(**inputs() | {"agent_url": f"http://127.0.0.1:{other.getsockname()[1]}"})


def test_the_agent_ends_even_if_the_gate_is_killed():
    program = f"import gate; gate.evaluate(**{inputs('hang')!r})"
    with subprocess.Popen([sys.executable, "-c", program], env=os.environ) as process:
        assert eventually(lambda: Path("asked").exists() and Path("asked").read_text())
        process.kill()
    assert eventually(is_gone)


@pytest.mark.parametrize(
    "printed",
    [
        "$SHOP_API_KEY",
        "$(printf %3990s x) $SHOP_API_KEY",
        "\"{'password': 'dotenv-hunter22'}\"",
        "postgres://shop:hunter22@db/shop",
        "Authorization: Bearer dotenv-hunter22",
        "Incorrect key provided sk-proj-hunter22hunter22hunter22",
    ],
)
def test_the_agents_own_secrets_are_kept_out_of_its_last_output(monkeypatch, printed):
    monkeypatch.setenv("SHOP_API_KEY", "hunter22-of-the-shop")
    report = gate.evaluate(**inputs(command=f"echo {printed}; echo \"KeyError: 'customer_id'\"; exit 1"))
    assert "KeyError: 'customer_id'" in report.judgements[0].reason
    assert not [path for path in Path("eval-results").glob("*.*") if "hunter22" in path.read_text()]


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux lists a process's children")
def test_a_child_in_a_session_of_its_own_is_stopped_too():
    assert gate.evaluate(**inputs(command=f"setsid -w {sys.executable} agent.py; true")).verdict == "pass"
    assert eventually(is_gone)


def test_a_long_wait_for_the_port_is_explained(monkeypatch, caplog):
    monkeypatch.setattr("gate.targets.process.USUAL_START", 0)
    assert gate.evaluate(**inputs(command="sleep 30"), ready_timeout=1).verdict == "inconclusive"
    assert caplog.text.count("Nothing listens on port") == 1


def test_the_action_says_why_it_cannot_run_the_config_file_that_init_writes():
    Path("agentcore-eval.yaml").write_text("prompts: p\ntraces: none\nagent-command: python agent.py\n")
    with pytest.raises(gate.BadInput, match="cannot run in the action's container"):
        run_gate({"agent-command": ""}, FrontEnd(in_container=True))


def test_a_command_that_ends_in_an_ampersand_is_kept_running():
    assert gate.evaluate(**inputs(command=f"{sys.executable} agent.py &")).verdict == "pass"
    assert eventually(is_gone)
