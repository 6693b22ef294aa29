# For CI jobs and real builds, which need far more room than a script does.
name: build
description: Low risk, with the memory, time and processes that a build needs
extends: low

resources: {memory: 4g, cpu: unlimited, timeout: 1h, storage: 16g}
execution: {max_processes: 512}
filesystem: {temp_size: 4g}
