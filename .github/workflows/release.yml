name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  package:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    # The binary needs a C library at least as new as the one that it is built with.
    container:
      image: rust:1.95-bookworm
      options: --init
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: git config --global --add safe.directory '*'
      - run: scripts/package --tag "$GITHUB_REF_NAME"
      - run: scripts/test-install archive
      - uses: actions/upload-artifact@v4
        with:
          name: archive
          path: target/archive/
          if-no-files-found: error

  # Only this job may write to the repository, and it runs none of the code.
  publish:
    needs: package
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: write
    env:
      GH_TOKEN: ${{ github.token }}
      GH_REPO: ${{ github.repository }}
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: archive
      - run: sha256sum --check SHA256SUMS
      - name: Attach the files to the release
        run: |
          if gh release view "$GITHUB_REF_NAME" >/dev/null 2>&1; then
            gh release upload "$GITHUB_REF_NAME" checkrein-*-linux.tar.gz SHA256SUMS
          else
            gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes checkrein-*-linux.tar.gz SHA256SUMS
          fi
