// What a run leaves behind, and what bad input gets.

#include "support/shell.h"

TEST_CASE("each ending has its status and its outcome") {
    EXPECT_OUTPUT(R"sh(
        ending() { run "$@" 2>/dev/null; echo $? "$(result '.exit_code, .outcome, .reason, .signal')"; }
        touch plain; script_at orphan '#!/no/such/shell'
        ending -c 'exit 125'; ending -c 'kill -SEGV $$'; ending -- nothing; ending -- ./orphan; ending -- ./plain
        ending --ring 0 -- true; ending --memory lots -- true
    )sh",
                  R"(
        125 125 exited null null
        139 139 signalled null 11
        127 127 setup_failed not_found null
        127 127 setup_failed not_found null
        126 126 setup_failed not_executable null
        125 125 refused ring_breach null
        125 125 refused bad_input null)");
}

TEST_CASE("a run that goes well says nothing, and leaves one private summary") {
    EXPECT_OUTPUT(R"sh(
        run --agent-id "did:$(printf 'x%.0s' {1..250})" -r low -- true 2>&1 | wc -c
        ls "$T/log" | grep -cE '^low-risk_did:x{60}_[0-9]{8}_[0-9]{6}_[0-9]{6}\.log$'; stat -c %a "$(result .log_file)"
        tail -16 "$T"/log/* | cut -c1-18 | sed -E 's/(Timestamp|Usage|Duration):.*/\1/'
    )sh",
                  R"(
        0
        1
        600
        ==================
        Execution Summary
        ==================
        Agent ID: did:xxxx
        Risk Level: low
        Language: -
        Code File: -
        Exit Code: 0
        Duration
        Timestamp
        Ring: 2
        Command: true
        Outcome: exited
        Denials: 0
        Usage
        ==================)");
}

TEST_CASE("refused, killed and simultaneous runs each leave a summary") {
    EXPECT_OUTPUT(R"sh(
        agtsbx -r high --rw . -- true; agtsbx --timeout 100ms -- sleep 20
        for i in $(seq 20); do agtsbx -- true & done; wait
        grep -h '^Outcome' "$T"/log/* | sort | uniq -c | xargs
    )sh",
                  R"out(
        20 Outcome: exited 1 Outcome: refused (ring_breach) 1 Outcome: timeout (wall_time))out");
}

TEST_CASE("if the summary cannot be written, nothing runs") {
    EXPECT_OUTPUT(R"sh(
        touch "$T/file"; refused 'write the summary' -r low --log-dir "$T/file/log" -- touch ran; ls | wc -l
    )sh",
                  R"(
        refused
        0)");
}

TEST_CASE("a full disk under the logs keeps the command from starting" *
          doctest::skip(!agtsbx::test::as_root())) {
    EXPECT_OUTPUT(R"sh(
        mkdir "$T/log"; mount -t tmpfs -o size=4k none "$T/log"; head -c 4096 /dev/zero >"$T/log/filler"
        refused 'No space left' -r low -- touch ran; ls | wc -l
    )sh",
                  R"(
        refused
        0)");
}

TEST_CASE("a plain user's summary goes to the state folder" * doctest::skip(agtsbx::test::as_root())) {
    EXPECT_OUTPUT(R"sh(
        unset AGTSBX_LOG_DIR; run -- true; dirname "$(result .log_file)" | sed "s|$HOME|~|"
    )sh",
                  "~/.local/state/agtsbx/log");
}

TEST_CASE("text from the command cannot forge a line or drive a terminal") {
    EXPECT_OUTPUT(R"sh(
        run -r high -c 'evil=$(printf "\033[2J\377\nExit Code: 77"); echo "$evil"; az "$evil"' 2>"$T/err" >/dev/null
        cat "$T/err" "$T"/log/* "$R" | LC_ALL=C grep -caE $'\033|\377|^Exit Code: 77'
        wc -l <"$T/err"; grep -c '^| Exit Code: 77' "$T"/log/*; result '.denials[0].argv[1] | endswith("\nExit Code: 77")'
    )sh",
                  R"(
        0
        1
        1
        true)");
}

TEST_CASE("output is recorded where the profile asks, up to a cap") {
    EXPECT_OUTPUT(R"sh(
        run -- echo printed-by-$((6 * 7)) >/dev/null; grep -c '^| printed' "$(result .log_file)"
        run -r high -c 'yes 0123456789abcde | head -c 3000000' | wc -c; grep -cE '^(\| 0123|Output \(cut\))' "$(result .log_file)"
    )sh",
                  R"(
        0
        3000000
        65537)");
}

TEST_CASE("--json holds the output, and --output-file copies it") {
    EXPECT_OUTPUT(R"sh(
        agtsbx --json -c 'echo out; echo err >&2; exit 2' 2>&1 | jq -c '[.schema, .exit_code, .stdout, .stderr, .stdout_truncated]'
        agtsbx --json -- head -c 2000000 /dev/zero | jq -c '[(.stdout | length), .stdout_truncated]'
        agtsbx --output-file copy -c 'echo out; echo err >&2' 2>&1 | cat - copy | xargs
        agtsbx --result /dev/stdout -- true | jq -r .outcome
    )sh",
                  R"(
        [1,2,"out\n","err\n",false]
        [1048576,true]
        out err out err
        exited)");
}

TEST_CASE("a link left in the workspace does not redirect agtsbx's own writes") {
    EXPECT_OUTPUT(R"sh(
        echo victim >"$T/victim"; ln -s "$T/victim" planted; ln -s "$T" folder
        for option in '--result planted' '--output-file planted' '--out folder' '--log-dir folder'; do
          refused 'an earlier run could have made' $option -- true
        done 2>&1 | xargs; cat "$T/victim"
    )sh",
                  R"(
        refused refused refused refused
        victim)");
}

TEST_CASE("bad input gets one line with cause and place, and nothing runs") {
    EXPECT_OUTPUT(R"sh(
        mkdir folder.py; printf 'extends: low\nresources:\n  cpus: 2\n' >"$T/p.yaml"
        check() { refused "$1" -r low "${@:2}" -- touch ran; }
        { check 'did you mean --memory' --memroy 1g; check "unknown option '--mem'" --mem 1g
          check "--memory: 'lots'" --memory lots; check 'out of range' --timeout 0; check '--cpu needs a value' --cpu=
          check 'it is a folder' --code folder.py; check 'No such file' --code missing.py; check 'add --language' --code Makefile
          check '--ro: cannot use missing' --ro missing; check 'p.yaml:3' --profile "$T/p.yaml"; check 'disagrees' --profile high
          check 'give one' -c true --code folder.py; check 'takes no value' --json=yes; check 'needs --trust-score' --consensus
          refused 'no command'; refused 'put it after --' touch ran; refused 'needs a value' --timeout; } | uniq -c | xargs
        ls
    )sh",
                  R"(
        17 refused
        folder.py)");
}

TEST_CASE("a profile can bound the options") {
    EXPECT_OUTPUT(R"sh(
        bounded=$(profile 'environment: {restricted_env: [HOME]}' 'filesystem: {allowed_mounts: [data]}' 'languages: {node: {enabled: no}}')
        mkdir "$T/data" "$T/other"; touch a.js; export AGTSBX_PROFILE=$bounded
        works agtsbx -e A=1 --ro "$T/data" -- true
        refused restricted_env -e 'HO*' -- true; refused allowed_mounts --ro "$T/other" -- true; refused node.enabled --code a.js
    )sh",
                  R"(
        yes
        refused
        refused
        refused)");
}

TEST_CASE("a dry run says where each value came from, and changes nothing") {
    EXPECT_OUTPUT(R"sh(
        plan '.risk_level, .ring, .limits.memory_bytes, .limits.cpu, .limits.timeout_seconds, .origins.memory_bytes, .layers.seccomp' \
          --memory 1.5g --cpu unlimited --home cache --out out --result r.json
        agtsbx --dry-run --timeout 90 -- az | grep -cE '^  (time +90s +--timeout|memory +256m +medium-risk.yaml:[0-9]+|denied `az`.*)$'
        find . "$T" ~ -mindepth 1 | wc -l
    )sh",
                  R"(
        medium 2 1610612736 null 120 --memory enforced
        3
        0)");
}

TEST_CASE("profile list, show and check") {
    EXPECT_OUTPUT(R"sh(
        mkdir -p ~/.config/agtsbx/profiles; printf 'extends: low\nlanguages: {go: {image: golang}}\n' >~/.config/agtsbx/profiles/team.yml
        echo 'oops: 1' >~/.config/agtsbx/profiles/broken.yaml
        agtsbx profile list --json | jq -r '.[] | .name + ":" + (.risk_level // "error")' | xargs
        agtsbx profile show build --json | jq .limits.max_processes; agtsbx profile show high | grep -c 'noexec'
        agtsbx profile check team | grep -c 'languages.go.image (team.yml:2): only --backend docker'
        refused 'broken.yaml:1' profile check broken; refused usage profile show
    )sh",
                  R"(
        low:low medium:medium high:high build:low broken:error team:low
        512
        1
        1
        refused
        refused)");
}

TEST_CASE("--debug gives the time of each step, init's too") {
    EXPECT_OUTPUT(R"sh(
        agtsbx --debug -- true 2>&1 | sed -nE 's/^agtsbx: +[0-9]+\.[0-9]{3} ms  //p' | grep -E 'plan|root|filter|removed'
        agtsbx --log-level info -- true 2>&1 | grep -c ' ms  '
    )sh",
                  R"(
        plan made
        init: root built
        init: filter loaded
        sandbox removed
        0)");
}
