name: CI

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:

permissions:
  contents: read

env:
  PIP_NO_CACHE_DIR: "1"

jobs:
  tests:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: .ci/run

  packages:
    runs-on: ubuntu-22.04  # The wheel needs the glibc that it was built on, or a later one.
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - uses: actions/setup-python@v5
        with:
          python-version: |
            3.11
            3.13
            3.12
      - name: Build, repair and install
        env:
          CXX: g++-12
          CUDAHOSTCXX: g++-12
        run: |
          python -m venv "$RUNNER_TEMP/compiler"
          source "$RUNNER_TEMP/compiler/bin/activate"
          source .ci/find_nvcc
          .ci/packages
      - name: Test the wheel
        run: |
          wheel=$(echo dist/*.whl)
          pip install "${wheel}[dev]"
          rm -r xla_ops torch_bridge
          python -m pytest -n auto tests/operators --platform cpu
          python -m pytest tests/released
      - uses: actions/upload-artifact@v4
        with:
          name: dist
          path: dist

  other-builds:
    runs-on: ubuntu-24.04
    timeout-minutes: 150
    strategy:
      matrix:
        target: [test-all, test-aarch64, fuzz]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: sudo apt-get update && sudo apt-get install -y clang g++-aarch64-linux-gnu qemu-user
      - run: pip install ".[dev]"
      - run: source .ci/find_nvcc && make ${{ matrix.target }}
