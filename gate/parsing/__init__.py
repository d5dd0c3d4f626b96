"""Reading the files that people write: YAML, JSON and their keys."""
