# Deploys the assistant example, tests the assumptions in docs/unverified.md on it, and destroys it. AWS bills for this.
name: Proof on AWS

on: workflow_dispatch

permissions: {}

concurrency:
  group: proof

env:
  CDK: aws-cdk@2.1149.0

jobs:
  prove:
    name: Prove
    runs-on: ubuntu-24.04-arm # AgentCore's images are arm64
    timeout-minutes: 90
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
      - run: |
          pip install -r examples/assistant/infra/requirements.txt
          python -m venv .venv
          .venv/bin/pip install --require-hashes -r requirements/action.txt
          .venv/bin/pip install --no-deps .
      - uses: aws-actions/configure-aws-credentials@e6de054238d6b7531b4efff3b6587d9aade6a06c # v6.2.3
        with:
          role-to-assume: ${{ vars.AWS_ROLE_ARN }}
          aws-region: ${{ vars.AWS_REGION }}
      - name: Deploy
        working-directory: examples/assistant
        run: npx --yes "$CDK" deploy -c stage=proof --require-approval never --outputs-file outputs.json
      - name: Renew the credentials, which last an hour
        uses: aws-actions/configure-aws-credentials@e6de054238d6b7531b4efff3b6587d9aade6a06c # v6.2.3
        with:
          role-to-assume: ${{ vars.AWS_ROLE_ARN }}
          aws-region: ${{ vars.AWS_REGION }}
          unset-current-credentials: true
      - name: Test the assumptions
        env:
          PYTHONPATH: .github/scripts
          ROLE_ARN: ${{ vars.AWS_ROLE_ARN }}
        run: exec .venv/bin/python -m proof examples/assistant/outputs.json
      # The conversations are the example's own, but the reports also name the account's resources.
      - uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        if: always() && github.event.repository.private
        with:
          name: eval-results
          path: eval-results
          overwrite: true

  # A job of its own, so that it has fresh credentials and runs after a timeout or a lost runner too.
  destroy:
    name: Destroy
    needs: prove
    if: always()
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
        run: npx --yes "$CDK" destroy -c stage=proof --force
