"""Checks that are the user's own Python functions."""

from gate.checks.python.check import Python

__all__ = ["Python"]
