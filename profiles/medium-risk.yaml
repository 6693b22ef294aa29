# The default: code that may read your project, and may neither change it nor send it anywhere.
name: medium-risk
description: The workspace is read-only, its credential files are hidden, and there is no way out
risk_level: medium
ring: 2

resources: {memory: 256m, cpu: 0.5, timeout: 2m, storage: 512m}
execution: {max_processes: 20, max_open_files: 1024, max_file_size: unlimited}
security: {user: "65534:65534", seccomp: strict}
network: {mode: none}

filesystem:
  workspace: ro
  temp_size: 128m
  hide: [.env, .env.*, "!.env*.example", "!.env*.sample", "!.env*.template", "!.env*.dist",
         .netrc, .pypirc, .git-credentials]

commands:
  deny: [az, aws, gcloud, kubectl, helm, terraform, ansible, docker, podman, sudo, su,
         curl, wget, nc, ncat, netcat, socat, ssh, scp, sftp, rsync, telnet, ftp, tnftp, tftp, nmap,
         apt, apt-get, dpkg, dnf, yum, apk]

languages:
  python: {blocked_modules: [os, subprocess, socket, requests]}
  node: {blocked_modules: [fs, child_process, net, http, https]}

rate_limits: {max_executions_per_hour: 100, max_cpu_time_per_hour: 10m}
