name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  build:
    runs-on: ubuntu-24.04
    strategy:
      matrix:
        include:
          - { name: linux-x64, target: x86_64-unknown-linux-gnu }
          - { name: linux-arm64, target: aarch64-unknown-linux-gnu }
          - { name: darwin-x64, target: x86_64-apple-darwin }
          - { name: darwin-arm64, target: aarch64-apple-darwin }
    steps:
      - uses: actions/checkout@v4
      - uses: denoland/setup-deno@v2
        with:
          deno-version: 2.9.6
      - name: The tag is the program's version
        run: test "$GITHUB_REF_NAME" = "v$(jq -r .version deno.json)"
      - run: deno task compile --target ${{ matrix.target }} --output dist/hyve-${{ matrix.name }}
      - uses: actions/upload-artifact@v4
        with:
          name: hyve-${{ matrix.name }}
          path: dist/hyve-${{ matrix.name }}
          if-no-files-found: error

  test:
    needs: build
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    container:
      image: node:22-bookworm
      options: --privileged --init
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          name: hyve-linux-x64
          path: dist
      - run: git config --global --add safe.directory "$PWD"
      - run: chmod +x dist/hyve-linux-x64
      - name: The whole suite, against the compiled binary
        run: HYVE_BIN="$PWD/dist/hyve-linux-x64" bash .ci/run

  publish:
    needs: test
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - run: sha256sum hyve-* >SHA256SUMS
      - run: gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes hyve-* SHA256SUMS
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
