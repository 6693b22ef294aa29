# For work that you would run yourself, but would rather keep away from the rest of your machine.
name: low-risk
description: The workspace is writable and ordinary tools work as they do outside
risk_level: low
ring: 2

resources: {memory: 512m, cpu: 1.0, timeout: 5m, storage: 1g}
execution: {max_processes: 50, max_open_files: 4096, max_file_size: unlimited}
security: {user: "1000:1000", seccomp: default}
network: {allow: ["*"]}

filesystem:
  workspace: rw
  temp_size: 256m
  host_etc: full
  path_folders: all

commands:
  deny: [az, aws, gcloud, kubectl, helm, terraform, ansible, docker, podman, sudo, su]

rate_limits: {max_executions_per_hour: 500, max_cpu_time_per_hour: 1h}
