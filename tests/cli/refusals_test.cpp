// A request that is not run: what it leaves in the records, and how it is reported.

#include "support/shell.h"

TEST_CASE("a huge request that is refused leaves small records, whatever refuses it") {
    EXPECT_OUTPUT(R"sh(
        configure 'limits: {ring_calls_per_minute: {3: 1}}' 'actions: {asked: {ring: 3, approval: true}}' 'approvals: {timeout: 0.1}'
        serve; quietly agtsbx quarantine b
        huge() { jq -nc "def x: \"x\" * 120000; def args: [range(8) | x]; def code: {language: \"bash\", code: (\"#\" + x * 8)}; $2" >"$T/huge"
                 submit "$1" "@$T/huge" '.error // .reason // .state'; }
        huge "$b" '{command: args}'
        huge "$a" '{command: args, risk_level: "low"}'
        huge "$a" '{command: (["true"] + args), action: "asked"}'
        huge "$a" 'code + {action: "asked"}'; await has_finished "$(result .id)"; result .reason
        huge "$a" '{command: (["az"] + args)}'
        huge "$a" '{command: args}'
        huge "$a" code
        huge "$admin" '{command: args}'
        find "$AGTSBX_LOG_DIR" -type f | wc -l; find "$AGTSBX_LOG_DIR" -size +20k | wc -l
        agtsbx audit export | awk 'length > 50000' | wc -l
    )sh",
                  R"(
        403 quarantined
        403 beyond_ceiling
        400 bad_input
        202 awaiting_approval
        approval_expired
        200 command_denied
        429 rate_limit
        429 rate_limit
        200 not_found
        8
        0
        0)");
}

TEST_CASE("large code can be read while it awaits approval, and is kept once it runs") {
    EXPECT_OUTPUT(R"sh(
        configure 'actions: {asked: {ring: 3, approval: true}}'
        printf 'echo ran #%100000s\n' x >code.sh
        agtsbx --agent-id a --action asked --code code.sh & await listed awaiting_approval 1
        cmp code.sh "$(events approval_requested .plan | grep -o 'The code is in [^ ]*' | cut -d' ' -f5)" && echo shown
        quietly agtsbx approve "$(events approval_requested .run_id)"; wait
        cmp code.sh "$(events run_started .artifact)" && ls "$AGTSBX_LOG_DIR/artifacts" | wc -l
    )sh",
                  "shown\nran\n1");
}

TEST_CASE("a dry run refuses the same output paths as a run, and makes nothing") {
    EXPECT_OUTPUT(R"sh(
        both() {
          cd "$(mktemp -d "$T/try.XXXX")" || exit
          touch file; mkdir folder closed; chmod 555 closed; ln -s "$T" link; echo true >code.sh
          before=$(describe_tree); dry=$(status agtsbx --dry-run "$@" --code code.sh)
          [ "$before" = "$(describe_tree)" ] || echo "changed by: $*"
          real=$(status agtsbx "$@" --code code.sh)
          [ "$dry" = "$real" ] && echo "$real" || echo "$dry and $real for: $*"
        }
        for option in --result --output-file; do
          for path in new file /dev/null /dev/stderr folder missing/new file/new link/new code.sh /dev/fd/77 /proc/new; do both $option $path; done | xargs
        done
        for option in --out --log-dir; do
          for path in new/deep folder file file/sub link/new /proc/new "new/$(printf %300s | tr ' ' x)"; do both $option $path; done | xargs
        done
        { both --log-dir new --output-file new/f; both --out new --result new/f; both --out same --result same
          both --out "$AGTSBX_STATE_DIR/out"; AGTSBX_STATE_DIR=file/state both --agent-id a; } | xargs
        for option in --result --out --log-dir; do both $option closed/new; done | grep -c for:
    )sh",
                  R"(
        0 0 0 0 125 125 125 125 125 125 125
        0 0 0 0 125 125 125 125 125 125 125
        0 0 125 125 125 125 125
        0 0 125 125 125 125 125
        0 125 125 125 125
        0)");
}

TEST_CASE("a dry run refuses a stage that is full") {
    EXPECT_OUTPUT(R"sh(
        agtsbx --stage s -- sh -c 'head -c 100000 /dev/zero >f'
        refused 'holds more than' --stage s --storage 50k -- true
        refused 'holds more than' --dry-run --stage s --storage 50k -- true
        status agtsbx --dry-run --stage s -- true
    )sh",
                  "refused\nrefused\n0");
}

TEST_CASE("a refused dry run answers in JSON") {
    EXPECT_OUTPUT(R"sh(
        for options in '-r high --rw .' '--memory lots' '--out /dev/null/sub'; do
          agtsbx --dry-run $options --json -- true >"$R"; echo $? "$(result '.ok, .outcome, .reason, .obstacle == .message')"
        done
    )sh",
                  R"(
        125 false refused ring_breach true
        125 false refused bad_input true
        125 false setup_failed host_error true)");
}

TEST_CASE("a failure that agtsbx did not foresee still gives a result") {
    EXPECT_OUTPUT(R"sh(
        agtsbx --stage s -- true
        # A record in good CBOR that lacks its fields makes the JSON library throw.
        printf '\xa1\x66format\x01' >"$AGTSBX_STATE_DIR/stages/v1/s/stage"
        run --json --stage s -- true | jq -r '"\(.exit_code) \(.reason)"'; result '.exit_code, .reason'
        agtsbx --json --dry-run --stage s -- true | jq .ok
    )sh",
                  "125 host_error\n125 host_error\nfalse");
}

TEST_CASE("a mistake in learn's arguments gives a result too") {
    EXPECT_OUTPUT(R"sh(agtsbx learn --result "$R" -- true; result '.reason, .message')sh",
                  "bad_input learn needs -o FILE; see agtsbx learn --help");
}
