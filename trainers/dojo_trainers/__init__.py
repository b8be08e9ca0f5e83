"""Learners for Unity ML-Agents, independent of the driver that feeds them."""

from dojo_trainers.moved import keep_old_paths

keep_old_paths()
