"""The inputs, and the project files that fill them in."""
