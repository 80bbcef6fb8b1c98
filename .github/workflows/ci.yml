# None of these jobs has run on GitHub yet. The first is `.ci/run`, which passes on Debian 12.
name: CI
on: [push, pull_request]
permissions:
  contents: read
jobs:
  linux:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - run: bash .ci/run
        shell: bash -el {0}

  handout:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - run: make handout
      - uses: actions/upload-artifact@v4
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
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          name: handout
          path: build/handout
      - run: ${{ matrix.start }} --copy-only
        working-directory: build/handout
      - run: build/home/env/${{ matrix.bin }}/pytest --noconftest --nbval tests/portable solutions/02-mlp-scratch
