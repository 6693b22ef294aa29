# Whatever waits sleeps until something happens, and wakes when it does.
# shellcheck disable=SC2154 # `serve` sets its variables.

load ../support/harness

switches() {
  for pid; do
    for each in "$pid" $(pgrep -P "$pid"); do grep ctxt_switches "/proc/$each/status"; done
  done
}

# sleeps PID...: says whether those processes and their children, for half a second, are not scheduled once.
# A loop that polls never gets there, and load cannot keep a process that sleeps from it.
sleeps() {
  for _ in $(seq 20); do
    before=$(switches "$@")
    sleep 0.5
    if [ -n "$before" ] && [ "$before" = "$(switches "$@")" ]; then
      echo sleeps
      return
    fi
  done
  echo polls
}

@test "queued runs sleep, and go on when the holder of the slot or the run ahead is killed" {
  configure 'limits: {max_concurrent: 1}'
  agtsbx -r low --agent-id a -- sleep 60 &
  holder=$!
  await listed running 1
  queued=()
  for id in b c d e; do
    agtsbx -r low --agent-id $id -- echo $id &
    queued+=($!)
    await listed queued ${#queued[@]}
  done
  sleeps "${queued[@]}"
  kill -KILL "${queued[0]}"
  await listed queued 3
  sleeps "${queued[@]:1}"
  kill -KILL $holder
  wait

  expect_output <<'END'
sleeps
sleeps
c
d
e
END
}

@test "a run that is stopped after others have queued behind it does not hold them up" {
  configure 'limits: {max_concurrent: 1}'
  agtsbx -r low --agent-id a -- sleep 60 &
  holder=$!
  await listed running 1
  agtsbx -r low --agent-id b -- echo b &
  first=$!
  await listed queued 1
  agtsbx -r low --agent-id c -- echo c &
  await listed queued 2
  kill -STOP $first
  kill -KILL $holder
  wait $!
  kill -CONT $first
  wait

  expect_output <<'END'
c
b
END
}

@test "agents take turns in the queue, however many runs one of them has there" {
  configure 'limits: {max_concurrent: 1}'
  agtsbx -r low --agent-id holder -- sleep 60 &
  await listed running 1
  count=0
  for name in a1 a2 a3 a4 b1 b2; do
    agtsbx -r low --agent-id ${name:0:1} -- echo $name >>"$T/order" &
    await listed queued $((++count))
  done
  quietly agtsbx kill holder
  wait
  xargs <"$T/order"

  expect_output <<<'a1 b1 a2 b2 a3 a4'
}

@test "a run sleeps while its stage or its part of a session is busy, and goes on when the holder is killed" {
  start_session
  for place in '--stage s' '--session s --agent-id a'; do
    # shellcheck disable=SC2086 # It holds several arguments.
    agtsbx -r low --network none $place -- sleep 60 &
    holder=$!
    await listed running 1
    # shellcheck disable=SC2086 # It holds several arguments.
    agtsbx -r low --network none $place -- echo never &
    cancelled=$!
    # shellcheck disable=SC2086 # It holds several arguments.
    agtsbx -r low --network none $place -- echo next &
    await listed awaiting_stage 2
    sleeps $cancelled $!
    kill $cancelled
    wait $cancelled
    echo $?
    kill -KILL $holder
    wait
  done | xargs

  expect_output <<<'sleeps 143 next sleeps 143 next'
}

@test "a run sleeps while it waits for approval, until the verdict or its agent's quarantine" {
  configure 'actions: {deploy: {ring: 2, approval: true}}'
  deploy() {
    agtsbx -r medium --agent-id a --action deploy --result "$R" -- echo 'done' &
    await listed awaiting_approval 1
  }
  deploy
  sleeps $!
  quietly agtsbx approve "$(agtsbx approvals --json | jq -r '.[0].id')"
  wait
  deploy
  quietly agtsbx quarantine a
  wait
  result .reason

  expect_output <<'END'
sleeps
done
quarantined
END
}

@test "the server sleeps with queued runs and an open stream, and so does audit follow" {
  configure 'limits: {max_concurrent: 1}'
  agtsbx -r low --agent-id holder -- sleep 60 &
  holder=$!
  await listed running 1
  serve -r medium
  curl -sN -H "Authorization: Bearer $a" "$url/v1/events" >"$T/stream" &
  agtsbx audit follow >"$T/followed" &
  follower=$!
  for _ in 1 2 3; do submit "$a" '{"command": ["true"], "wait": false}' .state; done | xargs
  await test -s "$T/stream"
  sleeps "$server"
  sleeps $follower
  kill -KILL $holder
  has_all() { [ "$(grep -c run_finished "$1")" = 3 ]; }
  await has_all "$T/stream"
  await has_all "$T/followed"
  kill $follower

  expect_output <<'END'
202 queued 202 queued 202 queued
sleeps
sleeps
END
}

@test "serve and mcp end on SIGTERM although a run's process does not obey" {
  # A run whose FIFO is removed gets no order.
  has_ended() { ! kill -0 "$1"; }
  serve -r medium --drain-timeout 1ms
  quietly submit "$a" '{"command": ["sleep", "60"], "wait": false}' .
  mkfifo "$T/in"
  exec 3<>"$T/in"
  agtsbx mcp -r medium <"$T/in" >/dev/null &
  mcp=$!
  echo '{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "run_command", "arguments": {"command": "sleep 60"}}}' >&3
  await listed running 2
  runners=$(pgrep -P "$server,$mcp")
  rm "$AGTSBX_STATE_DIR"/running/*
  kill "$server" "$mcp"
  for pid in $server $mcp $runners; do await has_ended "$pid"; done
  kill -KILL "$server" "$mcp"
  echo ended

  expect_output <<<'ended'
}
