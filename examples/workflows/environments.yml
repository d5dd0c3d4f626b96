# Takes each commit on main through three stages with a rising threshold. A person decides on the release.
# Copy gate-stage/ to .github/actions/, and give the environment "production" required reviewers.
name: Environments

on:
  push:
    branches: [main]

permissions: {}

# Commits take turns, so that each is scored on its own deployment.
concurrency:
  group: environments
  queue: max

jobs:
  dev:
    name: Development
    environment: dev
    runs-on: ubuntu-24.04-arm
    timeout-minutes: 55
    permissions:
      contents: read
      id-token: write # to assume the AWS role
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: ./.github/actions/gate-stage
        with:
          stage: dev
          threshold: "0.7"
          role-arn: ${{ vars.AWS_ROLE_ARN }}
          region: ${{ vars.AWS_REGION }}

  staging:
    name: Staging
    needs: dev
    environment: staging
    runs-on: ubuntu-24.04-arm
    timeout-minutes: 55
    permissions:
      contents: read
      id-token: write # to assume the AWS role
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: ./.github/actions/gate-stage
        with:
          stage: staging
          threshold: "0.8"
          role-arn: ${{ vars.AWS_ROLE_ARN }}
          region: ${{ vars.AWS_REGION }}

  candidate:
    name: Release candidate
    needs: staging
    environment: candidate
    runs-on: ubuntu-24.04-arm
    timeout-minutes: 55
    permissions:
      contents: read
      id-token: write # to assume the AWS role
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: ./.github/actions/gate-stage
        with:
          stage: candidate
          threshold: "0.9"
          repeats: "3"
          role-arn: ${{ vars.AWS_ROLE_ARN }}
          region: ${{ vars.AWS_REGION }}

  release:
    name: Release
    needs: candidate
    environment: production
    runs-on: ubuntu-24.04
    timeout-minutes: 5
    permissions:
      actions: read # to see who approved
      contents: write # to publish the release
    env:
      GH_TOKEN: ${{ github.token }}
      GH_REPO: ${{ github.repository }}
    steps:
      # GitHub makes a missing environment on first use, with no reviewer, and would then not wait for anyone.
      - name: Require an approval
        run: |
          approved=$(gh api "repos/$GH_REPO/actions/runs/$GITHUB_RUN_ID/approvals" \
            --jq 'any(.state == "approved" and any(.environments[]; .name == "production"))')
          if [ "$approved" != true ]; then
            echo "::error::Nobody approved this release. Give the environment production required reviewers."
            exit 1
          fi
      - name: Release # or deploy to production
        run: gh release create "agent-$GITHUB_RUN_NUMBER" --target "$GITHUB_SHA" --generate-notes
