# None of these jobs has run on GitHub yet. The first is `.ci/run`, which passes on Debian 12.
name: CI
on: [push, pull_request]
permissions:
  contents: read
jobs:
  linux:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v7
      - uses: mamba-org/setup-micromamba@v3
      - run: bash .ci/run
        shell: bash -el {0}

  # The quick tests and every solution notebook on a real Arm processor, and then the container.
  arm:
    runs-on: ubuntu-24.04-arm
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v7
      - run: sudo apt-get update && sudo apt-get install -y libgomp1 libopenblas0-pthread liblapacke
      - run: make test
      - run: .venv/bin/pytest --nbval solutions
      - run: sh "$GITHUB_WORKSPACE/container/run.sh" mlp-course doctor --grading
        working-directory: ${{ runner.temp }}

  handout:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v7
      - run: make handout
      - uses: actions/upload-artifact@v7
        with:
          name: handout
          path: dist/mlp-course-handout

  # As a student starts, and then lesson 02 and the checker in what that installed.
  student:
    needs: handout
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: windows-latest, start: "./start-windows.bat", bin: Scripts }
          - { os: ubuntu-24.04-arm, start: "sh start-linux.sh", bin: bin }
          - { os: macos-15-intel, start: "sh start-mac.command", bin: bin }
          - { os: macos-latest, start: "sh start-mac.command", bin: bin } # through Rosetta
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    env:
      MLP_COURSE_HOME: ${{ github.workspace }}/build/home
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v7
      - uses: actions/download-artifact@v7
        with:
          name: handout
          path: build/handout
      - if: runner.os == 'Linux'
        run: sudo apt-get update && sudo apt-get install -y libopenblas0-pthread liblapacke
      - run: ${{ matrix.start }} --copy-only
        working-directory: build/handout
      - run: build/home/env/${{ matrix.bin }}/pytest --noconftest --nbval tests/portable solutions/02-mlp-scratch
