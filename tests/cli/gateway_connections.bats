# Connections whose server stalls. With 128 descriptors the gateway has 32 slots.

load ../support/harness

@test "closed connections make room, and half-closed ones still get their answers" {
  uses_remote
  touch "$T/stall"
  ulimit -n 128
  sandbox -r low --allow-net 'api.example.test:7000,[2001:db8::10]:7000' -- python3 -c '
import socket
def send(host):
    server = socket.create_connection((host, 7000), 20); server.sendall(b"abc"); return server
hosts = "api.example.test", "2001:db8::10", "::ffff:" + socket.gethostbyname("api.example.test")
waiting = [send(host) for host in hosts * 2]
for server in waiting[:3]: server.shutdown(socket.SHUT_WR)
for host in hosts * 40: send(host).close()
open("sent", "w")
for server in waiting[3:]: server.shutdown(socket.SHUT_WR)
print(*(int(server.recv(9)) for server in waiting))' &
  await ls sent
  rm "$T/stall"
  wait $!
  result .denials
  all_arrived() { [ "$(grep -c 'counted 3' "$T/remote.log")" = 126 ]; }
  await all_arrived

  expect_output <<'END'
3 3 3 3 3 3
[]
END
}

@test "connections that were given up before they were made make room, as do those to host ports" {
  uses_remote
  python3 -c 'import socket
server = socket.create_server(("127.0.0.1", 5432)); open("listening", "w"); held = []
while len(held) < 60: held.append(server.accept()[0]); held[-1].send(b"x")' &
  await ls listening
  ulimit -n 128
  sandbox --allow-net 203.0.113.77,api.example.test --host-port 5432 -- python3 -c '
import socket, urllib.request
for _ in range(50):
    try: socket.create_connection(("203.0.113.77", 80), 0.01)
    except OSError: pass
for _ in range(50):
    with socket.create_connection(("127.0.0.1", 5432)) as service: service.recv(1)
print(urllib.request.urlopen("http://api.example.test/").status)'
  result .denials

  expect_output <<'END'
200
[]
END
}

@test "published connections that the command has closed make room" {
  uses_remote
  (
    ulimit -n 128
    sandbox -r low --publish 8000 -- python3 -c '
import socket
server = socket.create_server(("127.0.0.1", 8000)); server.settimeout(5); open("listening", "w")
for _ in range(60):
    with server.accept()[0] as client: client.send(b"x")'
  ) &
  await ls listening
  python3 -c 'import socket
held = []
for _ in range(60): held.append(socket.create_connection(("127.0.0.1", 8000), 20)); held[-1].recv(1)
print(len(held))'
  wait $!
  result '.exit_code, .denials'

  expect_output <<'END'
60
0 []
END
}

@test "a closed connection's unsent data is given up only after a stall, and the run says so" {
  uses_remote
  touch "$T/stall"
  ulimit -n 68
  agtsbx -r low --allow-net api.example.test:7000,api.example.test -- python3 -c '
import socket, time, urllib.request
for _ in range(2):
    with socket.create_connection(("api.example.test", 7000), 0.3) as server:
        try: server.sendall(bytes(20000000))
        except TimeoutError: pass
for attempt in range(100):
    try: print(urllib.request.urlopen("http://api.example.test/").status, attempt > 0, flush=True); break
    except OSError: time.sleep(0.2)
open("done", "w")' 2>"$T/err" &
  await ls 'done'
  rm "$T/stall"
  wait $!
  grep -c 'had not taken all' "$T/err"
  await grep reset "$T/remote.log"
  await grep counted "$T/remote.log"

  expect_output <<'END'
200 True
1
END
}
