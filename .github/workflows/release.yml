# Releases the version in pyproject.toml. The tag is made last, since its action.yml has to name the image's digest.
name: Release

on: workflow_dispatch

permissions: {}

concurrency:
  group: release

env:
  BRANCH: ${{ github.event.repository.default_branch }}

jobs:
  check:
    name: Check the version
    runs-on: ubuntu-24.04
    timeout-minutes: 5
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          fetch-depth: 0
          persist-credentials: false
      - run: .github/scripts/release.sh check

  test:
    name: Test
    needs: check
    permissions:
      contents: read
    uses: ./.github/workflows/ci.yml # zizmor: ignore[self-repository] actionlint refuses the $/ form

  image:
    name: Build the image for ${{ matrix.arch }}
    needs: test
    strategy:
      matrix:
        include:
          - {arch: amd64, runner: ubuntu-24.04}
          - {arch: arm64, runner: ubuntu-24.04-arm}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 20
    permissions:
      contents: read
      packages: write # to push the image
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - run: docker build --tag action --label "org.opencontainers.image.source=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" .
      - run: IMAGE=action ENGINE=docker make test ARGS='-m image'
      - name: Push the image that was tested
        env:
          ARCH: ${{ matrix.arch }}
          TOKEN: ${{ github.token }}
        run: .github/scripts/release.sh push-image

  tag:
    name: Tag the release and move the major tag
    needs: image
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    environment: release # holds RELEASE_TOKEN
    permissions:
      contents: write # to push the tags
      packages: write # to join the two images
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          fetch-depth: 0
          persist-credentials: false
      - id: image
        env:
          TOKEN: ${{ github.token }}
        run: .github/scripts/release.sh join-images
      - env:
          DIGEST: ${{ steps.image.outputs.digest }}
          # The workflow's own token may be refused when a tag moves across a change to workflow files.
          GH_TOKEN: ${{ secrets.RELEASE_TOKEN || github.token }}
        run: .github/scripts/release.sh tag

  announce:
    name: Publish the release notes
    needs: tag
    runs-on: ubuntu-24.04
    timeout-minutes: 5
    permissions:
      contents: write # to make the release
      packages: write # to name the image by its version
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          fetch-depth: 0
          persist-credentials: false
      - env:
          GH_TOKEN: ${{ github.token }}
          TOKEN: ${{ github.token }}
        run: .github/scripts/release.sh announce
