"""Agents in play: choosing their actions, and recording who did what in which episode."""
