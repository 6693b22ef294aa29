# A workflow for a repository that has agtsbx's source as the submodule tools/agtsbx.
name: test
on: pull_request
permissions:
  contents: read
jobs:
  test:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
        with:
          submodules: true
          persist-credentials: false
      - id: tests
        uses: ./tools/agtsbx
        with:
          options: --profile build --ro tools/agtsbx --env CI
          run: make test
      - if: steps.tests.outputs.denials != '0'
        run: echo 'The tests tried something that the sandbox denied.'
