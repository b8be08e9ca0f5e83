"""The results folder: its names, and how a run takes it over."""
