"""`bdog mcp`: the tools `ask` and `check`, for any MCP client."""
