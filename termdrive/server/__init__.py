"""Faces over the Python API for other programs: HTTP with its web page, and MCP."""
