"""The YAML and the flags of a run, read once into a validated `RunConfig`."""
