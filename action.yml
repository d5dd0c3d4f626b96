name: AgentCore Eval Gate
description: Test an Amazon Bedrock AgentCore agent on each pull request, comment its scores, and fail the check if it falls short.
author: agentcore-eval-action
branding:
  icon: check-circle
  color: green
inputs:
  config:
    description: 'The config file, or none to ignore it. If unset: agentcore-eval.yaml, if it exists.'
  runtime-arn:
    description: 'The agent''s runtime or managed harness: its ARN, or its name in the AgentCore CLI''s project. If unset,
      it is looked up in the project''s files.'
  qualifier:
    description: The runtime's endpoint. The default is DEFAULT.
  runtime-version:
    description: The version that must be serving.
  dataset:
    description: 'The suite, in YAML, JSON, JSON Lines or CSV: files, folders or globs, one per line. Or a managed dataset,
      such as NAME@3.'
  prompts:
    description: Prompts, one per line, instead of a dataset.
  ignore-keys:
    description: Keys or columns of the suite to ignore, separated by commas or lines.
  threshold:
    description: The lowest passing score, from 0 to 1. The default is 0.8.
  evaluators:
    description: 'Evaluator ids, separated by commas or lines, each with an optional >=, <= or =Label. With none, only
      checks run. If unset: GoalSuccessRate, Correctness, ToolSelectionAccuracy and ToolParameterAccuracy.'
  model:
    description: 'The model for simulated users and local judges: a Bedrock id, or its name at model-endpoint.'
  model-endpoint:
    description: An OpenAI-compatible base URL, such as https://HOST/v1.
  model-key:
    description: The API key of model-endpoint.
  mcp-runtime-arn:
    description: The ARNs of MCP runtimes to wait for, warm up and call.
  mcp-url:
    description: MCP servers outside AgentCore.
  token-endpoint:
    description: The OAuth token endpoint. Without OAuth, calls are signed with SigV4.
  client-id:
    description: The OAuth client's id.
  client-secret:
    description: The OAuth client's secret.
  scope:
    description: OAuth scopes, separated by spaces.
  audience:
    description: The API that the OAuth token is for, which Auth0 asks for.
  resource:
    description: The resource that the OAuth token is for (RFC 8707).
  secret-id:
    description: A JSON secret in Secrets Manager with client_id, client_secret, token_endpoint, scope or tap_key.
  cdk-outputs:
    description: CDK's outputs file. Its outputs fill the inputs that are unset.
  traces:
    description: 'Stored traces to score instead of invoking an agent: files, folders or globs, or archive:RUN. With none,
      the agent is invoked and only its replies are checked.'
  agent-url:
    description: An agent outside AgentCore. Without tap-key, no spans are read.
  agent-command:
    description: A shell command that serves the agent at agent-url, or on port 8080 (9000 for A2A), for this run.
  protocol:
    description: 'How to talk to the agent: http, a2a or agui. If unset: the runtime''s own, or else http.'
  harness-prompt:
    description: A file with the system prompt to test a managed harness with, in place of the deployed one.
  harness-model:
    description: The id of the model to test a managed harness with, in place of the deployed one.
  tap-key:
    description: Fetch spans from the agent's tap instead of CloudWatch.
  traffic:
    description: 'Score existing sessions with batch evaluation: a window such as 24h, session ids, or dataset.'
  online:
    description: 'Gate on an online evaluation''s results: CONFIG_ID 24h, or CANARY_ID vs STABLE_ID 1h.'
  ready-timeout:
    description: Seconds to wait for the deployment. The default is 600.
  trace-timeout:
    description: Seconds to wait for a session's spans. The default is 600.
  turn-timeout:
    description: Seconds to wait for one reply. The default is 900.
  concurrency:
    description: 'The most conversations at once. If unset: 25, rising to 100 if the agent keeps up.'
  stop-early:
    description: Start no more scenarios once the run is sure to fail. The default is false.
  repeats:
    description: How many times to run each scenario. The default is 1.
  token-budget:
    description: Start no more scenarios or judge calls once the run has used this many tokens.
  agent-price:
    description: Dollars for a million input and output tokens of the agent's model, such as 3/15, for the estimate.
  only:
    description: 'The scenarios to run: ids, patterns, tag:NAME or failed:REPORT, separated by commas or lines.'
  shard:
    description: This job's part of the suite, such as 2/8.
  merge:
    description: 'Shards'' reports to join into one verdict instead of running: folders or globs, one per line.'
  baseline:
    description: An earlier report.json; or archive, for the base branch's latest run; or archive:BRANCH.
  archive:
    description: A folder or s3:// address that keeps every run.
  gate-on:
    description: With interval, a score passes only if its whole 95% interval does. The default is score.
  show-text:
    description: 'Show prompts, replies and reasons in the comment, summary and log. If unset: only in a private repository.'
  template:
    description: A Jinja template for the comment, which may extend comment.md.j2.
  comment:
    description: Whether to comment on the pull request. The default is true.
  withdraw:
    description: 'Run nothing, and take down this job''s earlier result. For a last step with `if: failure() || cancelled()`.
      The default is false.'
  comment-key:
    description: A key that gives each job of a matrix its own comment.
    default: ${{ strategy.job-index }}
  pull-request:
    description: The pull request to comment on, if the event does not identify it.
  github-token:
    description: The token that posts the comment.
    default: ${{ github.token }}
  output-dir:
    description: Where the reports and traces are written. The default is eval-results.
outputs:
  verdict:
    description: pass, fail or inconclusive. Unset after bad input.
  scores:
    description: Each evaluator's score, as a JSON object. null stands for one that could not be measured.
  report:
    description: The path of report.json, from the workspace.
runs:
  using: docker
  image: Dockerfile
