// What an earlier run may have left in the workspace steers nothing.

#include "support/shell.h"

TEST_CASE("a link inside the workspace lifts no cover") {
    EXPECT_OUTPUT(R"sh(
        git init -q .; echo SECRET=1 >.env; echo 'echo fine' >real.sh
        ln -s .git/config out.log; ln -s .git/hooks dist; ln -s .env data; ln -s .env x.sh; ln -s real.sh link.sh
        for option in '--output-file out.log' '--out dist' '--rw dist' '--code x.sh'; do
          refused 'an earlier run could have made' $option -- true
        done | xargs
        works agtsbx --ro data -- cat data; works agtsbx -r high --ro data -- cat data; agtsbx --code link.sh
    )sh",
                  R"(
        refused refused refused refused
        no
        no
        fine)");
}

TEST_CASE("links beside the workspace and in --rw paths are not trusted either") {
    EXPECT_OUTPUT(R"sh(
        mkdir ~/keys "$T/cache"; ln -s ~/keys package; ln -s ~/victim "$T/cache/log"
        refused 'could have made' --workspace package -- true
        refused 'could have made' --rw "$T/cache" --output-file "$T/cache/log" -- true
        works agtsbx --workspace ~/keys --output-file "$T/cache/log" -- true
    )sh",
                  R"(
        refused
        refused
        yes)");
}

TEST_CASE("--out writes none of agtsbx's own files, and survives a clean step") {
    EXPECT_OUTPUT(R"sh(
        echo 'extends: low' >p.yaml; export AGTSBX_PROFILE_DIR=$PWD/profiles
        agtsbx --profile ./p.yaml --log-dir logs --out . -c 'cd $AGTSBX_OUT; mkdir logs profiles; tee p.yaml logs/x profiles/x fine <<<x' >/dev/null
        cat p.yaml fine | xargs; find logs profiles -name x | wc -l
        agtsbx -r low --out dist -c 'rmdir dist; echo result >$AGTSBX_OUT/f'; cat dist/f
    )sh",
                  R"(
        extends: low x
        0
        result)");
}

TEST_CASE("a folder that was closed does not let a cover lapse") {
    EXPECT_OUTPUT(R"sh(
        git init -q .; mkdir d; echo key >d/k.pem
        for mode in 0 311; do for pattern in d/k.pem '**/*.pem'; do
          chmod $mode d; works agtsbx -r low --hide "$pattern" -c 'chmod 755 d; cat d/k.pem'
        done; done | xargs
        chmod 755 d; chmod 0 .git; works agtsbx -r low -c 'chmod 755 .git; touch .git/hooks/x'; chmod 755 .git
    )sh",
                  R"(
        no no no no
        no)");
}

TEST_CASE("hiding follows a folder to its destination") {
    EXPECT_OUTPUT(R"sh(
        echo x | tee secret .env other >/dev/null
        for file in secret .env other; do works agtsbx -r high --ro .:/app --hide secret -- cat /app/$file; done | xargs
        works agtsbx --ro .:/app --hide /app/secret -- cat /app/secret
    )sh",
                  R"(
        no no yes
        no)");
}

TEST_CASE("a read-only path is not freed by renaming a folder above it") {
    EXPECT_OUTPUT(R"sh(
        mkdir -p conf/prod free; echo good >conf/prod/a
        agtsbx -r low --ro conf/prod -c 'mv conf other; mkdir -p conf/prod; echo bad >conf/prod/a; mv free moved'; cat conf/prod/a; ls | xargs
    )sh",
                  R"(
        good
        conf moved)");
}

TEST_CASE("linked hooks and a global hooks path are guarded") {
    EXPECT_OUTPUT(R"sh(
        git init -q .; mkdir scripts hooks; touch scripts/check; ln -s ../../scripts/check .git/hooks/pre-commit; git config --global core.hooksPath hooks
        for file in scripts/check hooks/pre-push scripts/other; do works agtsbx -r low -c "echo x >$file"; done | xargs
    )sh",
                  "no no yes");
}

TEST_CASE("a guarded path outside git's folder is moved aside, not lost") {
    EXPECT_OUTPUT(R"sh(
        git init -q .; git config include.path ../notes
        agtsbx -r low -c 'echo work >notes; cp .git/HEAD .'; ls | sed 's/-[0-9]*$//' | xargs; cat notes.*
    )sh",
                  R"(
        HEAD.agtsbx-refused notes.agtsbx-refused
        work)");
}

TEST_CASE("the Landlock back end puts back hooks and configuration") {
    EXPECT_OUTPUT(R"sh(
        git init -q .; script_at .git/hooks/pre-push 'exit 0'; ln -s pre-push .git/hooks/pre-rebase; cp -a .git "$T/before"
        for act in 'touch f' 'echo x >.git/hooks/pre-commit' 'git config core.pager evil' 'rm -r .git/hooks' 'chmod -x .git/hooks/pre-push' \
                   'mv .git other; echo x >>other/config; ln -s other .git'; do
          run --backend landlock -r low -c "$act"
          echo "$(result '[.denials[].subject | split("/")[-1]]')" "$(works diff -r --no-dereference .git/hooks "$T/before/hooks")" \
            "$(works cmp .git/config "$T/before/config")" "$(works test -x .git/hooks/pre-push)"
        done
        grep -c evil other/config.agtsbx-refused-*
    )sh",
                  R"(
        [] yes yes yes
        ["hooks"] yes yes yes
        ["config"] yes yes yes
        ["hooks"] yes yes yes
        ["hooks"] yes yes yes
        ["config","hooks"] yes yes yes
        1)");
}

TEST_CASE("the Landlock back end puts back a worktree's link to its repository") {
    EXPECT_OUTPUT(R"sh(
        new_repository "$T/main"; git -C "$T/main" worktree add -q "$PWD/tree"; cd tree; cp .git "$T/before"
        agtsbx --backend landlock -r low -c 'echo "gitdir: mine" >.git'; works cmp .git "$T/before"
    )sh",
                  "yes");
}
