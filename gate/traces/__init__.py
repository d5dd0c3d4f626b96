"""The session model, read from OpenTelemetry spans."""
