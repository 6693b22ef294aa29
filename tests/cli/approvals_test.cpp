// Actions, the operator's lists, and approvals.

#include "support/shell.h"

TEST_CASE("the configuration overrides actions, from the widest pattern to the narrowest") {
    EXPECT_OUTPUT(R"sh(
        configure 'actions: {db.read: {ring: 3}, "db.*": {ring: 2, risk_weight: 0.4}, "file.*": {ring: 2}, "*": {ring: 3}}'
        for action in db.read db.drop file.read; do plan '.action | .ring, .risk_weight' --action $action; done
        refused 'needs ring 2' -r high --action file.read -- true; refused 'no run is given' --ring 1 --action admin -- true
    )sh",
                  R"(
        3 0.4
        2 0.4
        2 0.1
        refused
        refused)");
}

TEST_CASE("lists of actions bind a ring or an agent") {
    EXPECT_OUTPUT(R"sh(
        configure 'rings: {3: {deny_actions: [file.read]}}' 'agents: {a: {allow_actions: ["file.*"], deny_actions: [file.write]}}'
        for options in '-r high --action file.read' '--action file.read' '--agent-id a --action file.read' '--agent-id a --action file.write' \
                       '--agent-id a' '--agent-id b --action file.write'; do status agtsbx --ring 2 $options --ring "$([[ $options == -r* ]] && echo 3 || echo 2)" -- true; done | xargs
    )sh",
                  "125 0 0 125 125 0");
}

TEST_CASE("no option lifts the operator's lists of commands") {
    EXPECT_OUTPUT(R"sh(
        configure 'rings: {2: {deny_commands: [date, git push]}}' 'agents: {a: {allow_commands: [bash, ls]}}' 'quarantine: {violations: unlimited}'
        run -c 'date; id -u'; result '.denials[] | .rule, .hint'
        refused 'rings.2.deny_commands' --allow-command date -- true; status agtsbx --allow-command git -- git push
        run -r medium --agent-id a -c 'ls -d /; id -u'; result '.denials[].rule'
        echo 'print(1)' >a.py; status agtsbx -r medium --agent-id a --code a.py; refused 'agents.a.allow_commands' -r medium --agent-id a --only id -- id
    )sh",
                  R"(
        65534
        rings.2.deny_commands: date null
        refused
        126
        /
        agents.a.allow_commands: not in the list
        126
        refused)");
}

TEST_CASE("a run waits for its verdict, which is good once") {
    EXPECT_OUTPUT(R"sh(
        configure 'actions: {file.write: {approval: true}}'
        ask() { agtsbx -r low --action file.write --result "$R" "$@" & await listed awaiting_approval 1; id=$(agtsbx approvals --json | jq -r '.[].id'); }
        ask --agent-id a -- touch first; agtsbx approvals | grep -c 'Would run: touch first'; ls; quietly agtsbx approve "$id"; wait; ls
        status agtsbx approve "$id"
        ask -- touch second; quietly agtsbx reject "${id:0:8}" --reason no; wait; result .reason
        configure 'actions: {file.write: {approval: true}}' 'approvals: {timeout: 100ms}'; run -r low --action file.write -- touch third; result .reason
        ls; events approval_decided .verdict; plan .approval --action file.write
    )sh",
                  R"(
        1
        first
        1
        approval_rejected
        approval_expired
        first
        approved rejected expired
        the action file.write is marked for approval)");
}

TEST_CASE("an approval covers exactly the plan that was shown") {
    EXPECT_OUTPUT(R"sh(
        configure 'approvals: {irreversible: true}'; echo 'echo shown' >deploy.sh; echo 'extends: low' >"$T/p.yaml"
        after() {
          agtsbx --profile "$T/p.yaml" --ring 1 --action deploy.x --result "$R" "${@:2}" & await listed awaiting_approval 1
          eval "$1"; quietly agtsbx approve "$(agtsbx approvals --json | jq -r '.[].id')"; wait; result '.reason // "ran"'
        }
        after 'touch other' -- sh deploy.sh
        after 'echo "echo swapped" >deploy.sh' -- sh deploy.sh
        after 'echo "echo again" >deploy.sh' -c 'true; sh deploy.sh'
        after 'echo "resources: {memory: 1g}" >>"$T/p.yaml"' -- true
        after 'quietly agtsbx quarantine a' --agent-id a -- true 2>/dev/null
    )sh",
                  R"(
        shown
        ran
        plan_changed
        plan_changed
        plan_changed
        quarantined)");
}

TEST_CASE("a command that needs approval cannot be started by another") {
    EXPECT_OUTPUT(R"sh(
        configure 'approvals: {commands: [date -u], timeout: 100ms}'
        run -- date -u; result .reason; run -c 'cd / && date -u'; result .reason
        run -r medium --agent-id a -c 'env date -u'; result '.exit_code, .denials[].rule'; agent a .violations; works agtsbx -- date
    )sh",
                  R"(
        approval_expired
        approval_expired
        126 approvals.commands: date -u
        0
        yes)");
}

TEST_CASE("on a terminal the caller is asked") {
    EXPECT_OUTPUT(R"sh(
        configure 'approvals: {risk_weight: 0.5}'; open_terminal
        enter 'agtsbx --action file.write -- echo "it""ran"; echo "status $?"'; await shows 'run it\?'; enter y; see itran; see 'status 0'
        enter 'clear; agtsbx --action file.write -- true; echo "status $?"'; await sh -c '[ "$(agtsbx approvals --json | jq length)" = 1 ]'
        await shows 'run it\? \[y/N\]$'; enter ''; see 'status 125'
    )sh",
                  R"(
        itran
        status 0
        status 125)");
}
