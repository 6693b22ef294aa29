name: agtsbx
description: Runs a step's commands in a sandbox, and shows what was denied in the job's summary
inputs:
  run:
    description: Shell commands. The first that fails ends them.
    required: true
  options:
    description: Options for agtsbx, split at spaces and line ends. Quotes group words, and nothing is expanded.
    default: --profile build
  working-directory:
    description: The sandbox's workspace
    default: .
outputs:
  exit-code:
    description: The exit status of agtsbx, which is also the step's
    value: ${{ steps.sandbox.outputs.exit-code }}
  denials:
    description: How many attempts were denied
    value: ${{ steps.sandbox.outputs.denials }}
  result:
    description: The path of the result, as JSON
    value: ${{ steps.sandbox.outputs.result }}
runs:
  using: composite
  steps:
    - shell: bash
      run: '"$GITHUB_ACTION_PATH/packaging/ci/github-provide"'
    # The inputs travel as variables. In a script's text they would be code.
    # The runner cancels a step by signalling its first process alone, hence the exec.
    - id: sandbox
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        SANDBOX_RUN: ${{ inputs.run }}
        SANDBOX_OPTIONS: ${{ inputs.options }}
      run: exec "$GITHUB_ACTION_PATH/packaging/ci/github-run"
