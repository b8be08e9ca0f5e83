"""`preset: sample_efficient` beside the shipped configs, in steps and in time."""
