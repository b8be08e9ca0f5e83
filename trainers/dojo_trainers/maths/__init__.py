"""Returns, targets, losses and schedules, as pure functions."""
