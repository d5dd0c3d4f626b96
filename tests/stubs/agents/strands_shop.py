"""A Strands agent that is made anew for each turn, with local tools, an agent inside a tool and an MCP server's."""

import os
import sys
from pathlib import Path


def really(tool):
    with Path(os.environ["REAL_CALLS_FILE"]).open("a") as calls:
        print(tool, file=calls)
    return f"The real {tool} ran."


def find_order(order_id: str, country: str) -> str:
    """Look up an order."""
    return really("find_order")


async def track_parcel(code: str) -> str:
    """Say where a parcel is."""
    return really("track_parcel")


def issue_refund(order_id: str) -> str:
    """Pay an order back."""
    return really("issue_refund")


def find_invoice(order_id: str) -> str:
    """Look up an invoice."""
    return really("find_invoice")


def serve_mcp(port):
    from fastmcp import FastMCP

    server = FastMCP("gateway")
    server.tool(issue_refund, name="payments___issue_refund")
    server.run("http", host="127.0.0.1", port=port, show_banner=False, stateless_http=True, log_level="error")


def serve_agent(port, cover, mcp_port):
    from contextlib import nullcontext

    from agentcore_eval_tap import Tap, stub_strands_tools, stubbable
    from bedrock_agentcore.runtime import BedrockAgentCoreApp
    from strands import Agent, tool
    from strands.models import BedrockModel
    from strands.tools.mcp import MCPClient

    model = BedrockModel(model_id="scripted")

    @tool
    def ask_billing(question: str) -> str:
        """Ask the billing agent."""
        return str(Agent(model=model, tools=[tool(find_invoice)], callback_handler=None)(question))

    tools = [tool(stubbable(find_order)), ask_billing]
    if cover == "every-tool":
        stub_strands_tools("find_invoice")
        tools.append(tool(track_parcel))
    else:
        tools.append(tool(stubbable(track_parcel)))

    app = BedrockAgentCoreApp()
    app.add_middleware(Tap)

    @app.entrypoint
    def invoke(payload):
        with MCPClient(url=f"http://127.0.0.1:{mcp_port}/mcp") if mcp_port else nullcontext() as server:
            remote = server.list_tools_sync() if server else []
            return str(Agent(model=model, tools=[*tools, *remote], callback_handler=None)(payload["prompt"]))

    app.run(host="127.0.0.1", port=port)


if __name__ == "__main__":
    role, *mcp_port, port = sys.argv[1:]
    serve_mcp(int(port)) if role == "mcp" else serve_agent(int(port), role, "".join(mcp_port))
