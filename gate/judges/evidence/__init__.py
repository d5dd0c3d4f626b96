"""Rubrics, whose judges must quote their evidence."""
