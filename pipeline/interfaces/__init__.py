"""Thin ways in: the command line, the MCP server and the agents' hooks."""
