// No write that was acknowledged disappears: not by a race, a look, a full disk or a crash.

#include "support/shell.h"

TEST_CASE("random runs, looks, edits, commits and kills lose no write") {
    EXPECT_OUTPUT(R"sh(
        needs strace git
        for seed in 1 2; do
          mkdir "$T/$seed"; (cd "$T/$seed"; AGTSBX_STATE_DIR=$T/state$seed python3 "$SOURCE/support/stage_model.py" $seed 100)
        done | sort -u
    )sh",
                  "agrees, with conflicts, killed commits, killed runs, patches");
}

TEST_CASE("of two commits at once one wins whole, whoever makes them") {
    EXPECT_OUTPUT(R"sh(
        needs strace
        fill() { rm -rf sub; mkdir sub; for i in $(seq 20); do echo old >sub/f$i; done; }; write='for f in $(find . -name "f*"); do echo $W >$f; done'
        # The first is held up between its check for conflicts and its first write.
        race() {
          strace -f -qq -o /dev/null -e trace=syncfs -e inject=syncfs:delay_enter=500000:when=1 agtsbx "${@:2}" >/dev/null & first=$!
          await sh -c 'find . -name ".agtsbx-commit-*" | grep .'; second=$(eval "status $1"); wait $first
          echo "$? $second $(cat sub/* | uniq -c | xargs) $(find . -name '*.agtsbx-*' | wc -l)"
        }
        stage() { agtsbx --stage "$1" -e "W=$1" -c "$write"; }
        fill; stage a; stage b; race 'agtsbx stage commit b' stage commit a
        fill; stage c; (cd sub; stage inner); race 'agtsbx stage commit inner' stage commit c
        fill; stage d; (cd sub; stage first); race 'agtsbx stage commit d' stage commit first
        fill; stage e; AGTSBX_STATE_DIR=$T/other stage far; race 'env AGTSBX_STATE_DIR=$T/other agtsbx stage commit far' stage commit e
        fill; start_session; as a "W=session; $write"; quietly commit a; write_saga "id: one, run: 'W=saga; $write'"
        quietly agtsbx saga run "$T/saga.yaml" --stage saga; race 'agtsbx stage commit saga' session close s --apply
    )sh",
                  R"(
        0 1 20 a 0
        0 1 20 c 0
        0 1 20 first 0
        0 1 20 e 0
        0 1 20 session 0)");
}

TEST_CASE("a script's own flock on the workspace does not hold its commit up") {
    EXPECT_OUTPUT("agtsbx --stage s -- touch f; flock . agtsbx stage commit s", "added     f");
}

TEST_CASE("an interrupted commit keeps the paths that it has yet to write, and a look does not finish it") {
    EXPECT_OUTPUT(R"sh(
        needs strace
        echo old | tee a b c >/dev/null; agtsbx --stage s -c 'echo s >a; echo s >b'; agtsbx --stage t -c 'echo t >b'; agtsbx --stage u -c 'echo u >c'
        killed_at renameat,renameat2 2 agtsbx stage commit s; agtsbx stage diff s --json | jq -r .reason; cat a b | xargs
        agtsbx stage commit t 2>&1 | grep -o 'interrupted commit of the stage s'; status agtsbx stage commit u; status agtsbx stage commit s; cat ./* | xargs; ls -A | xargs
    )sh",
                  R"(
        interrupted
        s old
        interrupted commit of the stage s
        0
        0
        s s u
        a b c)");
}

TEST_CASE("a write stays in its stage while the real folder happens to be the same") {
    EXPECT_OUTPUT(R"sh(
        fill() { rm -rf a b d n; mkdir d; echo old | tee a b d/c >/dev/null; }; act='echo new >a; rm -r b d; mkdir n; echo new >n/f'
        fill; sh -c "$act"; expected=$(describe_tree)
        for AGTSBX_STATE_DIR in "$AGTSBX_STATE_DIR" state; do
          for look in 'stage diff s' '--stage s -- true'; do
            fill; agtsbx --stage s -c "$act"; agtsbx stage diff s | git apply; agtsbx $look; fill
            quietly agtsbx stage commit s; [ "$(describe_tree)" = "$expected" ] && echo kept
          done
        done | xargs
    )sh",
                  "kept kept kept kept");
}

TEST_CASE("a session keeps a write that equals the real file or another agent's") {
    EXPECT_OUTPUT(R"sh(
        echo 0 | tee count f gone >/dev/null; start_session --isolation read-committed
        as a 'echo 1 >count; mkdir d'; as b 'echo 1 >count; mkdir d'; quietly commit b; as a true; commit a --json | jq -c '[.conflicts[].path]'
        as c 'echo new >f; rm gone'; agtsbx session diff s --agent-id c | git apply; agtsbx session diff s --agent-id c; quietly agtsbx session show s
        quietly commit c; echo 0 | tee f gone >/dev/null; quietly agtsbx session close s --apply; cat f; ls | xargs
    )sh",
                  R"(
        ["count"]
        new
        count d f)");
}

TEST_CASE("a commit that fails at any step changes nothing, and can be repeated") {
    EXPECT_OUTPUT(R"sh(
        needs strace
        fill() { rm -rf ./*; mkdir -m 750 d m; echo old | tee a b f d/c >/dev/null; truncate -s 5m big; }
        act='echo new >a; echo new >big; rm b f; mkdir f; echo new >f/g; rm -r d; ln -s a d; chmod 700 m'; fill; sh -c "$act"; expected=$(describe_tree)
        fill; before=$(describe_tree); agtsbx --stage s -c "$act"
        fails_at() { strace -f -qq -o /dev/null -e "trace=$1" -e "inject=$1:error=ENOSPC:when=$2" agtsbx stage commit s 2>&1 | grep -o 'nothing was committed'; }
        for place in 'mkdirat 1' 'mkdirat 2' 'renameat,renameat2 '{1..3} 'renameat2 2' 'syncfs '{1..2}; do
          fails_at $place; [ "$(describe_tree)" = "$before" ] || echo "half done at $place"
        done | uniq -c | xargs
        quietly agtsbx stage commit s; [ "$(describe_tree)" = "$expected" ] && echo committed
    )sh",
                  R"(
        8 nothing was committed
        committed)");
}

TEST_CASE("a commit is whole or nothing when inodes run out, on any of its disks" *
          doctest::skip(!agtsbx::test::as_root())) {
    EXPECT_OUTPUT(R"sh(
        mkdir w; mount -t tmpfs -o size=1m,nr_inodes=30 none w || exit; cd w; echo old >a; echo old >z
        try() { refused 'No space' stage commit s; find . -mindepth 1 | sort | xargs; cat a z | xargs; mount -o remount,nr_inodes=500 "$1"; quietly agtsbx stage commit s; cat a z | xargs; }
        agtsbx --stage s -c 'echo 1 | tee a z >/dev/null; mkdir d{1..60}'; try "$PWD"; rmdir d*
        mkdir m; mount -t tmpfs -o size=1m,nr_inodes=10 none m || exit
        agtsbx --stage s -c 'echo 2 | tee a z m/{1..20} >/dev/null'; try "$PWD/m"
    )sh",
                  R"(
        refused
        ./a ./z
        old old
        1 1
        refused
        ./a ./m ./z
        1 1
        2 2)");
}

TEST_CASE("work can be discarded on a full state disk, and that is recorded" *
          doctest::skip(!agtsbx::test::as_root())) {
    EXPECT_OUTPUT(R"sh(
        mkdir "$AGTSBX_STATE_DIR"; mount -t tmpfs -o size=8m,nr_inodes=300,mode=700 none "$AGTSBX_STATE_DIR" || exit
        start_session; fill_up() { head -c 9m /dev/zero >>"$AGTSBX_STATE_DIR/other" 2>/dev/null; }
        agtsbx --stage t -c 'head -c 1m /dev/zero >big'; as a 'head -c 1m /dev/zero >big'
        fill_up; status agtsbx stage discard t; fill_up; status agtsbx session discard s --agent-id a; rm "$AGTSBX_STATE_DIR/other"
        agtsbx --stage t -c 'touch {1..400}' 2>/dev/null; status agtsbx stage discard t
        agtsbx stage list --json; events stage_discarded,session_discarded .type
    )sh",
                  R"(
        0
        0
        0
        []
        stage_discarded session_discarded stage_discarded)");
}

TEST_CASE("a worktree that is out of sight is not pruned, and one that is gone still is") {
    EXPECT_OUTPUT(R"sh(
        new_repository .; for tree in "$T/far" hidden; do git worktree add -q "$tree"; echo x >"$tree/f"; git -C "$tree" add f; done
        git worktree add -q "$T/gone"; rm -r "$T/gone"; git config gc.worktreePruneExpire now
        agtsbx -r low --hide hidden -- git worktree prune --dry-run -v 2>&1 | cut -d: -f1; git worktree prune
        agtsbx -r low --hide hidden -c 'git worktree prune && git gc -q; echo $?; git worktree remove --force far || echo kept'
        git worktree add -q "$T/start"; (cd "$T/start"; agtsbx -r low -- git worktree prune)
        agtsbx -r low --stage s -- git worktree prune; quietly agtsbx stage commit s
        git -C "$T/far" status --short; git -C hidden status --short
    )sh",
                  R"(
        Removing worktrees/gone
        0
        kept
        A  f
        A  f)");
}

TEST_CASE("resolving a session's conflict does not hide the user's own edit") {
    EXPECT_OUTPUT(R"sh(
        echo old >f; start_session; as a 'echo a >>f'; echo user >>f; as b 'echo b >>f'; quietly commit b; quietly commit a --resolve mine
        agtsbx session close s --apply --json | jq -c .conflicts; xargs <f
    )sh",
                  "[\"f\"]\nold user");
}

TEST_CASE("a file that a session added and removed again is no conflict later") {
    EXPECT_OUTPUT(R"sh(
        start_session; for act in 'echo a >f' 'rm f'; do as a "$act"; quietly commit a; done
        echo user >f; as a 'echo a >>f'; quietly commit a; agtsbx session close s --apply
    )sh",
                  "modified  f");
}

TEST_CASE("large files that are hard links of each other are removed whole") {
    EXPECT_OUTPUT(R"sh(
        mkdir t; truncate -s 5m t/a; ln t/a t/b; agtsbx --stage s -- rm -r t; status agtsbx stage commit s; ls -A | wc -l
    )sh",
                  "0\n0");
}
