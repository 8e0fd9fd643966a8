name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  linux:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        node: [20, 24]
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      # The tests take MinIO and Vault from conda-forge.
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      # They make their images from Debian's packages, and start an engine of their own, whose data needs a volume.
      - name: Run .ci/run on Debian
        env:
          IMAGE: node:${{ matrix.node }}-bookworm
        run: >-
          docker run --rm --init --privileged --volume /var/lib/drydock --volume "$PWD:/checkout:ro"
          --volume "$(command -v micromamba):/usr/local/bin/micromamba:ro"
          "$IMAGE" sh -c 'cp -R /checkout /drydock && /drydock/.ci/run'

  # These runners have no engine for Linux containers.
  portable:
    runs-on: ${{ matrix.os }}
    timeout-minutes: 20
    strategy:
      fail-fast: false
      matrix:
        os: [macos-latest, windows-latest]
    steps:
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-node@v4
        with:
          node-version: 24
          cache: npm
      - run: npm ci --ignore-scripts
      - run: npm run build
      - run: npm run test:portable
