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

@test "an error has no id if the request had none that can be used" {
  printf '%s\n' '{' '{"jsonrpc": "2.0", "id": null, "method": "ping"}' '{"jsonrpc": "2.0", "id": [], "method": "ping"}' '{"jsonrpc": "2.0", "id": 0}' |
    agtsbx mcp | jq -c '[has("id"), .error.code]'

  expect_output <<'END'
[false,-32700]
[false,-32600]
[false,-32600]
[true,-32600]
END
}

@test "a batch gets one reply under revision 2025-03-26, and is refused under the others" {
  for revision in 2025-03-26 2025-06-18; do
    agtsbx mcp <<END | jq -c 'if type == "array" then map([.id, .error.code // .result.content[0].text]) else .error.code // .result.protocolVersion end'
{"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": {"protocolVersion": "$revision"}}
[{"jsonrpc": "2.0", "method": "notifications/initialized"}]
[{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "run_command", "arguments": {"command": "echo hi"}}}, 7, {"jsonrpc": "2.0", "id": 2, "method": "ping"}]
END
  done

  expect_output <<'END'
"2025-03-26"
[[null,-32600],[2,null],[1,"hi\n"]]
"2025-06-18"
-32600
-32600
END
}

@test "a request of revision 2026-07-28 needs no initialize, and has to name a known version and its capabilities" {
  request() { echo "{\"jsonrpc\": \"2.0\", \"id\": 1, \"method\": \"$1\", \"params\": {\"_meta\": {$2}}}"; }
  version='"io.modelcontextprotocol/protocolVersion": "2026-07-28"'
  capabilities='"io.modelcontextprotocol/clientCapabilities": {}'
  {
    request server/discover "$version, $capabilities"
    request tools/list "$version, $capabilities"
    request tools/list ''
    request ping "$version, $capabilities"
    request server/discover ''
    request tools/list "$version"
    request tools/list "$capabilities"
    request tools/list "${version/2026/2099}, $capabilities"
  } | agtsbx mcp | jq -c 'if .error then [.error.code, .error.data.requested, .error.data.supported[0]] else .result |
    [.resultType, .cacheScope, .ttlMs > 0, ._meta["io.modelcontextprotocol/serverInfo"].name, .supportedVersions[0]] end'

  expect_output <<'END'
["complete","private",true,"agtsbx","2026-07-28"]
["complete","private",true,"agtsbx",null]
[null,null,false,null,null]
[-32601,null,null]
[-32602,null,null]
[-32602,null,null]
[-32602,null,null]
[-32022,"2099-07-28","2026-07-28"]
END
}
