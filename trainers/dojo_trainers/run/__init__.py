"""What every run does, whichever algorithm learns and whichever driver feeds it."""
