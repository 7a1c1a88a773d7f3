"""Gemini CLI, by its screen, its transcript and the editor route."""
