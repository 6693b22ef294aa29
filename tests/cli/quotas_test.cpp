// Quotas, slots and the kill switch.

#include "support/shell.h"

TEST_CASE("each quota is exact when runs race, and says when to retry") {
    EXPECT_OUTPUT(R"sh(
        race() { for _ in $(seq 12); do agtsbx --agent-id "$@" --json -- true | jq -r '.reason // "ran"' & done | sort | uniq -c | xargs; }
        configure 'limits: {ring_calls_per_minute: {2: 4}}'; race a -r medium
        run --agent-id a -r medium -- true 2>&1 | grep -c 'retry in'; result '.retry_after_seconds | . > 0 and . <= 60'
        configure ''; race b --profile "$(profile 'rate_limits: {max_executions_per_hour: 5}')"
        race c --profile "$(profile 'rate_limits: {max_executions_per_day: 3}')"
        run --agent-id c --profile "$T/profile.yaml" -- true; result '.retry_after_seconds > 86000'
        race d --profile "$(profile 'rate_limits: {cooldown_period: 5m}')"
        configure 'limits: {max_per_hour: 15}'; race e -r medium; works agtsbx -- true
    )sh",
                  R"(
        4 ran 8 rate_limit
        1
        true
        5 ran 7 rate_limit
        3 ran 9 rate_limit
        true
        1 ran 11 rate_limit
        2 ran 10 rate_limit
        yes)");
}

TEST_CASE("a quota frees up with time, and with a release") {
    EXPECT_OUTPUT(R"sh(
        as_a() { works agtsbx --agent-id a --profile "$T/profile.yaml" -- true; }
        quietly profile 'rate_limits: {max_executions_per_hour: 1}'; as_a; as_a; agent a .score
        sqlite3 "$AGTSBX_STATE_DIR/state.db" 'UPDATE usage SET started = started - 3600000'; as_a; as_a
        quietly agtsbx release a; as_a
    )sh",
                  R"(
        yes
        no
        0.55
        yes
        no
        yes)");
}

TEST_CASE("CPU time counts against the hour, also while the run goes on") {
    EXPECT_OUTPUT(R"sh(
        quietly profile 'rate_limits: {max_cpu_time_per_hour: 500ms}' 'resources: {cpu: unlimited}'
        agtsbx --agent-id a --profile "$T/profile.yaml" --timeout 30 -c 'while :; do :; done' &
        used_up() { plan .obstacle --agent-id a --profile "$T/profile.yaml" | grep 'CPU time'; }; await used_up
        kill -KILL $!; wait; refused 'CPU time an hour' --agent-id a --profile "$T/profile.yaml" -- true
        works agtsbx --agent-id b --profile "$T/profile.yaml" -- true
    )sh",
                  R"(
        refused
        yes)");
}

TEST_CASE("at max_concurrent runs wait their turn, in order") {
    EXPECT_OUTPUT(R"sh(
        configure 'limits: {max_concurrent: 1}'
        agtsbx -r low --agent-id a -c 'until [ -e stop ]; do sleep 0.05; done; echo a >>order' & await listed running 1
        agtsbx -r low --agent-id b -c 'echo b >>order; sleep 0.2; echo b >>order' 2>"$T/said" & await listed queued 1
        agtsbx -r low --agent-id c -c 'echo c >>order' & await listed queued 2
        agtsbx -- echo anonymous; touch stop; wait; xargs <order; grep -c 'waiting for a turn' "$T/said"
    )sh",
                  R"(
        anonymous
        a b b c
        1)");
}

TEST_CASE("a waiting run heeds signals, kills and quarantine, and a killed launcher frees its slot") {
    EXPECT_OUTPUT(R"sh(
        configure 'limits: {max_concurrent: 1}'
        agtsbx -r low --agent-id a -- sleep 30 & holder=$!; await listed running 1
        queue() { agtsbx -r low --agent-id "$1" --result "$R" -- touch "$1" & await listed queued 1; }
        queue b; kill $!; wait $!; result '.exit_code, .reason'
        queue c; quietly agtsbx kill c; wait $!; result '.exit_code, .reason'
        queue d; quietly agtsbx quarantine d; wait $!; result '.exit_code, .reason'
        queue e; kill -KILL $holder; wait $!; ls; events run_lost .agent_id; agent a .score; agent b .score
    )sh",
                  R"(
        143 cancelled
        137 manual
        125 quarantined
        e
        a
        0.4
        0.5)");
}

TEST_CASE("kill ends an agent's runs or one run, even a stopped one, and keeps a history") {
    EXPECT_OUTPUT(R"sh(
        for id in a a b; do agtsbx -r medium --agent-id $id -- sleep 30 & done; agtsbx -- sleep 30 & await listed running 4
        quietly agtsbx kill a --reason behavioral_drift; agtsbx ps --json | jq -c 'map(.agent_id) | sort'
        kill -STOP $!; quietly agtsbx kill "$(agtsbx ps anonymous --json | jq -r '.[0].run_id[:8]')"; wait $!; echo $?
        quietly agtsbx kill b; wait; status agtsbx kill b; refused 'not one of' kill b --reason whim
        agtsbx kill --history --json | jq -r '"\(.agent_id):\(.reason)"' | xargs; agent a .violations; agent b .violations
    )sh",
                  R"(
        ["anonymous","b"]
        137
        1
        refused
        a:behavioral_drift a:behavioral_drift anonymous:manual b:manual
        2
        0)");
}

TEST_CASE("kill touches no process that has a dead run's id") {
    EXPECT_OUTPUT(R"sh(
        agtsbx -r low --agent-id a -c 'touch started; sleep 30' & await ls started; kill -KILL $!; wait
        sleep 30 & kill -STOP $!; await grep -q stopped /proc/$!/status; pipe=$(echo "$AGTSBX_STATE_DIR"/running/*); mv "$pipe" "${pipe%.*}.$!"
        status agtsbx kill a; grep -c stopped /proc/$!/status; kill -KILL $!
    )sh",
                  R"(
        1
        1)");
}

TEST_CASE("the next run removes the FIFO of a launcher that was killed before it was listed") {
    EXPECT_OUTPUT(R"sh(
        mkdir -p "$AGTSBX_STATE_DIR"/running/stray; mkfifo "$AGTSBX_STATE_DIR"/running/{unnamed,run.agent.1.2}
        status agtsbx -- true; ls "$AGTSBX_STATE_DIR"/running
    )sh",
                  R"(
        0
        stray)");
}

TEST_CASE("kill needs neither a sound configuration nor a sound database") {
    EXPECT_OUTPUT(R"sh(
        mkdir "$AGTSBX_STATE_DIR"; echo 'not a database, though long enough for one' >"$AGTSBX_STATE_DIR/state.db"
        agtsbx -r low -c 'touch started; sleep 30' & await ls started
        configure 'retension: 30d'; status agtsbx kill anonymous; wait $!; echo $?
    )sh",
                  "0\n137");
}

TEST_CASE("a stopped run does not hold up the queue") {
    EXPECT_OUTPUT(R"sh(
        configure 'limits: {max_concurrent: 1}'; agtsbx -r low --agent-id a -- sleep 30 & await listed running 1
        agtsbx -r low --agent-id b -- echo b & await listed queued 1; kill -STOP $!; quietly agtsbx kill a
        agtsbx -r low --agent-id c -- echo c; kill -CONT $!; wait
    )sh",
                  "c\nb");
}
