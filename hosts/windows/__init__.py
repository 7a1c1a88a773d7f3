"""The pseudo-console and the console on Windows."""
