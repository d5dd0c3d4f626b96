"""Gating on sessions that have already happened: batch and online evaluation."""
