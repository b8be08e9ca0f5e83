"""Which model is the best, and when a run stops."""
