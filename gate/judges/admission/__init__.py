"""Calibrating a judge on labelled samples, which decides whether it may gate."""
