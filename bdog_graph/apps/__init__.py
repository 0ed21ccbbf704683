"""What people and programs use: the command line, the server, MCP and the agent tool."""
