# Builds each system's installer, does the main job with what it installs, and runs the tests.
name: Installers

on:
  workflow_dispatch:
  push:
    tags: ["v*"]
  pull_request:
    paths: [installer/**, .github/workflows/installers.yml, pyproject.toml, constraints.txt, run.py]

permissions:
  contents: read

env:
  QT_PACKAGES: >-
    libegl1 libgl1 libglib2.0-0 libdbus-1-3 libfontconfig1 libxkbcommon0 fonts-dejavu-core

jobs:
  installer:
    strategy:
      fail-fast: false
      matrix:
        include:
          - os: ubuntu-22.04
          - os: windows-2022
          - os: macos-15
          - os: macos-15-intel
            options: --no-torch
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: python installer/build.py
      - uses: actions/upload-artifact@v4
        with:
          name: installer-${{ matrix.os }}
          path: dist/LanguageModelStudio-*
          compression-level: 0
          if-no-files-found: error

      - name: Install, start and uninstall on Linux
        if: runner.os == 'Linux'
        run: |
          sudo apt-get update
          echo "$QT_PACKAGES" libxkbcommon-x11-0 libxcb-shape0 xvfb xdotool libglib2.0-bin \
            shared-mime-info desktop-file-utils | xargs sudo apt-get install --yes
          sudo installer/check_linux.sh dist/*.sh

      - name: Install, start and uninstall on macOS
        if: runner.os == 'macOS'
        run: installer/check_macos.sh dist/*.pkg ${{ matrix.options }}

      - name: Install, start and uninstall on Windows
        if: runner.os == 'Windows'
        shell: pwsh
        run: installer/check_windows.ps1 (Get-Item dist/*.exe).FullName

  tests:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, windows-2022, macos-15]
        python: ["3.11", "3.15"]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    env:
      OMP_NUM_THREADS: "1"
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - name: Install what Qt needs
        if: runner.os == 'Linux'
        run: |
          sudo apt-get update
          echo "$QT_PACKAGES" | xargs sudo apt-get install --yes
      - run: python run.py test -ra -n auto --dist worksteal
      - name: Install a wheel and a git URL
        if: runner.os == 'Linux'
        run: scripts/check_installs.sh python
      - name: Test the lowest versions
        if: runner.os == 'Linux' && matrix.python == '3.11'
        run: scripts/test_lowest.sh "$RUNNER_TEMP/lowest" -ra -n auto --dist worksteal
