"""The direct driver: from a scene to the runs, without the loop of `mlagents-learn`."""
