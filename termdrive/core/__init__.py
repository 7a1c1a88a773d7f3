"""A session's state, as tables. Nothing here does I/O or reads a clock: times are passed in."""
