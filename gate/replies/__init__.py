"""Reading what an agent sends to its caller."""
