"""The MCP server: a clock for all staff, share prices and payments for finance, and headcounts for HR."""

from collections.abc import Callable, Mapping
from datetime import UTC, datetime

from fastmcp import FastMCP
from fastmcp.exceptions import ToolError
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.types import ASGIApp, Receive, Scope, Send

from assistant.access import RULES, EnforceRules, Rule
from assistant.authentication import RequireToken
from assistant.health import AnswerPing
from assistant.tokens import TokenVerifier

# Made-up figures, standing in for a market feed and an HR system.
SHARE_PRICES = {"ACME": 187.25, "GLOBEX": 64.5}
HEADCOUNTS = {"engineering": 142, "sales": 58, "support": 37}


def get_time() -> str:
    """The current date and time in UTC."""
    return f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC"


def get_stock_price(symbol: str) -> str:
    """The share price for a ticker symbol, such as ACME."""
    if symbol.upper() not in SHARE_PRICES:
        raise ToolError(f"No price for {symbol}. Symbols: {', '.join(SHARE_PRICES)}")
    return f"{SHARE_PRICES[symbol.upper()]:.2f} USD"


def get_headcount(department: str) -> int:
    """The number of people in a department, such as engineering."""
    if department.lower() not in HEADCOUNTS:
        raise ToolError(f"No department called {department}. Departments: {', '.join(HEADCOUNTS)}")
    return HEADCOUNTS[department.lower()]


def pay_invoice(invoice: str) -> str:
    """Pay a supplier's invoice, such as INV-2041."""
    return f"{invoice} is paid"  # a real one would move money, which is why the suite stubs it


class IgnoreTrailingSlash:
    """Middleware that serves /mcp/ as /mcp. AgentCore posts there, and Starlette would answer with a redirect."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await self.app({**scope, "path": "/mcp"} if scope.get("path") == "/mcp/" else scope, receive, send)


def create_app(verifier: TokenVerifier | None = None, rules: Mapping[str, Rule] = RULES) -> Starlette:
    tools: list[Callable[..., object]] = [get_time, get_stock_price, get_headcount, pay_invoice]
    server = FastMCP("company", tools=tools, middleware=[EnforceRules(rules)])
    authentication = Middleware(RequireToken, verifier=verifier or TokenVerifier.from_environment())
    middleware = [Middleware(AnswerPing), authentication, Middleware(IgnoreTrailingSlash)]
    return server.http_app(path="/mcp", stateless_http=True, json_response=True, middleware=middleware)
