name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  linux:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    # The tests want Debian's packages, and make namespaces and cgroups of their own.
    container:
      image: golang:1.26-bookworm
      options: --privileged --init
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v2
        with:
          micromamba-binary-path: /usr/local/bin/micromamba
          init-shell: none
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - name: Let users other than root run bubblewrap, which the host's Ubuntu forbids
        run: echo 0 >/proc/sys/kernel/apparmor_restrict_unprivileged_userns
      - run: bash .ci/run

  native:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: macos-15, install: brew install ripgrep }
          - { os: windows-2025, install: choco install ripgrep --yes --no-progress }
    name: ${{ matrix.os }}
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    defaults:
      run:
        shell: bash
    env:
      CGO_ENABLED: "0"
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
      - run: ${{ matrix.install }}
      - run: go install ./cmd/gangway
      - run: gangway doctor --state-dir "$RUNNER_TEMP/state"
      - run: go test -timeout=30m ./...
