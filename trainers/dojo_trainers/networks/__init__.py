"""Sensor encoders, bodies and action heads."""
