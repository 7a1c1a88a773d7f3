"""OpenCode: through its server, in both dialects, and through ACP."""
