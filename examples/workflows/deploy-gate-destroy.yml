# Deploys the assistant example as a stage of the pull request's own, gates it as each test user, and destroys it.
name: Deploy, gate, destroy

on:
  pull_request:
  push:
    branches: [main] # records the baseline that pull requests are compared with

permissions: {}

# One run at a time for each stage. None is cancelled, since that would leave its stack half made.
concurrency:
  group: stage-pr-${{ github.event.pull_request.number || 'base' }}
  queue: max

env:
  STAGE: pr-${{ github.event.pull_request.number || 'base' }}
  CDK: aws-cdk@2.1149.0

jobs:
  gate:
    name: Gate
    runs-on: ubuntu-24.04-arm # AgentCore's images are arm64
    timeout-minutes: 55 # the role's credentials last an hour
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
      - uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
        with:
          python-version: "3.12"
      - run: pip install -r examples/assistant/infra/requirements.txt
      - uses: aws-actions/configure-aws-credentials@e6de054238d6b7531b4efff3b6587d9aade6a06c # v6.2.3
        with:
          role-to-assume: ${{ vars.AWS_ROLE_ARN }}
          aws-region: ${{ vars.AWS_REGION }}
      - name: Deploy
        working-directory: examples/assistant
        run: npx --yes "$CDK" deploy -c "stage=$STAGE" --require-approval never --outputs-file outputs.json
      - name: Fetch the baseline
        if: github.event_name == 'pull_request'
        uses: actions/cache/restore@55cc8345863c7cc4c66a329aec7e433d2d1c52a9 # v6.1.0
        with:
          path: eval-archive
          key: stage-baseline-${{ github.run_id }}
          restore-keys: stage-baseline-
      - uses: OWNER/agentcore-eval-action@v1
        id: gate
        with:
          cdk-outputs: examples/assistant/outputs.json
          dataset: examples/assistant/suite.yaml
          archive: eval-archive
          baseline: archive
      - name: Take down an earlier pass
        if: failure() || cancelled()
        uses: OWNER/agentcore-eval-action@v1
        with:
          withdraw: true
      # A fork's run can read the cache, so a public repository needs an s3:// archive instead.
      # Only a first attempt records: an old push that is run again would become the newest cache, and the baseline.
      - name: Record the baseline
        if: >-
          !cancelled() && github.event_name == 'push' && github.event.repository.private
          && github.run_attempt == '1' && contains(fromJSON('["pass", "fail"]'), steps.gate.outputs.verdict)
        uses: actions/cache/save@55cc8345863c7cc4c66a329aec7e433d2d1c52a9 # v6.1.0
        with:
          path: eval-archive
          key: stage-baseline-${{ github.run_id }}-${{ github.run_attempt }}
      # The reports hold conversations, and anyone can download a public repository's artifacts.
      - uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        if: always() && github.event.repository.private
        with:
          name: eval-results
          path: eval-results
          overwrite: true

  # A job of its own, so that it has fresh credentials and runs after a timeout or a lost runner too.
  destroy:
    name: Destroy
    needs: gate
    if: always() && (github.event_name == 'push' || github.event.pull_request.head.repo.full_name == github.repository)
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    permissions:
      contents: read
      id-token: write # to assume the AWS role
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
        with:
          python-version: "3.12"
      - run: pip install -r examples/assistant/infra/requirements.txt
      - uses: aws-actions/configure-aws-credentials@e6de054238d6b7531b4efff3b6587d9aade6a06c # v6.2.3
        with:
          role-to-assume: ${{ vars.AWS_ROLE_ARN }}
          aws-region: ${{ vars.AWS_REGION }}
      - name: Destroy
        working-directory: examples/assistant
        run: npx --yes "$CDK" destroy -c "stage=$STAGE" --force
