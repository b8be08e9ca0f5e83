"""Where experience waits for an update."""
