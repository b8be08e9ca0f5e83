"""Rollout workers: `python -m benchmarks.workers [PART...]`."""
