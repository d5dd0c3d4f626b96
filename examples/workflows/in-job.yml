# Builds the agent from the pull request and gates it on the runner, with nothing deployed. The agent needs the tap.
# This runs the command, because inside the action's container loopback is the container itself.
name: Agent in the job

on:
  pull_request:
  push:
    branches: [main] # records the baseline that pull requests are compared with

permissions: {}

# Each run has an agent of its own. Only a pull request's newer push cancels one.
concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  gate:
    name: Gate
    runs-on: ubuntu-24.04-arm # AgentCore's images are arm64
    timeout-minutes: 30
    permissions:
      contents: read
      id-token: write # to assume the AWS role
      pull-requests: write # to comment
    steps:
      # Fails, because a required job that is skipped counts as a pass.
      - name: Refuse a fork
        if: github.event.pull_request && github.event.pull_request.head.repo.full_name != github.repository
        run: |
          echo "::error::A fork gets no AWS role. Review the change, then push it to a branch of this repository."
          exit 1
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - name: Install the gate and build the agent
        run: |
          pipx install git+https://github.com/OWNER/agentcore-eval-action@v1
          docker build --tag agent .
      - uses: aws-actions/configure-aws-credentials@e6de054238d6b7531b4efff3b6587d9aade6a06c # v6.2.3
        with:
          role-to-assume: ${{ vars.AWS_ROLE_ARN }}
          aws-region: ${{ vars.AWS_REGION }}
      - name: Fetch the baseline
        if: github.event_name == 'pull_request'
        uses: actions/cache/restore@55cc8345863c7cc4c66a329aec7e433d2d1c52a9 # v6.1.0
        with:
          path: eval-archive
          key: in-job-baseline-${{ github.run_id }}
          restore-keys: in-job-baseline-
      - name: Start the agent and gate it
        id: gate
        env:
          GITHUB_TOKEN: ${{ github.token }} # to comment; the agent is not given it
          # With a published port in place of the host's network, Docker would accept connections before the agent does.
          AGENT: >-
            docker run --rm --init --network host --env AGENTCORE_EVAL_TAP_KEY --env AWS_REGION --env AWS_DEFAULT_REGION
            --env AWS_ACCESS_KEY_ID --env AWS_SECRET_ACCESS_KEY --env AWS_SESSION_TOKEN agent
        # Without exec, only the shell would hear a cancel, and no report would be written.
        run: >-
          exec agentcore-eval run --agent-command "$AGENT" --dataset evals/suite.yaml
          --archive eval-archive --baseline archive
      - name: Take down an earlier pass
        if: failure() || cancelled()
        env:
          GITHUB_TOKEN: ${{ github.token }}
        run: exec agentcore-eval withdraw
      # A fork's run can read the cache, so a public repository needs an s3:// archive instead.
      # Only a first attempt records: an old push that is run again would become the newest cache, and the baseline.
      - name: Record the baseline
        if: >-
          !cancelled() && github.event_name == 'push' && github.event.repository.private
          && github.run_attempt == '1' && contains(fromJSON('["pass", "fail"]'), steps.gate.outputs.verdict)
        uses: actions/cache/save@55cc8345863c7cc4c66a329aec7e433d2d1c52a9 # v6.1.0
        with:
          path: eval-archive
          key: in-job-baseline-${{ github.run_id }}-${{ github.run_attempt }}
      # The reports hold conversations, and anyone can download a public repository's artifacts.
      - uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        if: always() && github.event.repository.private
        with:
          name: eval-results
          path: eval-results
          overwrite: true
