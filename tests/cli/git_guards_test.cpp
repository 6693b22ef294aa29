// Hooks and configuration are protected wherever git takes them from.

#include "support/shell.h"

namespace {

/// Gives a script `locked`, which prints each path whose write is refused as read-only.
std::string with_locked(std::string script) {
    return script.insert(
        script.find_first_not_of(" \n"),
        R"sh(locked() { agtsbx ${OPTIONS:--r low} -- sh -c )sh"
        R"sh('for f; do (echo >>$f) 2>&1 | grep -q Read-only && echo $f; done; echo .' - "$@" | xargs; }; )sh");
}

} // namespace

TEST_CASE("repositories inside the workspace are protected, at any depth and of any kind") {
    EXPECT_OUTPUT(with_locked(R"sh(
        new_repository a/b/c/d/clone; new_repository a/b/c/d/clone/inner; git init -q --bare mirror.git
        git init -q --separate-git-dir "$PWD/apart" leaf; new_repository "$T/main"; git -C "$T/main" config core.hooksPath h; git -C "$T/main" worktree add -q "$PWD/tree"; mkdir tree/h
        cd a/b/c/d; locked clone/file clone/.git/{config,hooks/x,HEAD} clone/inner/.git/config; cd ../../../..
        locked a/b/c/d/clone/.git/config mirror.git/{config,hooks/x} leaf/{.git,file} apart/config tree/{h/x,file}
        OPTIONS='-r medium --rw a' locked a/file a/b/c/d/clone/.git/config
        agtsbx -r low -c 'mv a/b a/x' 2>&1 | grep -c busy
    )sh"),
                  R"(
        clone/.git/config clone/.git/hooks/x clone/inner/.git/config .
        a/b/c/d/clone/.git/config mirror.git/config mirror.git/hooks/x leaf/.git apart/config tree/h/x .
        a/b/c/d/clone/.git/config .
        1)");
}

TEST_CASE("a tool can still replace its own clones") {
    EXPECT_OUTPUT(R"sh(
        new_repository build/_deps/fmt-src; new_repository node_modules/x; agtsbx -r low -c 'rm -r build node_modules'; ls | wc -l
    )sh",
                  "0");
}

TEST_CASE("a stage can remove a nested clone, and cannot change its hooks") {
    EXPECT_OUTPUT(R"sh(
        new_repository gone; new_repository lib; git -C lib config core.hooksPath h; mkdir lib/h
        agtsbx -r low --stage s -c 'rm -rf gone; touch lib/file lib/h/pre-commit'; agtsbx stage commit s --json | jq -c .left_out; ls . lib | xargs
    )sh",
                  R"(
        ["lib/h/pre-commit"]
        .: lib lib: file h)");
}

TEST_CASE(
    "moving a clone in a stage does not destroy its configuration, and a session's patch holds no hook") {
    EXPECT_OUTPUT(R"sh(
        new_repository lib; git -C lib config core.hooksPath h; mkdir lib/h
        start_session; as a 'echo x | tee lib/file lib/h/pre-commit >/dev/null'; agtsbx session diff s --agent-id a | git apply --numstat | cut -f3
        agtsbx --stage s -- mv lib moved; quietly agtsbx stage commit s; grep -c hooksPath lib/.git/config
    )sh",
                  "lib/file\n1");
}

TEST_CASE("files can be renamed and linked through the folders around a clone, also after a gap") {
    EXPECT_OUTPUT(R"sh(
        new_repository .; new_repository src/vendor/lib; touch a; git add a
        agtsbx -r low -c 'git mv a src/a && ln src/a src/vendor/b && touch started; until [ -e go ]; do sleep 0.05; done; git mv src/a c' 2>"$T/err" &
        await ls started; git -C src/vendor/lib config a.b c; await grep -q replaced "$T/err"; touch go; wait $!; echo $?; git ls-files
    )sh",
                  "0\nc");
}

TEST_CASE("a search for repositories that gives up says so" * doctest::skip(!agtsbx::test::as_root())) {
    EXPECT_OUTPUT(R"sh(
        mkdir w; mount -t tmpfs -o size=1m,nr_inodes=21000 none w || exit; cd w
        mkdir -p d{1..100}/e{1..201}; agtsbx -r low -- true 2>&1 | grep -o 'over 20000 folders.*1 levels'
    )sh",
                  "over 20000 folders, so the hooks of a git repository more than 1 levels");
}

TEST_CASE("a clone cannot be kept from the search by closing its folder" *
          doctest::skip(agtsbx::test::as_root())) {
    EXPECT_OUTPUT(R"sh(
        new_repository vendor/lib; chmod 0 vendor
        agtsbx -r low -c 'chmod 755 vendor; echo planted >>vendor/lib/.git/config' 2>&1 | grep -c 'vendor is hidden'
        chmod 755 vendor; grep -c planted vendor/lib/.git/config
    )sh",
                  "1\n0");
}

TEST_CASE("in a subfolder, the hooks that lie there are protected") {
    EXPECT_OUTPUT(with_locked(R"sh(
        new_repository .; mkdir -p web/.husky/_; touch web/more; git config core.hooksPath web/.husky/_; git config include.path ../web/more
        cd web; locked file more .husky/_/pre-commit .husky/pre-commit
    )sh"),
                  "more .husky/_/pre-commit .husky/pre-commit .");
}

TEST_CASE("core.hooksPath is protected wherever git takes it from") {
    EXPECT_OUTPUT(with_locked(R"sh(
        fresh() { cd "$(mktemp -d "$T/r.XXXX")"; git init -q -b main .; mkdir h; }; try() { echo "$(git config core.hooksPath) $(locked file h/x)"; }
        printf '[core]\nhooksPath = h\n' >"$T/more"
        { fresh; git config extensions.worktreeConfig true; git config --worktree core.hooksPath h; try
          fresh; GIT_CONFIG_SYSTEM=$T/more try
          fresh; GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0=core.hooksPath GIT_CONFIG_VALUE_0=h try
          fresh; GIT_CONFIG_PARAMETERS="'a.b'='it'\\''s' 'Core.HooksPath'='h'" try
          fresh; git config 'includeIf.onbranch:mai[n].path' "$T/more"; try
          fresh; git remote add o x; git config 'includeIf.hasconfig:remote.*.url:x.path' "$T/more"; try
          fresh; git config "includeIf.gitdir:$T/**/r.*/.path" "$T/more"; try
          fresh; printf '\xef\xbb\xbf[core]\r\nhooksPath = h\r\n' >"$T/marked"; git config include.path "$T/marked"; try
          fresh; echo '[a][CORE] hookspath="h" ; why' >>.git/config; try
        } | uniq -c | xargs
        fresh; git config includeIf.onbranch:later.path "$T/more"; locked h/x
        fresh; git config includeIf.gitdir:/elsewhere/.path "$T/more"; locked h/x
    )sh"),
                  R"(
        9 h h/x .
        h/x .
        .)");
}

TEST_CASE("each worktree's own hooks, a monitor and a folder of dotfiles are protected") {
    EXPECT_OUTPUT(with_locked(R"sh(
        new_repository .; git config core.hooksPath .; script_at tools/watch '#!/bin/sh'; touch pre-push; git worktree add -q tree; mkdir tree/own
        git config extensions.worktreeConfig true; git -C tree config --worktree core.hooksPath own; git config core.fsmonitor tools/watch
        locked file pre-push tools/{watch,other} tree/{file,own/x} .git/description
        mkdir -p "$T/dotfiles/hooks"; cd "$T/dotfiles"; printf '[core]\nhooksPath = %s/hooks\n' "$PWD" >gitconfig; ln -s "$PWD/gitconfig" ~/.gitconfig
        locked bashrc gitconfig hooks/x
    )sh"),
                  R"(
        pre-push tools/watch tree/own/x .
        gitconfig hooks/x .)");
}

TEST_CASE("a setting that the user's git makes during a run is kept aside, not deleted") {
    EXPECT_OUTPUT(R"sh(
        new_repository .; git config extensions.worktreeConfig true
        agtsbx -r low -c 'touch started; until [ -e go ]; do sleep 0.05; done' & await ls started
        git config --worktree user.name mine; touch go; wait; grep -c mine .git/config.worktree.agtsbx-refused-*
    )sh",
                  "1");
}
