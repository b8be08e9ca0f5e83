"""The loop of one behavior's training, whichever algorithm learns and whichever driver feeds it."""
