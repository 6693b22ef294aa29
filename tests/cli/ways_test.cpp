// Ways in and out: -c, --code, --out, --home and a scratch workspace.

#include "support/shell.h"

TEST_CASE("arguments arrive as they were given, and only -c goes through a shell") {
    EXPECT_OUTPUT(R"sh(
        agtsbx -- printf '[%s]' 'a b' '' '$HOME' '*' --timeout -- ; echo
        agtsbx -c 'echo "$0 $1"; [[ $BASH ]] && echo bash' name first
        script_at bare 'echo no interpreter line'; agtsbx -- ./bare
    )sh",
                  R"(
        [a b][][$HOME][*][--timeout][--]
        name first
        bash
        no interpreter line)");
}

TEST_CASE("agtsbx can be make's shell") {
    EXPECT_OUTPUT(R"sh(
        needs make
        printf 'all:\n\t@id -u && echo made >f\n' >Makefile; AGTSBX_PROFILE=build make SHELL=agtsbx; cat f
    )sh",
                  R"(
        1000
        made)");
}

TEST_CASE("code in each language gets its arguments and gives its status") {
    EXPECT_OUTPUT(R"sh(
        needs node go rustc
        cd "$T"
        echo 'import sys; print(sys.argv[1]); sys.exit(3)' >a.py
        echo 'console.log(process.argv[2]); process.exit(3)' >a.js
        echo 'echo "$1"; exit 3' >a.sh
        printf '%s\n' 'package main' 'import ("fmt"; "os")' 'func main() { fmt.Println(os.Args[1]); os.Exit(3) }' >a.go
        echo 'fn main() { println!("{}", std::env::args().nth(1).unwrap()); std::process::exit(3) }' >'a b.rs'
        cd "$OLDPWD"
        for file in "$T"/a[.\ ]*; do agtsbx --cpu unlimited --memory 1g --code "$file" -- "${file##*.}"; echo $?; done | xargs
        echo 'fn main() { broken' | agtsbx --language rust --code - 2>&1 | grep -q '^error' && echo 'compile error'
        refused 'needs a compiler' -r high --code "$T/a.go"; ls -A | wc -l
    )sh",
                  R"(
        rs 3 go 3 js 3 py 3 sh 3
        compile error
        refused
        0)");
}

TEST_CASE("the code is read-only wherever it lies, and brings nothing with it") {
    EXPECT_OUTPUT(R"sh(
        echo 'echo changed >"$0" || cat "${0%/*}/beside" || echo alone' | tee a.sh >"$T/a.sh"; echo x >"$T/beside"; chmod 600 "$T/a.sh"
        agtsbx -r low --code a.sh; agtsbx -r high --code "$T/a.sh"; cmp a.sh "$T/a.sh" && echo unchanged
        agtsbx --language bash --code <(echo 'echo substituted')
    )sh",
                  R"(
        alone
        alone
        unchanged
        substituted)");
}

TEST_CASE("--out copies regular files, and follows no link on either side") {
    EXPECT_OUTPUT(R"sh(
        echo victim >"$T/victim"; mkdir "$T/out"; ln -s ../victim "$T/out/report"
        agtsbx --out "$T/out" -c 'cd $AGTSBX_OUT; echo new >report; mkdir -p d/e .git; echo deep >d/e/f; echo x >.git/config
          ln -s /etc/passwd link; mkfifo pipe; chmod 0 d/e/f d/e; exit 4' 2>"$T/err"; echo $?
        cd "$T/out"; find . ! -type d | sort | xargs; cat report d/e/f ../victim | xargs; grep -c 'left out' "$T/err"
    )sh",
                  R"(
        4
        ./d/e/f ./report
        new deep victim
        1)");
}

TEST_CASE("--out cannot be made larger than the temporary space") {
    EXPECT_OUTPUT(R"sh(
        run --tmp-size 1m --out "$T/out" -c 'truncate -s 50m $AGTSBX_OUT/holes'; result '.exit_code, .reason'; ls -A "$T/out" | wc -l
    )sh",
                  R"(
        125 output_lost
        0)");
}

TEST_CASE("a scratch workspace takes writes and keeps none") {
    EXPECT_OUTPUT(R"sh(
        mkdir 'd,e:f'; cd 'd,e:f'; mkdir sub; echo old | tee f sub/g .env >/dev/null
        agtsbx --workspace-mode scratch -c 'echo new >f; rm sub/g; mkdir more; cat f .env; ls' 2>"$T/err" | xargs
        cat f sub/g | xargs; ls | xargs; grep -c discarded "$T/err"
    )sh",
                  R"(
        new f more sub
        old old
        f sub
        1)");
}

TEST_CASE("a kept home belongs to one name, agent and level") {
    EXPECT_OUTPUT(R"sh(
        agtsbx --home cache -c 'echo kept >~/f'
        for options in '--home cache' '--home other' '--home cache -r low' '--home cache -r medium --agent-id a' ''; do
          works agtsbx $options -c 'cat ~/f'
        done | xargs
        echo token >~/.npmrc; agtsbx --home cache --ro ~/.npmrc:'~/.npmrc' -c 'cat ~/.npmrc'
        refused 'is not a name' --home ../x -- true
    )sh",
                  R"(
        yes no no no no
        token
        refused)");
}

TEST_CASE("the command starts in the caller's folder, or in --workdir") {
    EXPECT_OUTPUT(R"sh(
        mkdir -p project/sub; echo x >project/sub/f; echo x >data; echo x >unseen
        agtsbx -r high --ro data -c 'echo "${PWD##*/}" *'; agtsbx --workspace project -- ls; agtsbx --workdir project/sub -- ls
        refused 'no folder' --workdir "$T" -- true
    )sh",
                  R"(
        work data
        project
        f
        refused)");
}

TEST_CASE("the example shows its output and a denial") {
    EXPECT_OUTPUT(R"sh(
        agtsbx -r high --code "$SOURCE/examples/report.sh" --summary 2>&1 | grep -cE '^(agtsbx: denied|Execution Summary|Exit Code: 0|Letters: 57)'
    )sh",
                  "4");
}
