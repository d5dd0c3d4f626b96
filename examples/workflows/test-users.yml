# Signs in as each test user of a long-lived deployment, and checks who may use which tool.
# It runs for no pull request, so only reviewed code sees the passwords. It runs nightly, or by hand.
name: Test users

on:
  schedule:
    - cron: "17 5 * * *"
  workflow_dispatch:

permissions: {}

concurrency:
  group: test-users

jobs:
  gate:
    name: Gate
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    environment: staging # holds the variables and secrets below; limit it to the default branch
    permissions:
      contents: read
      id-token: write # to assume the AWS role
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: aws-actions/configure-aws-credentials@e6de054238d6b7531b4efff3b6587d9aade6a06c # v6.2.3
        with:
          role-to-assume: ${{ vars.AWS_ROLE_ARN }}
          aws-region: ${{ vars.AWS_REGION }}
      - uses: OWNER/agentcore-eval-action@v1
        env: # the names that the suite refers to
          USERS_CLIENT_ID: ${{ vars.USERS_CLIENT_ID }}
          FINANCE_PASSWORD: ${{ secrets.FINANCE_PASSWORD }}
          HR_PASSWORD: ${{ secrets.HR_PASSWORD }}
        with:
          runtime-arn: ${{ vars.RUNTIME_ARN }}
          mcp-runtime-arn: ${{ vars.MCP_RUNTIME_ARN }}
          dataset: evals/test-users.suite.yaml
          comment: false
      # The reports hold conversations, and anyone can download a public repository's artifacts.
      - uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        if: always() && github.event.repository.private
        with:
          name: eval-results
          path: eval-results
          overwrite: true
