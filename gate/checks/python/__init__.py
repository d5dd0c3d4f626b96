"""Checks that are the user's own Python functions."""
