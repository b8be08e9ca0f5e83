"""Ray, for sweeps and rollout workers: a head of our own on this machine, or a cluster that runs already."""
