"""Gathering labelled pictures, and teaching an encoder from them."""
