"""Terminals and the places that hold them. Nothing here knows an agent."""
