name: Release

on:
  push:
    tags: ["v[0-9]*"]
  # By hand, on a branch, it builds and tests a snapshot.
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    # Debian 13 has Wine 10. Bubblewrap needs the privilege.
    container:
      image: golang:1.26-trixie
      options: --privileged --init
    env:
      GANGWAY_MAINTAINER: ${{ vars.GANGWAY_MAINTAINER }}
      GANGWAY_REPOSITORY: ${{ github.server_url }}/${{ github.repository }}
    steps:
      - uses: actions/checkout@v6
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v2
        with:
          micromamba-binary-path: /usr/local/bin/micromamba
          init-shell: none
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - name: Let users other than root run bubblewrap, which the host's Ubuntu forbids
        run: echo 0 >/proc/sys/kernel/apparmor_restrict_unprivileged_userns
      - run: apt-get update -qq && apt-get install -y -qq --no-install-recommends wine wine64
      - run: scripts/release
      - name: Refuse a snapshot, which is what a changed checkout of a tag builds
        if: github.ref_type == 'tag'
        run: ls "dist/gangway_${GITHUB_REF_NAME#v}.mcpb"
      - run: scripts/test-release
      - uses: actions/upload-artifact@v7
        with:
          name: packages
          if-no-files-found: error
          path: |
            dist/gangway_*.tar.gz
            dist/gangway_*.zip
            dist/gangway_*.deb
            dist/gangway_*.mcpb
            dist/checksums.txt
            dist/server.json

  draft:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v8
        with:
          name: packages
      - run: gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes ./*
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
