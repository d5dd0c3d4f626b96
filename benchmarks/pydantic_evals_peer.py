"""The text checks of benchmarks.instant as a pydantic-evals program. Usage: pydantic_evals_peer.py SUITE URL"""

import json
import sys
import uuid
from pathlib import Path

import httpx
from pydantic_evals import Case, Dataset
from pydantic_evals.evaluators import Contains

client = httpx.AsyncClient(base_url=sys.argv[2])


async def ask(prompt: str) -> str:
    headers = {"X-Amzn-Bedrock-AgentCore-Runtime-Session-Id": str(uuid.uuid4())}
    return str((await client.post("/invocations", json={"prompt": prompt}, headers=headers)).json()["result"])


cases = [
    Case(name=s["id"], inputs=s["prompt"], evaluators=[Contains(text, case_sensitive=False) for text in s["contains"]])
    for s in json.loads(Path(sys.argv[1]).read_text())
]
report = Dataset(name="instant", cases=cases).evaluate_sync(ask, max_concurrency=25, progress=False)
report.print()
report.assert_passed()
