"""The pseudo-terminal and the console on Linux and macOS."""
