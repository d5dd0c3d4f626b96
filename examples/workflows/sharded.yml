# Splits a long suite over four jobs, against one stage. Make "Gate" the required check: a shard's verdict is partial.
name: Sharded suite

on: pull_request

permissions: {}

# One run at a time for each stage. None is cancelled, since that would leave its stack half made.
concurrency:
  group: stage-pr-${{ github.event.pull_request.number }}
  queue: max

env:
  STAGE: pr-${{ github.event.pull_request.number }}
  CDK: aws-cdk@2.1149.0

jobs:
  deploy:
    name: Deploy
    runs-on: ubuntu-24.04-arm # AgentCore's images are arm64
    timeout-minutes: 40
    permissions:
      contents: read
      id-token: write # to assume the AWS role
    steps:
      # Fails, because a required job that is skipped counts as a pass.
      - name: Refuse a fork
        if: github.event.pull_request && github.event.pull_request.head.repo.full_name != github.repository
        run: |
          echo "::error::A fork gets no AWS role. Review the change, then push it to a branch of this repository."
          exit 1
      - name: Keep conversations private
        if: ${{ !github.event.repository.private }}
        run: |
          echo "::error::Anyone could download the shards' conversations. If they may be public, delete this step."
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
      - uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: stage
          path: examples/assistant/outputs.json # ids and ARNs, no secret
          overwrite: true

  shard:
    name: Shard ${{ matrix.shard }}
    needs: deploy
    runs-on: ubuntu-24.04
    timeout-minutes: 55 # the role's credentials last an hour
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    permissions:
      contents: read
      id-token: write # to assume the AWS role
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          name: stage
      - uses: aws-actions/configure-aws-credentials@e6de054238d6b7531b4efff3b6587d9aade6a06c # v6.2.3
        with:
          role-to-assume: ${{ vars.AWS_ROLE_ARN }}
          aws-region: ${{ vars.AWS_REGION }}
      - uses: OWNER/agentcore-eval-action@v1
        continue-on-error: true # one shard can fall short of a mean that the whole suite reaches
        with:
          cdk-outputs: outputs.json
          dataset: examples/assistant/suite.yaml
          shard: ${{ matrix.shard }}/${{ strategy.job-total }}
      - uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        if: always()
        with:
          name: shard-${{ matrix.shard }}
          path: eval-results
          if-no-files-found: error
          overwrite: true

  merge:
    name: Gate
    needs: shard
    if: always() # otherwise a lost shard would skip this job, and a skipped job counts as a pass
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: read
      pull-requests: write # to comment
    steps:
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          pattern: shard-*
          path: shards
      # An earlier attempt's report must not stand in for a shard that broke this time.
      - name: Require every shard
        if: needs.shard.result != 'success'
        run: |
          echo "::error::A shard did not finish. Re-run all jobs."
          exit 1
      - uses: OWNER/agentcore-eval-action@v1
        with:
          merge: shards
      - name: Take down an earlier pass
        if: failure() || cancelled()
        uses: OWNER/agentcore-eval-action@v1
        with:
          withdraw: true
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
    needs: shard
    if: always() && github.event.pull_request.head.repo.full_name == github.repository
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
