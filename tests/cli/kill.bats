# agtsbx kill.

load ../support/harness

@test "kill ends an agent's runs or one run, even a stopped one, and keeps a history" {
  for id in a a b; do agtsbx -r medium --agent-id $id -- sleep 30 & done
  agtsbx -- sleep 30 &
  await listed running 4
  quietly agtsbx kill a --reason behavioral_drift
  agtsbx ps --json | jq -c 'map(.agent_id) | sort'
  kill -STOP $!
  quietly agtsbx kill "$(agtsbx ps anonymous --json | jq -r '.[0].run_id[:8]')"
  wait $!
  echo $?
  quietly agtsbx kill b
  wait
  exit_status agtsbx kill b
  refused 'not one of' kill b --reason whim
  agtsbx kill --history --json | jq -r '"\(.agent_id):\(.reason)"' | xargs
  agent a .violations
  agent b .violations

  expect_output <<'END'
["anonymous","b"]
137
1
refused
a:behavioral_drift a:behavioral_drift anonymous:manual b:manual
2
0
END
}

@test "kill touches no process that has a dead run's id" {
  agtsbx -r low --agent-id a -c 'touch started; sleep 30' &
  await ls started
  kill -KILL $!
  wait
  sleep 30 &
  kill -STOP $!
  await grep -q stopped /proc/$!/status
  pipe=$(echo "$AGTSBX_STATE_DIR"/running/*)
  mv "$pipe" "${pipe%.*}.$!"
  exit_status agtsbx kill a
  grep -c stopped /proc/$!/status
  kill -KILL $!

  expect_output <<'END'
1
1
END
}

@test "the next run removes the FIFO of a launcher that was killed before it was listed" {
  mkdir -p "$AGTSBX_STATE_DIR"/running/stray
  mkfifo "$AGTSBX_STATE_DIR"/running/{unnamed,run.agent.1.2}
  exit_status agtsbx -- true
  ls "$AGTSBX_STATE_DIR"/running

  expect_output <<'END'
0
stray
END
}

@test "kill needs neither a sound configuration nor a sound database" {
  mkdir "$AGTSBX_STATE_DIR"
  echo 'not a database, though long enough for one' >"$AGTSBX_STATE_DIR/state.db"
  agtsbx -r low -c 'touch started; sleep 30' &
  await ls started
  configure 'retension: 30d'
  exit_status agtsbx kill anonymous
  wait $!
  echo $?

  expect_output <<'END'
0
137
END
}
