"""Worktrees and diffs, through git itself."""
