"""The names of the config file, apart from its reader so that the Lambda evaluator need not load that."""

NAMES = ("agentcore-eval.yaml", "agentcore-eval.yml")
