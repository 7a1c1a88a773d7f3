"""Claude Code: through its terminal UI, relayed or adopted, and through the Agent SDK."""
