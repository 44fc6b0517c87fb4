"""The MCP server: its tools, and the two ways of serving them."""
