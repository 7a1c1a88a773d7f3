"""Acting on a terminal: the draft guard, delivery and dialogs."""
