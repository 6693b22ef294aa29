# agtsbx mcp. tests/clients tests it with a real client.

load ../support/harness

@test "MCP answers what is not a request with an error, and goes on" {
  printf '%s\n' '{' '[]' '{"jsonrpc": "2.0", "id": 1, "method": "nothing"}' '{"jsonrpc": "2.0", "method": "notifications/initialized"}' \
    '{"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": {"name": "nothing"}}' '{"jsonrpc": "2.0", "id": "x", "method": "ping"}' |
    agtsbx mcp | jq -c '[.id, .error.code // .result]'

  expect_output <<'END'
[null,-32700]
[null,-32600]
[1,-32601]
[2,-32602]
["x",{}]
END
}

@test "mcp ends on a signal while its output is unread, and its runs end with it" {
  call() { jq -nc --arg command "$2" "{jsonrpc: \"2.0\", id: $1, method: \"tools/call\", params: {name: \"run_command\", arguments: {\$command}}}"; }
  has_ended() { ! kill -0 "$1"; }
  mkfifo "$T/in" "$T/out"
  exec 3<>"$T/in" 4<>"$T/out"
  agtsbx mcp -r medium <"$T/in" >"$T/out" &
  mcp=$!
  call 1 'sleep 60' >&3
  await listed running 1
  call 2 'printf %1000000s' >&3
  quietly head -c 1 <&4
  kill $mcp
  await has_ended $mcp
  kill -KILL $mcp
  wait $mcp
  echo $?
  events kill .reason

  expect_output <<'END'
0
cancelled
END
}

@test "mcp heeds a cancellation while its output is unread, and loses no answer" {
  call() { jq -nc --arg command "$2" "{jsonrpc: \"2.0\", id: $1, method: \"tools/call\", params: {name: \"run_command\", arguments: {\$command}}}"; }
  mkfifo "$T/in" "$T/out"
  agtsbx mcp -r medium <"$T/in" >"$T/out" &
  exec 3>"$T/in" 4<"$T/out"
  call 1 'sleep 60' >&3
  await listed running 1
  for id in 2 3 4 5; do call $id 'printf %1000000s'; done >&3
  read -r -n 1 first <&4
  have_ended() { [ "$(events run_finished .outcome | wc -w)" = "$1" ]; }
  await have_ended 4
  echo '{"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 1}}' >&3
  await have_ended 5
  exec 3>&-
  {
    printf %s "$first"
    cat <&4
  } | jq -r '"\(.id):\(.result.structuredContent.stdout | length)"' | sort | xargs

  expect_output <<<'2:1000000 3:1000000 4:1000000 5:1000000'
}
