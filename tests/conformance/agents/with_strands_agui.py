"""The Strands support agent behind AG-UI's adapter for Strands, on AgentCore's AG-UI server."""

from ag_ui_strands import StrandsAgent
from bedrock_agentcore.runtime.ag_ui import AGUIApp
from with_strands import Forgetful, Policy, support_agent


def events():
    app = AGUIApp()
    app.entrypoint(StrandsAgent(support_agent(), "support", hooks=[Policy(), Forgetful()]))
    return app
