# Holds stored traces to the suite's checks. It needs no deployment and no AWS account, so it runs for forks too.
# It tests the traces, not the pull request's code.
name: Stored traces

on: pull_request

permissions: {}

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  gate:
    name: Gate
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: read
      pull-requests: write # to comment; a fork's run cannot, and has the job summary instead
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: OWNER/agentcore-eval-action@v1
        with:
          traces: evals/traces
          dataset: evals/suite.yaml
          evaluators: none # for judges, remove this and assume a role as in-job.yml does
      - name: Take down an earlier pass
        if: failure() || cancelled()
        uses: OWNER/agentcore-eval-action@v1
        with:
          withdraw: true
