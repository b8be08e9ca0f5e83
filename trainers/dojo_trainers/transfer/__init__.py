"""Carrying trained weights into another run: from a stock trainer, or after the agent has changed."""
