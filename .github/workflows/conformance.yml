name: conformance

# Clients release almost daily. A failed run means that a new release loads a fixture differently from our model.
on:
  schedule:
    - cron: "17 5 * * *"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  newest:
    strategy:
      fail-fast: false
      matrix:
        # pi is left out, because some of its fixtures are known to differ.
        agent: [claude-code, codex, gemini, qwen, copilot, opencode]
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - uses: actions/setup-node@v5
        with:
          node-version: 26
      - run: python -m pip install -e ".[test]"
      - run: python tests/conformance.py "$AGENT" latest
        env:
          AGENT: ${{ matrix.agent }}
