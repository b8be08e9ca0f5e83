"""The results folder: its names, its checkpoints, and how a run takes it over."""
