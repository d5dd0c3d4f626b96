"""One set-up as an AgentCore app with the tap: serve.py AGENT TRACING HANDLER PORT."""

import sys
from importlib import import_module

import tracing


def main(agent, traced_by, handler, port):
    getattr(tracing, traced_by)(agent)  # first, since ADOT patches what is imported later

    from agentcore_eval_tap import Tap
    from bedrock_agentcore.runtime import BedrockAgentCoreApp

    app = BedrockAgentCoreApp()
    app.add_middleware(Tap)
    app.entrypoint(getattr(import_module(f"with_{agent}"), handler))
    app.run(host="127.0.0.1", port=int(port))


main(*sys.argv[1:])
