# Sessions.

load ../support/harness

@test "sessions agree with a simple model, by overlay and by copy" {
  configure 'limits: {ring_calls_per_minute: {2: unlimited}}' 'trust: {failure: violation}'
  for isolation in snapshot read-committed serializable; do
    (
      mkdir $isolation
      cd $isolation
      AGTSBX_STATE_DIR=$T/$isolation python3 "$CHECKOUT/tests/support/session_model.py" $isolation 1
    )
  done
  mkdir copy
  cd copy
  AGTSBX_STATE_DIR=$PWD/state python3 "$CHECKOUT/tests/support/session_model.py" snapshot 2

  expect_output <<'END'
agrees, with conflicts
agrees, with conflicts
agrees, without conflicts
agrees, with conflicts
END
}

@test "a conflict names both agents, keeps the work, and shows in the clocks" {
  start_session
  mkdir d
  echo base >d/f
  as a 'echo A >d/new; mkdir both; echo A >both/a'
  as b 'rm -r d; mkdir both; echo B >both/b'
  as c 'echo C >c'
  quietly commit a
  commit b 2>&1 | grep -c 'conflict on d: b .* of a$'
  as b 'cat both/b'
  quietly commit c
  agtsbx session diff s --agent-id b | grep -c '^deleted'
  quietly commit b --resolve theirs
  as b 'find . -type f | sort | xargs; echo B >c'
  quietly commit b
  agtsbx session show s --json | jq -c '.commits[] | [.clock, .concurrent_with]'
  agtsbx session show s | grep -c concurrent

  expect_output <<'END'
1
B
1
./both/a ./both/b ./c ./d/new
[{"a":1},[2,3]]
[{"c":1},[1,3]]
[{"b":1},[1,2]]
[{"a":1,"b":2,"c":1},[]]
3
END
}

@test "a folder that one commit removes and another makes again is empty" {
  start_session
  mkdir -p d/e
  echo old | tee d/f d/e/g >/dev/null
  as a 'rm -r d'
  quietly commit a
  as b 'mkdir -p d/e; echo new >d/e/h'
  quietly commit b
  as c 'find d | xargs'
  quietly agtsbx session close s --apply
  find d | paste -sd ' '

  expect_output <<'END'
d d/e d/e/h
d d/e d/e/h
END
}

@test "a session admits by stored score, number and time" {
  start_session --max-participants 2
  as a true
  as b true
  refused 'is full' -r medium --session s --agent-id c -- true
  quietly agtsbx trust set a 0.599
  refused 'stored score of 0.6' --trust-score 0.9 --session s --agent-id a -- true
  refused 'needs --agent-id' --session s -- true
  refused 'exists already' session create s
  refused 'no session t' --session t --agent-id b -- true
  quietly agtsbx session create short --max-duration 3
  sandbox -r medium --session short --agent-id b -c 'echo kept >f; sleep 30'
  result .reason
  refused 'ended at' -r medium --session short --agent-id c -- true
  quietly agtsbx trust set b 0.7
  quietly agtsbx session commit short --agent-id b
  quietly agtsbx session close short --apply
  cat f

  expect_output <<'END'
refused
refused
refused
refused
refused
session_timeout
refused
kept
END
}

@test "closing drops nobody's work, and applies nothing over a change outside" {
  start_session
  echo base >f
  as a 'echo A >f'
  quietly commit a
  as b 'echo B >>f; echo B >g'
  agtsbx -r medium --session s --agent-id c --result "$R" -- sleep 30 &
  await listed running 1
  echo mine >f
  exit_status agtsbx session close s --apply
  wait
  result .reason
  cat f
  echo base >f
  agtsbx session close s --apply --json | jq -c .stages
  cat f
  quietly agtsbx stage commit s-b
  cat f g | xargs
  start_session
  as a 'echo again >f'
  quietly commit a
  quietly agtsbx session close s
  head -1 f
  quietly agtsbx stage commit s-committed
  cat f
  start_session
  as a 'echo x | tee x y'
  quietly commit a
  as a 'rm x'
  quietly agtsbx session close s
  quietly agtsbx stage commit s-a
  ls | xargs

  expect_output <<'END'
1
session_timeout
mine
["s-b"]
A
A B B
A
again
x
f g y
END
}

@test "locks exclude each other, hold off commits, and lapse" {
  start_session
  mkdir d
  echo base >d/f
  lock() { exit_status agtsbx session lock s "$2" --agent-id "$1" "${@:3}"; }
  {
    lock a d --mode read
    lock b d/f --mode read
    lock c d/f
    lock c dd
    lock a . --mode exclusive
  } | xargs
  as c 'echo C >d/f'
  exit_status commit c
  for agent in a b; do quietly agtsbx session unlock s --agent-id $agent; done
  exit_status commit c
  lock a d --mode exclusive
  attempt as b 'cat d/f'
  attempt as a 'cat d/f'
  lock a d --ttl 100ms
  lock b d --wait 20
  refused "not in the session's workspace" session lock s ../x --agent-id a
  refused 'takes no --ttl' session show s --ttl 1

  expect_output <<'END'
0 0 1 0 1
1
0
0
EACCES
yes
0
0
refused
refused
END
}

@test "a wait that would deadlock is refused, with the cycle" {
  start_session
  lock() { agtsbx session lock s "$2" --agent-id "$1" --wait 30; }
  for agent in a b c; do quietly lock $agent $agent; done
  quietly lock a b &
  quietly lock b c &
  await sh -c 'agtsbx session show s --json | jq -e ".waits | length == 2"'
  lock c a 2>&1 | grep -o 'c waits.*'
  quietly agtsbx session unlock s --agent-id c
  wait $!
  echo $?
  quietly agtsbx session unlock s b --agent-id b
  wait
  agtsbx session show s --json | jq -c '[.locks[] | .agent_id + .path] | sort'

  expect_output <<'END'
c waits for a waits for b waits for c
0
["aa","ab","bc"]
END
}

@test "a session's commit that is killed at any step is made whole, or not at all" {
  needs strace
  configure 'limits: {ring_calls_per_minute: {2: unlimited}}'
  start_session --isolation read-committed
  round=0
  for call in rename linkat syncfs fsync; do
    for ((n = 1; ; n++)); do
      round=$((round + 1))
      as a "echo $round >f; mkdir -p d; echo $round >d/g"
      killed_at "?$call" $n agtsbx session commit s --agent-id a || break
      as b 'cat f d/g | uniq | wc -l' 2>/dev/null | grep 2
      quietly commit a
      [ "$(as b 'cat f d/g' | xargs)" = "$round $round" ] && echo whole || echo "lost at $call $n"
    done
  done | sort -u

  expect_output <<<'whole'
}
