"""A behavior's statistics, and where they go."""
