"""Who may call which tool. A tool with no rule is closed to everyone."""

from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass

from fastmcp.exceptions import ToolError
from fastmcp.server.dependencies import get_http_request
from fastmcp.server.middleware import CallNext, Middleware, MiddlewareContext
from fastmcp.tools import Tool, ToolResult
from mcp.types import CallToolRequestParams, ListToolsRequest

from assistant.authentication import caller_of
from assistant.tokens import Caller


@dataclass(frozen=True)
class Rule:
    """A user needs one of the roles; a machine needs the scope."""

    roles: Set[str]
    scope: str

    def admits(self, caller: Caller) -> bool:
        if caller.is_user:
            return not self.roles.isdisjoint(caller.roles)
        return self.scope in caller.scopes


RULES = {
    "get_time": Rule(roles={"finance", "hr"}, scope="assistant/clock"),
    "get_stock_price": Rule(roles={"finance"}, scope="assistant/stock-price"),
    "get_headcount": Rule(roles={"hr"}, scope="assistant/headcount"),
    "pay_invoice": Rule(roles={"finance"}, scope="assistant/payments"),
}


class EnforceRules(Middleware):
    def __init__(self, rules: Mapping[str, Rule]) -> None:
        self._rules = rules

    async def on_list_tools(
        self, context: MiddlewareContext[ListToolsRequest], call_next: CallNext[ListToolsRequest, Sequence[Tool]]
    ) -> Sequence[Tool]:
        # A tool that this caller may not use stays listed, so the agent can tell them why it cannot answer.
        return [tool for tool in await call_next(context) if tool.name in self._rules]

    async def on_call_tool(
        self, context: MiddlewareContext[CallToolRequestParams], call_next: CallNext[CallToolRequestParams, ToolResult]
    ) -> ToolResult:
        name = context.message.name
        rule = self._rules.get(name)
        if rule is None or not rule.admits(caller_of(get_http_request())):
            raise ToolError(f"Access denied: you may not use {name}")
        return await call_next(context)
