"""The admit command."""
