name: tests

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
  tests:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: ubuntu-latest, python: "3.13" }
          - { os: ubuntu-24.04-arm, python: "3.12" }
          - { os: macos-latest, python: "3.13" }
          - { os: macos-15-intel, python: "3.12" }
          - { os: windows-latest, python: "3.12" }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - run: python -m pip install --editable ".[test]"
      - run: glassnet train examples/penguins.csv --target species --out penguins.glassnet
      - run: glassnet predict penguins.glassnet examples/new-rows.csv
      # With CI set, the tests that need PyTorch, a browser or LaTeX would fail, and not skip.
      - run: python -m pytest -q
        env:
          CI: ""

  lint-and-lowest:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: make lint
      - run: make test-lowest
