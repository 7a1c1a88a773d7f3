"""An MCP server with one tool."""

import os

from mcp.server import MCPServer

server = MCPServer("greeter")


@server.tool()
def greet() -> str:
    """Say hello."""
    return f"hello {os.environ['WHO']}"


server.run()
