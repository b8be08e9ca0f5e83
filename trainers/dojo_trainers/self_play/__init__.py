"""Self-play for both drivers, and who has won a game. Matches of `eval` are scored by it too."""
