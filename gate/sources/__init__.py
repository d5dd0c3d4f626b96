"""Where spans come from: CloudWatch, the tap or files."""
