// What agtsbx itself must not give away: the records and settings of other runs, and its command line.

#include "support/shell.h"

TEST_CASE("a run cannot plant the usual state folder while another is in use") {
    EXPECT_OUTPUT(R"sh(
        mkdir -p ~/.local/state; usual=~/.local/state/agtsbx
        agtsbx --rw ~/.local/state -c "touch ${usual}-other && mkdir -p $usual && touch $usual/state.db" 2>&1 | grep -o 'Permission denied'; ls ~/.local/state/*-other $usual | grep -c state.db
    )sh",
                  "Permission denied\n0");
}

TEST_CASE("the usual log folder stays covered when an option names another") {
    EXPECT_OUTPUT(R"sh(
        export AGTSBX_LOG_DIR=$PWD/logs; agtsbx -- true earlier-run; echo open >notes
        agtsbx -r low --log-dir "$T/other" -c 'cat notes logs/* | grep -c "open\|earlier-[r]un"; rm -f logs/*; mv logs moved' 2>/dev/null
        grep -l earlier-run logs/* | wc -l
    )sh",
                  R"(
        1
        1)");
}

TEST_CASE("the default log folder stays covered where it is a link") {
    EXPECT_OUTPUT(R"sh(
        mkdir -p ~/.local/state/agtsbx linked; ln -s "$PWD/linked" ~/.local/state/agtsbx/log; echo private >linked/old.log
        echo open >notes; agtsbx -c 'cat notes linked/old.log' 2>/dev/null
    )sh",
                  "open");
}

TEST_CASE("what the usual configuration names stays read-only when an option names another") {
    EXPECT_OUTPUT(R"sh(
        script_at alert '#!/bin/sh'; configure "notify: {command: [$PWD/alert]}"; echo '{}' >"$T/other.yaml"
        agtsbx -r low --config "$T/other.yaml" -c 'echo wrote >file; echo changed >>alert' 2>&1 | grep -c Read-only; cat file alert
        configure 'no: such key'; agtsbx --config "$T/other.yaml" -- echo ran
    )sh",
                  R"(
        1
        wrote
        #!/bin/sh
        ran)");
}

TEST_CASE("neither the launcher's arguments nor its variables can be read inside") {
    EXPECT_OUTPUT(R"sh(
        needs runc; export OUTSIDE=hunter3
        echo 'echo $TOKEN; cat /proc/[0-9]*/cmdline /proc/[0-9]*/task/*/cmdline /proc/[0-9]*/environ | tr "\0" "\n" | grep -c "^OUTSIDE=\|^--hide=payroll"' >look.sh
        for backend in native oci; do agtsbx --backend $backend -e TOKEN=hunter2 --hide=payroll.csv -- sh look.sh 2>/dev/null | xargs; done
        agtsbx -e TOKEN=hunter2 -- sh -c 'tr "\0" . </proc/1/cmdline; echo'
        agtsbx --backend landlock -e TOKEN=hunter2 -- sh -c 'cat /proc/$PPID/cmdline /proc/$(cut -d" " -f4 /proc/$PPID/stat)/cmdline | tr "\0" .'
    )sh",
                  R"(
        hunter2 0
        hunter2 0
        agtsbx.
        agtsbx.agtsbx.)");
}
