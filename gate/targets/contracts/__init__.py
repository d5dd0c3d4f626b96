"""The ways in which AgentCore's agents are talked to: one class for each protocol's requests and conversations."""
