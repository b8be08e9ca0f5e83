"""Rollout workers: other processes act and gather steps, and this one learns."""
