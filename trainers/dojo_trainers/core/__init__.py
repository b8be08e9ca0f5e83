"""What every package shares, without PyTorch: the spec, errors, files and the names of statistics."""
