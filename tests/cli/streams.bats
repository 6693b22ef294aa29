# Standard input, output and error.

load ../support/harness

@test "a broken pipe ends the command quietly" {
  for level in medium high; do
    agtsbx -r $level -- yes 2>"$T/err" | head -1
    echo "${PIPESTATUS[0]}" "$(wc -c <"$T/err")"
  done | xargs

  expect_output <<<'y 141 0 y 141 0'
}

@test "the reader sees the end of output when the command closes it" {
  agtsbx -r low -c 'exec >&-; until [ -e seen ]; do sleep 0.05; done' | {
    cat
    touch seen
  }
  echo "${PIPESTATUS[0]}"

  expect_output <<<'0'
}

@test "input that the command does not read is left unread" {
  printf 'a\nb\nc\n' >"$T/in"
  chmod 600 "$T/in"
  steps() {
    agtsbx -- true
    agtsbx -c 'read -r line; echo "in:$line"'
    agtsbx -r high -c 'read -r line; echo "in:$line"'
    cat
  }
  steps <"$T/in" | xargs
  # shellcheck disable=SC2002 # The input has to be a pipe.
  cat "$T/in" | steps | xargs
  agtsbx -c 'cat /dev/stdin | wc -l; chmod 666 /dev/stdin' <"$T/in"
  stat -c %a "$T/in"

  expect_output <<'END'
in:a in:b c
in:a in:b c
3
600
END
}

@test "output to a file keeps its order and its place, and cannot be truncated" {
  {
    echo 1
    agtsbx -c 'echo 2; echo 3 >&2; echo 4 >/dev/stdout; echo 5 >/dev/stderr'
    echo 6
  } >"$T/out" 2>&1
  xargs <"$T/out"
  agtsbx -- echo lost >/dev/full
  echo $?
  agtsbx -- echo closed <&- 2>&-

  expect_output <<'END'
1 2 3 4 5 6
1
closed
END
}

@test "a network socket as a standard stream reaches the command only as a pipe" {
  python3 -c '
import socket, subprocess
server = socket.create_server(("127.0.0.1", 0)); client = socket.create_connection(server.getsockname()); peer = server.accept()[0]
client.sendall(b"hello\n"); client.shutdown(socket.SHUT_WR)
subprocess.run(["agtsbx", "-c", "cat; stat -Lc %F /dev/stdin /dev/stdout"], stdin=peer, stdout=peer); peer.close()
print(*client.makefile().read().split())'

  expect_output <<<'hello fifo fifo'
}
