# For code that you assume is hostile: it computes and prints, and that is all.
name: high-risk
description: No workspace, no network, no other programs; the output is recorded
risk_level: high
ring: 3

resources: {memory: 128m, cpu: 0.25, timeout: 1m, storage: 256m}
execution: {max_processes: 5, max_open_files: 256, max_file_size: 64m, allow_compilation: false}
security: {user: "65534:65534", seccomp: strict}
network: {mode: none, disable_loopback: true}
logging: {record_all_output: true, alert_on_violations: true}

filesystem:
  workspace: none
  temp_size: 64m
  noexec_tmp: true
  hide: [.env, .env.*, "!.env*.example", "!.env*.sample", "!.env*.template", "!.env*.dist",
         .netrc, .pypirc, .git-credentials]

commands:
  deny: [az, aws, gcloud, kubectl, helm, terraform, ansible, docker, podman, sudo, su,
         curl, wget, nc, ncat, netcat, socat, ssh, scp, sftp, rsync, telnet, ftp, tnftp, tftp, nmap,
         apt, apt-get, dpkg, dnf, yum, apk, chmod, chown, mount, umount]

languages:
  python:
    blocked_modules: [os, subprocess, socket, requests, posix, _posixsubprocess, _socket, ssl, socketserver,
                      urllib, urllib3, http, httpx, aiohttp, ftplib, smtplib, poplib, imaplib, telnetlib,
                      xmlrpc, webbrowser, multiprocessing, pty, ctypes, cffi, importlib, imp, runpy,
                      zipimport, pickle, shelve, marshal]
  node:
    blocked_modules: [fs, child_process, net, http, https, http2, tls, dgram, dns, cluster, worker_threads,
                      vm, module, inspector, repl, wasi]

rate_limits: {max_executions_per_hour: 20, max_cpu_time_per_hour: 3m}

monitoring:
  syscall_monitoring: true
  network_attempt_detection: true
  privilege_escalation_detection: true
  detect_anomalies: true
  pattern_matching: [crypto_mining, port_scanning, data_exfiltration, reverse_shells]
kill_switches: [network_access_attempt, privilege_escalation_attempt, fork_bomb_detection]
