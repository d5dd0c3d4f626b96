"""Checking a set-up without sending a prompt."""
