"""A scene as other libraries want it: for Gymnasium, PettingZoo and Stable-Baselines3."""
