// Planning can be ended, and its work stays in proportion to its input.

#include "support/shell.h"

namespace {

/// slowly OPTION... plans a walk of the workspace that takes half a minute, since each listing is delayed.
const std::string slow_planning = R"sh(
        needs strace; mkdir d{1..150}
        slowly() {
          strace -qq -o "$T/calls" -e trace=getdents64 -e inject=getdents64:delay_exit=100000 \
            bash -c 'echo $$ >"$T/pid"; exec "$@"' - agtsbx --hide '**/key' "$@" -- echo ran
        })sh";

} // namespace

TEST_CASE("a signal ends a run that is being planned, with its records written") {
    EXPECT_OUTPUT(slow_planning + R"sh(
        slowly --result "$R" & await grep -r started "$AGTSBX_LOG_DIR"
        kill "$(cat "$T/pid")"; wait $!; echo $?
        result '.outcome, .reason'; grep -h ^Outcome "$AGTSBX_LOG_DIR"/*; events run_refused .reason
    )sh",
                  R"(
        143
        killed cancelled
        Outcome: killed (cancelled)
        cancelled)");
}

TEST_CASE("the timeout ends a run that is being planned, and costs its agent nothing") {
    EXPECT_OUTPUT(slow_planning + R"sh(
        slowly --result "$R" --timeout 1 -r low --agent-id a; echo $?
        result '.outcome, .reason, (.message | test("being planned"))'; agent a .score
        status slowly --timeout 1 --dry-run
    )sh",
                  R"(
        124
        timeout wall_time true
        0.5
        124)");
}

TEST_CASE("a profile that never arrives does not keep a run from ending") {
    EXPECT_OUTPUT(R"sh(
        mkfifo "$T/never.yaml"
        status timeout -s KILL 20 agtsbx --timeout 1 --profile "$T/never.yaml" -- true
        agtsbx --profile <(sleep 0.2; echo 'extends: low') -- echo ran
    )sh",
                  "124\nran");
}

TEST_CASE("one walk serves all patterns") {
    EXPECT_OUTPUT(R"sh(
        needs strace; mkdir -p d{1..5}/e{1..4}; echo private >d3/e2/x17; echo open >d3/e2/y
        listings() { strace -qq -o "$T/calls" -e trace=getdents64 agtsbx --dry-run "$@" -- true >/dev/null; wc -l <"$T/calls"; }
        echo $(($(listings $(seq -f '--hide=**/x%g' 100)) - $(listings '--hide=**/x1')))
        agtsbx $(seq -f '--hide=**/x%g' 100) -c 'cat d3/e2/*' 2>&1
    )sh",
                  "0\ncat: d3/e2/x17: Permission denied\nopen");
}

TEST_CASE("a pattern with many ** hides what it matches") {
    EXPECT_OUTPUT(R"sh(
        deep=$(printf 'd/%.0s' {1..50}); mkdir -p $deep; echo private >${deep}key; echo open >${deep}readme
        timeout -s KILL 20 agtsbx --hide "$(printf '**/*/%.0s' {1..20})key" -c "cd $deep; cat key readme" 2>&1
        refused 'too long' --hide "$(printf '*/%.0s' {1..3000})" -- true
    )sh",
                  "cat: key: Permission denied\nopen\nrefused");
}

TEST_CASE("many variables and many options for them take no quadratic time") {
    EXPECT_OUTPUT(R"sh(
        needs python3
        # The bound is on processor time, which other load does not change.
        python3 -c 'import os, resource
        resource.setrlimit(resource.RLIMIT_CPU, (4, 4))
        os.environ.update({f"V_{n}": "" for n in range(20000)})
        os.execvp("agtsbx", ["agtsbx", "-eV_1=set", *["-eV_*"] * 20000, "-eV_2=set", "--", "printenv", "V_1", "V_2"])' | paste -sd ,
    )sh",
                  ",set");
}
