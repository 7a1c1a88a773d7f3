"""Sessions: the store, the runner with its queue, and the client side of both."""
