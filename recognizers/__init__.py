"""Pure functions from a `Screen` to a `Reading`, one subpackage per agent."""
