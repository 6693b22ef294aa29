# The gateway, against hosts in network namespaces that each test makes.

load ../support/harness

@test "clients that know no proxy reach an allowed host, and the traffic is counted" {
  uses_remote
  needs node javac
  allow=(--allow-net api.example.test --allow-command curl)
  agtsbx "${allow[@]}" -- node -e 'fetch("http://api.example.test/").then(r => r.text()).then(t => console.log(t.trim()))'
  echo 'class A { public static void main(String[] a) throws Exception {
  new java.net.URL("http://API.example.test./").openStream().transferTo(System.out); } }' >A.java
  agtsbx --profile build "${allow[@]}" -- java A.java
  sandbox "${allow[@]}" -c 'curl -s api.example.test/bytes/3000000; curl -s api.example.test/' | wc -c
  result '.network | .mode, (.hosts[] | .host, .port, .connections, .bytes_sent > 100, (.bytes_received / 1000 | floor))'
  grep -c '^Contacted: api.example.test port 80 (connections 2' "$(result .log_file)"

  expect_output <<'END'
hello
hello
3000006
allowlist api.example.test 80 2 true 3000
1
END
}

@test "connect() fails for another host, port or address, and the denial says how to allow it" {
  uses_remote
  for target in other.example.test:80 api.example.test:8080 203.0.113.10:80 2001:db8::10:80; do
    echo "$(reach $target --allow-net api.example.test) $(result '.denials[] | .kind, .subject, .count, .hint')"
    read -ra hint < <(result '.denials[].hint')
    reach $target "${hint[@]}"
  done
  reach api.example.test:80 --network allowlist
  reach api.example.test:80
  reach api.example.test:81 --allow-net api.example.test:81
  result .denials

  expect_output <<'END'
denied:EAI_NONAME network other.example.test 1 --allow-net other.example.test
yes
denied:ECONNREFUSED network api.example.test:8080 1 --allow-net api.example.test:8080
yes
denied:ECONNREFUSED network 203.0.113.10:80 1 --allow-net 203.0.113.10
yes
denied:ECONNREFUSED network [2001:db8::10]:80 1 --allow-net 2001:db8::10
yes
denied:EAI_NONAME
EAI_AGAIN
ECONNREFUSED
[]
END
}

@test "a wildcard reaches public hosts, and never private ones or the host's own" {
  uses_remote
  python3 -m http.server 8080 >/dev/null 2>&1 &
  await curl -s 127.0.0.1:8080
  for target in api.example.test:80 203.0.113.10:443 six.example.test:80 2001:db8::10:80 intranet.example.test:80 10.99.0.10:80; do
    reach $target -r low
  done | xargs
  for target in own.example.test:8080 203.0.113.1:8080 rebound.example.test:8080; do reach $target --allow-net '*:8080'; done | xargs
  {
    reach intranet.example.test:80 --allow-net intranet.example.test
    reach 10.99.0.10:80 --allow-net 10.99.0.0/24
    reach own.example.test:8080 --allow-net own.example.test:8080
    reach 2001:db8::10:8080 --allow-net '[2001:db8::/64]:8080'
    reach rebound.example.test:8080 --allow-net rebound.example.test:8080
    reach rebound.example.test:8080 --allow-net rebound.example.test:8080,127.0.0.1:8080
    reach other.example.test:80 -r low --allow-net api.example.test
  } | xargs

  expect_output <<'END'
yes yes yes yes denied:ECONNREFUSED denied:ECONNREFUSED
denied:ECONNREFUSED denied:ECONNREFUSED denied:ECONNREFUSED
yes yes yes yes denied:ECONNREFUSED yes denied:EAI_NONAME
END
}

@test "a refused name is not looked up, and an allowed one only once" {
  uses_remote
  sandbox --allow-net '*.example.test' --allow-command curl -c 'curl -s dns.example.test; curl -s dns.example.test
  getent hosts leak.evil.test; getent hosts badexample.test; getent ahosts missing.example.test; echo $?'
  grep "^dns " "$T/remote.log" | sort | uniq -c | xargs
  result '.denials[].subject'

  expect_output <<'END'
hello
hello
2
2 dns dns.example.test 2 dns missing.example.test
leak.evil.test badexample.test
END
}

@test "UDP goes nowhere, and malformed DNS harms nothing" {
  uses_remote
  sandbox -r low -- python3 -c '
import random, socket, urllib.request
udp = socket.socket(type=socket.SOCK_DGRAM); random.seed(1)
query = bytes.fromhex("000101000001000000000000") + b"\x04leak\x04test\0\0\x10\0\x01"
udp.sendto(query, ("203.0.113.10", 53))
for _ in range(150):
    udp.sendto(query[:random.randrange(len(query))] + random.randbytes(random.randrange(40)), ("198.18.0.1", 53))
print(urllib.request.urlopen("http://api.example.test/").read().decode().strip())'
  grep -c leak "$T/remote.log"
  result '.denials[0] | .subject, .rule'

  expect_output <<'END'
hello
0
203.0.113.10:53/udp the gateway carries only TCP
END
}

@test "a half-closed connection gets its answer, and the last bytes sent arrive" {
  uses_remote
  send='import socket; s = socket.create_connection(("api.example.test", 7000)); s.sendall(bytes(9000000))'
  agtsbx --allow-net api.example.test:7000 -- python3 -c "$send; s.shutdown(socket.SHUT_WR); print(int(s.recv(99)))"
  agtsbx --allow-net api.example.test:7000 -- python3 -c "$send; s.send(b'x'); import os; os._exit(0)"
  await grep 'counted 9000001' "$T/remote.log"

  expect_output <<<'9000000'
}

@test "an upload that cannot be finished is reset, and reported" {
  uses_remote
  touch "$T/stall"
  agtsbx --allow-net api.example.test:7000 -- python3 -c '
import socket
server = socket.create_connection(("api.example.test", 7000)); server.settimeout(0.5)
try: server.sendall(bytes(50000000))
except TimeoutError: pass' 2>&1 | grep -c 'had not taken all'
  rm "$T/stall"
  await grep . "$T/remote.log"
  cat "$T/remote.log"

  expect_output <<'END'
1
reset
END
}

@test "with few descriptors the gateway refuses sooner, and goes on" {
  uses_remote
  ulimit -n 128
  sandbox --allow-net api.example.test:7001 -- python3 -c '
import socket
held = []
try:
    while len(held) < 100: held.append(socket.create_connection(("api.example.test", 7001)))
except ConnectionRefusedError: held[0].send(b"a"); print(len(held), held[0].recv(1))'
  result '.denials[].rule'

  expect_output <<'END'
32 b'a'
the gateway takes at most 32 connections at once
END
}

@test "a thousand stalled connections take bounded memory, and past the limit it refuses" {
  uses_remote
  sandbox --profile build --allow-net api.example.test:7001,api.example.test -- python3 -c '
import os, socket, time
address = socket.gethostbyname("api.example.test")
held = [socket.create_connection((address, 7001)) for _ in range(1000)]
for index, each in enumerate(held): each.send(b"%4d" % index)
print(all(each.recv(4) == b"%4d" % index for index, each in enumerate(held)))
for _ in range(20):
    held.append(socket.create_connection((address, 80))); held[-1].send(b"GET /bytes/20000000 HTTP/1.1\r\n\r\n")
time.sleep(1); open("full", "w")
while os.path.exists("full"): time.sleep(0.05)
try:
    while len(held) < 2100: held.append(socket.create_connection((address, 7001)))
except ConnectionRefusedError: print(len(held))' &
  await ls full
  ps -o rss= --ppid "$(pgrep -P $!)" | sort -n | tail -1 | awk '{ print $1 < 120000 }' >"$T/small"
  rm full
  wait $!
  cat "$T/small"
  result '.denials[].rule'

  expect_output <<'END'
True
2048
1
the gateway takes at most 2048 connections at once
END
}

@test "the gateway is confined, and neither its stall nor its end holds up the run" {
  uses_remote
  gateway() { pgrep -P "$1" | tail -1; }
  agtsbx -r low --result "$R" --timeout 2 -c 'touch started; sleep 30' &
  await rm started
  grep -cE '^(CapEff:.0{16}|NoNewPrivs:.1|Seccomp:.2|Uid:.[1-9].*)$' "/proc/$(gateway $!)/status"
  stalled=$(gateway $!)
  kill -STOP "$stalled"
  wait $!
  result .outcome
  works kill -0 "$stalled"
  agtsbx -r low -c 'touch started; until [ -e go ]; do sleep 0.05; done; curl -sm 1 203.0.113.10 || echo closed $?' 2>"$T/err" &
  await rm started
  kill -KILL "$(gateway $!)"
  touch go
  wait $!
  grep -c 'gateway has ended' "$T/err"
  agtsbx -r low -c 'touch started; sleep 30' &
  await rm started
  orphan=$(gateway $!)
  kill -KILL $!
  await sh -c "! grep -q 'State:.[RS]' /proc/$orphan/status"

  expect_output <<'END'
4
timeout
no
closed 7
1
END
}

@test "ports between the host's loopback and the sandbox's" {
  uses_remote
  echo host >"$T/index.html"
  echo inside >index.html
  python3 -m http.server -b 127.0.0.1 -d "$T" 5432 >/dev/null 2>&1 &
  await curl -s 127.0.0.1:5432
  {
    reach localhost:5432 -r low
    reach localhost:5432 --host-port 5432
    reach ::1:5432 --host-port 5432
    reach 127.0.0.1:5432 --allow-net 127.0.0.1:5432
    reach 127.0.0.1:5432 --allow-net 0.0.0.0/0:5432
    reach api.example.test:80 --host-port 5432
  } | xargs
  agtsbx --publish 8000 -- python3 -m http.server -b 127.0.0.1 8000 >/dev/null 2>&1 &
  await curl -sf 127.0.0.1:8000
  curl -s 127.0.0.1:8000
  attempt bash -c ': </dev/tcp/203.0.113.1/8000'
  refused '--publish 8000: cannot listen' --publish 8000 -- true
  agtsbx -r low -c 'python3 -m http.server 80 >/dev/null 2>&1 & until curl -s localhost; do sleep 0.1; done; curl -s api.example.test'

  expect_output <<'END'
ECONNREFUSED yes yes yes ECONNREFUSED EAI_AGAIN
inside
ECONNREFUSED
refused
inside
hello
END
}

@test "the ring and the back end bound the network" {
  uses_remote
  for option in '--allow-net a.test' '--host-port 1' '--publish 1' '--network allowlist' '--secret HOME@a.test'; do
    # shellcheck disable=SC2086 # It holds several arguments.
    refused 'ring 3 has no network' --ring 3 $option -- true
    # shellcheck disable=SC2086 # It holds several arguments.
    refused 'needs a network namespace' --backend landlock $option -- true
  done | uniq -c | xargs
  refused 'ring 1 allows it' --network host -- true
  refused contradict --network none --allow-net a.test -- true
  reach api.example.test:80 -r low --ring 3
  reach intranet.example.test:8080 --ring 1 --network host
  reach api.example.test:80 -r high --ring 2 --allow-net api.example.test

  expect_output <<'END'
10 refused
refused
refused
EAI_AGAIN
yes
yes
END
}

@test "a company's proxy is used, but not for its exceptions, and not as a way round the rules" {
  uses_remote
  export HTTPS_PROXY=http://me:p%40ss@intranet.example.test:3128/ NO_PROXY=.other.example.test
  sandbox -r low -c 'curl -s api.example.test unknown.example.test other.example.test; env | grep -ci proxy
  curl -s intranet.example.test || curl -s 10.99.0.10:3128 || curl -s forbidden.example.test || echo refused' 2>"$T/err" | xargs
  grep ^proxy "$T/remote.log" | cut -d' ' -f3,6
  grep -c 'through the proxy: it answered 403' "$T/err"
  result '.denials[].subject'
  HTTPS_PROXY=socks5://me:hunter2@a.test agtsbx -r low -- curl -s api.example.test 2>&1 | grep -v hunter2 | grep -c 'not of the form'

  expect_output <<'END'
hello hello hello 0 refused
api.example.test:80 bWU6cEBzcw==
unknown.example.test:80 bWU6cEBzcw==
forbidden.example.test:80 bWU6cEBzcw==
1
intranet.example.test:80 10.99.0.10:3128
1
END
}

@test "ALL_PROXY is the fallback, and a proxy's port is 1080 unless one is given" {
  uses_remote
  get() { agtsbx -r low -- curl -s api.example.test; }
  ALL_PROXY=intranet.example.test:3128 get
  grep -c ^proxy "$T/remote.log"
  HTTPS_PROXY=http://intranet.example.test ALL_PROXY=intranet.example.test:3128 get 2>&1 | grep -o 'connect to [0-9.:]*[0-9]'
  ALL_PROXY=socks5://intranet.example.test get 2>&1 | grep -c 'ALL_PROXY is not of the form'
  ALL_PROXY=socks5://intranet.example.test NO_PROXY='*' get

  expect_output <<'END'
hello
1
connect to 10.99.0.10:1080
1
hello
END
}

@test "behind a proxy, a silent name server does not use up a client's patience" {
  uses_remote
  # The client's own resolver asks once, and waits for less than the gateway's would.
  HTTPS_PROXY=10.99.0.10:3128 agtsbx -r low -e 'RES_OPTIONS=timeout:4 attempts:1' -- curl -4s one.silent.test two.silent.test

  expect_output <<'END'
hello
hello
END
}

@test "npm and git fetch at low risk" {
  uses_remote
  needs npm git
  mkdir -p "$T/package"
  echo '{"name": "tiny", "version": "1.0.0"}' >"$T/package/package.json"
  echo 'console.log("installed")' >"$T/package/index.js"
  tar -C "$T" -czf "$T/www/tiny.tgz" package
  echo '{"name": "tiny", "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": {"name": "tiny", "version": "1.0.0",
  "dist": {"tarball": "http://other.example.test/tiny.tgz"}}}}' >"$T/www/tiny"
  new_repository "$T/source"
  git clone -q --bare "$T/source" "$T/www/public.git"
  git -C "$T/www/public.git" update-server-info
  sandbox -r low -c 'npm install --silent --no-audit --registry http://api.example.test tiny && node -e "require(\"tiny\")"
  git clone -q http://api.example.test/public.git && git -C public log --format=%s'
  result '.denials, .network.hosts[].host'

  expect_output <<'END'
installed
first
[] api.example.test other.example.test
END
}
