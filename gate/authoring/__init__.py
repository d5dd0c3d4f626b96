"""The commands that write a project's files."""
