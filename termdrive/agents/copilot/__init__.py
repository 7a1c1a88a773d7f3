"""GitHub Copilot CLI, with an extension of ours inside."""
