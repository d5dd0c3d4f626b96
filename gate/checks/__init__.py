"""The checks that code decides, with no model and no network."""
