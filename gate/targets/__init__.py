"""What is put to the test: agents and MCP servers, and the credentials that reach them."""
