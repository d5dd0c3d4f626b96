"""The promote command."""
