"""Speed and score measurements. Not installed."""
