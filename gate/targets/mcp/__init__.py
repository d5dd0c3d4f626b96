"""A small MCP client: the warm-up, and direct tool calls."""
