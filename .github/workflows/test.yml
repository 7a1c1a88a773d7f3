name: test

on:
  push:
    branches: [main]
  pull_request:
  schedule:
    - cron: "17 5 * * *"

permissions:
  contents: read

jobs:
  real-agents:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - if: runner.os == 'Linux'
        run: .ci/run
      - if: runner.os == 'macOS'
        run: brew install tmux && scripts/test
      - if: runner.os == 'Windows'
        env:
          PYTHONPATH: tests
          PYTHONUTF8: "1"
        run: |
          python -m pip install --editable '.[test]'
          python -m support.install
          python -m pytest

  newest-claude:
    if: github.event_name == 'schedule'
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: pip install . && termdrive install claude --yes
      - run: termdrive doctor --probe --save screens
      - if: failure()
        uses: actions/upload-artifact@v4
        with:
          name: screens
          path: screens
