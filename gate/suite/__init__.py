"""The suite: scenarios, identities and the files that they are written in."""
