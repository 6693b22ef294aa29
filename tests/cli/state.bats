# The state database, when it is locked, damaged or full, or its writer is killed.

load ../support/harness

@test "a quarantine outlasts the loss of the write-ahead log" {
  quietly agtsbx quarantine a
  agtsbx --agent-id b -- true
  rm "$AGTSBX_STATE_DIR"/state.db-*
  refused 'is quarantined' --agent-id a -- true 2>&1 | grep -c 'is quarantined\|^refused'
  refused damaged --agent-id b -- true

  expect_output <<'END'
1
refused
END
}

@test "a locked, damaged, newer or lost database refuses an agent, and is left as it is" {
  configure 'lock_timeout: 200ms'
  quietly agtsbx trust set a 0.7
  database=$AGTSBX_STATE_DIR/state.db
  try() {
    local before
    before=$(cksum <"$database")
    refused "$1" --agent-id a -- touch ran
    agtsbx -- echo ran 2>&1 | sed 's/:[^:]*$//' | xargs
    [ "$before" = "$(cksum <"$database")" ] || echo changed
  }
  exec 3<"$AGTSBX_STATE_DIR/head"
  flock 3
  try locked
  exec 3<&-
  sqlite3 "$database" 'PRAGMA user_version = 99'
  try 'newer agtsbx' | head -1
  sqlite3 "$database" 'PRAGMA user_version = 2'
  cp "$database" "$T/good"
  dd if=/dev/zero of="$database" bs=64 count=1 conv=notrunc status=none
  try damaged | head -1
  : >"$database"
  try 'empty or gone' | head -1
  cp "$T/good" "$database"
  agent a .score
  ls

  expect_output <<'END'
refused
agtsbx: this run is missing from the audit trail ran
refused
refused
refused
0.7
END
}

# bats test_tags=root
@test "a full disk refuses an agent, and loses nothing" {
  mkdir "$AGTSBX_STATE_DIR"
  mount -t tmpfs -o size=1m none "$AGTSBX_STATE_DIR" || exit
  quietly agtsbx trust set a 0.7
  head -c 2m /dev/zero >"$AGTSBX_STATE_DIR/filler"
  refused 'full' --agent-id a -- true
  rm "$AGTSBX_STATE_DIR/filler"
  agent a .score
  works agtsbx audit verify

  expect_output <<'END'
refused
0.7
yes
END
}

@test "a launcher that is killed at any moment leaves the state sound and its slot free" {
  configure 'limits: {max_concurrent: 1, ring_calls_per_minute: {2: unlimited}}'
  RANDOM=1
  for _ in $(seq 80); do
    agtsbx -r low --agent-id a -- true &
    sleep "0.0$(printf %02d $((RANDOM % 20)))"
    kill -KILL $!
    wait
  done
  agtsbx -r low --agent-id a -- echo ran
  sqlite3 "$AGTSBX_STATE_DIR/state.db" 'PRAGMA integrity_check'
  works agtsbx audit verify
  agtsbx ps --json
  agtsbx audit export | jq -s '(map(select(.type == "run_started").run_id) | sort) == (map(select(.failed != null and (.state // "running") == "running").run_id) | sort)'

  expect_output <<'END'
ran
ok
yes
[]
true
END
}
