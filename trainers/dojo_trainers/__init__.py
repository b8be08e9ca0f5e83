"""Learners for Unity ML-Agents, independent of the driver that feeds them."""
