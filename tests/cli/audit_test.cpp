// The audit trail, alerts, upkeep, and a state that is in trouble.

#include "support/shell.h"

TEST_CASE("every run and decision is an event, with its trace") {
    EXPECT_OUTPUT(R"sh(
        export TRACEPARENT=00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01
        run --agent-id a -- true; result .trace_id; agtsbx --ring 3 --rw . -- true; agtsbx --no-such-option; quietly agtsbx trust set a 0.7
        agtsbx audit list --json | jq -r .type | xargs; agtsbx audit list --json | jq -r .trace_id | uniq | wc -l
        for TRACEPARENT in 00-00000000000000000000000000000000-00f067aa0ba902b7-01 '00-"-x-01'; do run -- true; result '.trace_id | test("^(?!0{32})[0-9a-f]{32}$")'; done
        agtsbx audit list --json --agent-id a --last 1 | jq -r .cause; agtsbx audit list --run-id "$(result .run_id)" | wc -l
    )sh",
                  R"(
        4bf92f3577b34da6a3ce929d0e0e4736
        run_started run_finished trust_changed run_refused trust_changed
        1
        true
        true
        set
        2)");
}

TEST_CASE("text from a command stays text in the trail") {
    EXPECT_OUTPUT(R"sh(
        agtsbx --agent-id a -r medium -- true $'\e[2J\n","agent_id":"b"}\xff' "'); DROP TABLE events; --"
        quietly agtsbx quarantine a --reason $'\e[2J\nfake'; agtsbx audit list --agent-id b | wc -l
        { agtsbx audit list; agtsbx audit export; agtsbx trust list; agtsbx stats; agtsbx --agent-id a -- true 2>&1; } | grep -cP '\x1b|^fake'
        works agtsbx audit verify
    )sh",
                  R"(
        0
        0
        yes)");
}

TEST_CASE("verify names the first bad event of an export, and a cut tail") {
    EXPECT_OUTPUT(R"sh(
        for _ in 1 2 3; do agtsbx -- true; done; agtsbx audit export >"$T/a"; head=$(agtsbx audit head); agtsbx -- true
        bad() { "${@:2}" <"$T/a" | agtsbx audit verify - --json $1 | jq .bad_event; }
        { bad '' cat; bad '' sed 's/$/\r/'; bad '' sed '3s/anonymous/somebody/'; bad '' sed 4d; bad '' sed 2p; bad '' sed '2{h;d};3G'
          bad '' sed 6d; bad '' head -c -20; bad '' sed 1d; bad '--from 3' sed 1d; bad '' sed d; } | xargs
        export AGTSBX_STATE_DIR=$T/elsewhere; bad '' sed 6d; bad "--head $head" sed 6d; bad "--head $head" cat; ls "$T" | grep -c elsewhere
        sed -n '2s/,"hash":.*//p' "$T/a" | tr -d '\n' | sha256sum | cut -c1-64 | grep -cFf - "$T/a"
    )sh",
                  R"(
        null null 3 4 3 2 6 6 1 null 1
        null
        6
        null
        0
        2)");
}

TEST_CASE("verify finds a change to the database, and a cut tail stays on record") {
    EXPECT_OUTPUT(R"sh(
        for _ in 1 2 3; do agtsbx -- true; done; cp -r "$AGTSBX_STATE_DIR" "$T/copy"
        bad() { agtsbx audit verify --json "$@" | jq .bad_event; }
        sqlite3 "$AGTSBX_STATE_DIR/state.db" "UPDATE events SET line = replace(line, 'true', 'echo') WHERE seq = 3"; bad
        export AGTSBX_STATE_DIR=$T/copy; bad; sqlite3 "$T/copy/state.db" 'DELETE FROM events WHERE seq > 4'; bad
        refused 'it had 6 events, and has 4' --agent-id a -- true; quietly agtsbx audit accept-loss; agtsbx --agent-id a -- true; bad; bad --from 6
        sqlite3 "$T/copy/state.db" 'DELETE FROM events WHERE seq > 6'; sed -i 's/ [0-9a-f-]\{36\}/ another-boot/' "$T/copy/head"
        agtsbx --agent-id a -- true; bad --from 6
    )sh",
                  R"(
        3
        null
        5
        refused
        5
        null
        7)");
}

TEST_CASE("a quarantine outlasts the loss of the write-ahead log") {
    EXPECT_OUTPUT(R"sh(
        quietly agtsbx quarantine a; agtsbx --agent-id b -- true; rm "$AGTSBX_STATE_DIR"/state.db-*
        refused 'is quarantined' --agent-id a -- true 2>&1 | grep -c 'is quarantined\|^refused'; refused damaged --agent-id b -- true
    )sh",
                  "1\nrefused");
}

TEST_CASE("follow streams new events, and ends with its reader") {
    EXPECT_OUTPUT(R"sh(
        agtsbx -- true; { agtsbx audit follow --json --type trust_changed,run_finished --last 1 | sed -u 2q >"$T/seen"; } &
        quietly agtsbx trust set a 0.7; await test -s "$T/seen"; agtsbx -- true; wait; grep -c . "$T/seen"
    )sh",
                  "2");
}

TEST_CASE("an agent's code is kept with its hash") {
    EXPECT_OUTPUT(R"sh(
        echo 'print(1)' >a.py; agtsbx --code a.py; ls "$AGTSBX_LOG_DIR" | grep -c artifacts
        agtsbx --agent-id a --language python --code - <a.py; agtsbx audit list --json --agent-id a --type run_started >"$R"
        works cmp a.py "$(result .artifact)"; [ "$(result .code.sha256)  a.py" = "$(sha256sum a.py)" ] && echo same
    )sh",
                  R"(
        1
        0
        1
        yes
        same)");
}

TEST_CASE("gc removes what is old, keeps evidence and other files, and the chain holds") {
    EXPECT_OUTPUT(R"sh(
        echo 'echo 1' >a.sh; long=$(printf 'x%.0s' {1..256})
        for id in a b "$long"; do quietly agtsbx -r medium --agent-id $id --home cache --code a.sh; done; quietly agtsbx quarantine b
        touch "$AGTSBX_LOG_DIR/notes.log"; ln -s "$PWD" "$AGTSBX_STATE_DIR/homes/v1/medium/a/cache/link"
        collect() { agtsbx gc --json "$@" | jq -c '[.logs, .artifacts, .homes] | map(length)'; }; collect
        find "$AGTSBX_LOG_DIR" "$AGTSBX_STATE_DIR/homes" -exec touch -h -d '31 days ago' {} +; agtsbx -r medium --agent-id a -- true
        collect --dry-run; collect; collect; ls; find "$AGTSBX_LOG_DIR" -type f | wc -l; find "$AGTSBX_STATE_DIR/homes" -name cache | wc -l; works agtsbx audit verify
    )sh",
                  R"(
        [0,0,0]
        [2,2,2]
        [2,2,2]
        [0,0,0]
        a.sh
        4
        1
        yes)");
}

TEST_CASE("alerts reach notify.command, each once") {
    EXPECT_OUTPUT(R"sh(
        configure "notify: {command: [sh, -c, 'cat >>$T/alerts']}" 'alerts: {runs_per_hour: 6}'; kinds() { jq -r .kind "$T/alerts" | xargs; : >"$T/alerts"; }
        as_a() { agtsbx -r medium --agent-id a "$@"; }; : >"$T/alerts"
        for command in true true true false false false; do as_a -- $command; done; kinds
        as_a -- false; kinds; as_a -- false; kinds
        as_a --timeout 200ms -- sleep 5; kinds; quietly agtsbx quarantine a; kinds
        agtsbx --agent-id b --profile "$(profile 'rate_limits: {max_executions_per_hour: 1}')" -- true; kinds
        agtsbx -r high -c az; kinds
        agtsbx stats --json | jq -c '.agents[] | select(.agent_id == "a") | [.runs, .failures, .near_limit, .quarantined, .cpu_seconds > 0, .score_moves]'
    )sh",
                  R"(
        failure_rate run_rate

        near_time_limit
        quarantine
        near_quota
        violation
        [9,6,1,true,true,{"failure":{"count":6,"change":-0.6},"success":{"count":3,"change":0.15}}])");
}

TEST_CASE("a notifier that fails or hangs is reported, and the workspace supplies none") {
    EXPECT_OUTPUT(R"sh(
        script_at page 'touch "$0.ran"'; export PATH=$PWD:$PATH
        for command in '[page]' '["false"]' '[sleep, "30"]'; do
          configure "notify: {command: $command, timeout: 500ms}"; agtsbx quarantine "a${#command}" 2>&1 | grep -c 'notify.command failed'
        done | xargs; ls
        configure "notify: {command: [$PWD/page]}"; works agtsbx -r low -c 'echo x >page'
    )sh",
                  R"(
        1 1 1
        page
        no)");
}

TEST_CASE("a run cannot change the configuration, or plant one") {
    EXPECT_OUTPUT(R"sh(
        echo 'retention: 1d' >config.yaml; works agtsbx -r low --config config.yaml -c 'echo x >config.yaml'; works agtsbx -r low -c ': >>config.yaml'
        mkdir ~/.config; works agtsbx -r low --rw ~/.config -c "mkdir -p $HOME/.config/agtsbx && echo x >$HOME/.config/agtsbx/config.yaml"
    )sh",
                  R"(
        no
        yes
        no)");
}

TEST_CASE("a locked, damaged, newer or lost database refuses an agent, and is left as it is") {
    EXPECT_OUTPUT(R"sh(
        configure 'lock_timeout: 200ms'; quietly agtsbx trust set a 0.7; database=$AGTSBX_STATE_DIR/state.db
        try() { local before; before=$(cksum <"$database"); refused "$1" --agent-id a -- touch ran
          agtsbx -- echo ran 2>&1 | sed 's/:[^:]*$//' | xargs; [ "$before" = "$(cksum <"$database")" ] || echo changed; }
        exec 3<"$AGTSBX_STATE_DIR/head"; flock 3; try locked; exec 3<&-
        sqlite3 "$database" 'PRAGMA user_version = 99'; try 'newer agtsbx' | head -1; sqlite3 "$database" 'PRAGMA user_version = 2'
        cp "$database" "$T/good"; dd if=/dev/zero of="$database" bs=64 count=1 conv=notrunc status=none; try damaged | head -1
        : >"$database"; try 'empty or gone' | head -1; cp "$T/good" "$database"; agent a .score; ls
    )sh",
                  R"(
        refused
        agtsbx: this run is missing from the audit trail ran
        refused
        refused
        refused
        0.7)");
}

TEST_CASE("a full disk refuses an agent, and loses nothing" * doctest::skip(!agtsbx::test::as_root())) {
    EXPECT_OUTPUT(R"sh(
        mkdir "$AGTSBX_STATE_DIR"; mount -t tmpfs -o size=1m none "$AGTSBX_STATE_DIR" || exit; quietly agtsbx trust set a 0.7
        head -c 2m /dev/zero >"$AGTSBX_STATE_DIR/filler"; refused 'full' --agent-id a -- true
        rm "$AGTSBX_STATE_DIR/filler"; agent a .score; works agtsbx audit verify
    )sh",
                  R"(
        refused
        0.7
        yes)");
}

TEST_CASE("a launcher that is killed at any moment leaves the state sound and its slot free") {
    EXPECT_OUTPUT(R"sh(
        configure 'limits: {max_concurrent: 1, ring_calls_per_minute: {2: unlimited}}'; RANDOM=1
        for _ in $(seq 80); do agtsbx -r low --agent-id a -- true & sleep "0.0$(printf %02d $((RANDOM % 20)))"; kill -KILL $!; wait; done
        agtsbx -r low --agent-id a -- echo ran; sqlite3 "$AGTSBX_STATE_DIR/state.db" 'PRAGMA integrity_check'; works agtsbx audit verify; agtsbx ps --json
        agtsbx audit export | jq -s '(map(select(.type == "run_started").run_id) | sort) == (map(select(.failed != null and (.state // "running") == "running").run_id) | sort)'
    )sh",
                  R"(
        ran
        ok
        yes
        []
        true)");
}
