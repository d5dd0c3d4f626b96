"""A small MCP client: the warm-up, and tool calls that no model stands in front of."""
