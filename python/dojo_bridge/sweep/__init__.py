"""Searching settings and seeds.

A *candidate* is one value for each searched key.
A *trial* trains a candidate with one seed and scores the model.
"""
