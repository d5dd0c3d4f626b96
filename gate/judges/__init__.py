"""Model judges: AgentCore's evaluators, and rubrics."""
