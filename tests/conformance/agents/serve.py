"""One set-up as an AgentCore app with the tap: serve.py AGENT TRACING HANDLER PROTOCOL PORT."""

import sys
from importlib import import_module

import tracing


def main(agent, traced_by, handler, protocol, port):
    getattr(tracing, traced_by)(agent)  # first, since ADOT patches what is imported later

    import uvicorn
    from agentcore_eval_tap import Tap
    from bedrock_agentcore.runtime import BedrockAgentCoreApp

    function = getattr(import_module(f"with_{agent}"), handler)
    if protocol == "http":
        app = BedrockAgentCoreApp()
        app.entrypoint(function)
    else:
        app = function()  # under the other protocols, it builds the whole app
    app.add_middleware(Tap)
    uvicorn.run(app, host="127.0.0.1", port=int(port))


main(*sys.argv[1:])
