"""Weaker versions of a model, each calibrated to a score by playing."""
