# This workflow has been checked with actionlint, but it has not been run.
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
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, macos-15]
        python: ["3.11", "3.15"]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - uses: actions/setup-node@v5
        with:
          node-version: "22"

      # Tests are skipped without their tools, so each must be seen to install.
      - name: Install the tools for Linux
        if: runner.os == 'Linux'
        run: |
          sudo apt-get update
          sudo apt-get install -y bubblewrap iproute2 openssh-server podman tmux uidmap
          # Ubuntu denies user namespaces to bubblewrap, and the sandbox's tests would be skipped.
          sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
          bwrap --unshare-all --ro-bind / / true
          scripts/install-harbor
      - name: Install the tools for macOS
        if: runner.os == 'macOS'
        run: brew install tmux
      - run: scripts/install-acpx

      # The types are checked for one system and one Python.
      - name: Lint
        if: runner.os == 'Linux' && matrix.python == '3.11'
        run: |
          scripts/test -e lint
          scripts/lint-harbor
      - name: Test
        run: scripts/test -e tests,wheels
