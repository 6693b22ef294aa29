// Ordinary tools behave inside as they do outside.

#include "support/shell.h"

TEST_CASE("names, certificates, time zones and alternatives work at every level") {
    EXPECT_OUTPUT(R"sh(
        probe='
        import getpass, grp, os, socket, ssl, time, zoneinfo
        print(getpass.getuser(), grp.getgrgid(os.getgid()).gr_name, os.access(os.path.expanduser("~"), os.W_OK),
              socket.gethostbyname(socket.gethostname()), time.tzname[0], ssl.create_default_context().cert_store_stats()["x509_ca"] > 9)'
        for level in low medium high; do TZ=Asia/Tokyo agtsbx -r $level -- python3 -c "$probe"; done | uniq
        agtsbx -c 'echo é b | awk "{ print \$1 }" | wc -m'
    )sh",
                  R"(
        sandbox sandbox True 127.0.0.1 JST True
        2)");
}

TEST_CASE("a workspace under /tmp, behind a link, with odd characters") {
    EXPECT_OUTPUT(R"sh(
        real=$(mktemp -d /tmp/agtsbx-test.XXXXXX); trap 'rm -r "$real"' EXIT
        odd=$'a b:,é*[x]\n\\'; mkdir "$real/$odd"; ln -s "$real/$odd" "$real/link"; cd "$real/link"; echo x | tee f >.env
        agtsbx -c 'cat "$PWD/f"; cat .env || echo hidden; echo "${PWD##*/}"; ls /tmp | wc -l' | xargs
        PATH=/usr/bin:/bin "$(command -v agtsbx)" -r low -c 'touch /var/tmp/f && ls /var/tmp | cmp - <(echo f) && touch g'; ls | xargs
    )sh",
                  R"(
        x hidden link 1
        f g)");
}

TEST_CASE("a file in /etc that is a link to elsewhere can be read" *
          doctest::skip(!agtsbx::test::as_root())) {
    EXPECT_OUTPUT(R"sh(
        mkdir "$T/etc" "$T/work"; mount -t overlay -o "lowerdir=/etc,upperdir=$T/etc,workdir=$T/work" none /etc || exit
        echo linked >"$T/real"; ln -sf "$T/real" /etc/mime.types; ln -s "$T/real" /etc/anything; ln -sf "$T/real" /etc/hostname
        agtsbx -- cat /etc/mime.types; agtsbx -r low -- cat /etc/anything /etc/hostname | xargs
    )sh",
                  R"(
        linked
        linked sandbox)");
}

TEST_CASE("a virtual environment works wherever it is, without its pip.conf") {
    EXPECT_OUTPUT(R"sh(
        python3 -m venv --without-pip ~/env; python3 -m venv --without-pip .venv; echo token >~/env/pip.conf
        for env in ~/env "$PWD/.venv"; do for level in low high; do
          [ "$(. "$env/bin/activate"; agtsbx -r $level -- python3 -c 'import sys; print(sys.prefix)')" = "$env" ] && echo same
        done; done | xargs
        . ~/env/bin/activate; works agtsbx -r low -- cat ~/env/pip.conf
    )sh",
                  R"(
        same same same same
        no)");
}

TEST_CASE("signals reach the command, but not one that the caller ignores") {
    EXPECT_OUTPUT(R"sh(
        for signal in TERM INT HUP USR1; do
          agtsbx -r low -c "trap 'exit 7' $signal; touch ready; sleep 30 & wait" & await rm ready
          kill -$signal $!; wait $!; echo $?
        done | xargs
        nohup agtsbx -r low -c 'touch ready; sleep 30' & await rm ready; kill -HUP $!; kill -TERM $!; wait $!; echo $?
        (trap '' PIPE CHLD; agtsbx -- grep -cE '^Sig(Ign|Blk):.0+$' /proc/self/status)
    )sh",
                  R"(
        7 7 7 7
        143
        2)");
}

TEST_CASE("after TERM the command's children may clean up") {
    EXPECT_OUTPUT(R"sh(
        agtsbx -r low -c '(trap "sleep 0.1; touch cleaned; exit" TERM; touch ready; sleep 30 & wait); true' & await rm ready
        kill $!; wait $!; echo $? *
    )sh",
                  "143 cleaned");
}

TEST_CASE("a broken pipe ends the command quietly") {
    EXPECT_OUTPUT(R"sh(
        for level in medium high; do agtsbx -r $level -- yes 2>"$T/err" | head -1; echo "${PIPESTATUS[0]}" "$(wc -c <"$T/err")"; done | xargs
    )sh",
                  "y 141 0 y 141 0");
}

TEST_CASE("the reader sees the end of output when the command closes it") {
    EXPECT_OUTPUT(R"sh(
        agtsbx -r low -c 'exec >&-; until [ -e seen ]; do sleep 0.05; done' | { cat; touch seen; }; echo "${PIPESTATUS[0]}"
    )sh",
                  "0");
}

TEST_CASE("input that the command does not read is left unread") {
    EXPECT_OUTPUT(R"sh(
        printf 'a\nb\nc\n' >"$T/in"; chmod 600 "$T/in"
        steps() { agtsbx -- true; agtsbx -c 'read -r line; echo "in:$line"'; agtsbx -r high -c 'read -r line; echo "in:$line"'; cat; }
        steps <"$T/in" | xargs; cat "$T/in" | steps | xargs
        agtsbx -c 'cat /dev/stdin | wc -l; chmod 666 /dev/stdin' <"$T/in"; stat -c %a "$T/in"
    )sh",
                  R"(
        in:a in:b c
        in:a in:b c
        3
        600)");
}

TEST_CASE("output to a file keeps its order and its place, and cannot be truncated") {
    EXPECT_OUTPUT(R"sh(
        { echo 1; agtsbx -c 'echo 2; echo 3 >&2; echo 4 >/dev/stdout; echo 5 >/dev/stderr'; echo 6; } >"$T/out" 2>&1; xargs <"$T/out"
        agtsbx -- echo lost >/dev/full; echo $?; agtsbx -- echo closed <&- 2>&-
    )sh",
                  R"(
        1 2 3 4 5 6
        1
        closed)");
}

TEST_CASE("a network socket as a standard stream reaches the command only as a pipe") {
    EXPECT_OUTPUT(R"sh(
        python3 -c '
        import socket, subprocess
        server = socket.create_server(("127.0.0.1", 0)); client = socket.create_connection(server.getsockname()); peer = server.accept()[0]
        client.sendall(b"hello\n"); client.shutdown(socket.SHUT_WR)
        subprocess.run(["agtsbx", "-c", "cat; stat -Lc %F /dev/stdin /dev/stdout"], stdin=peer, stdout=peer); peer.close()
        print(*client.makefile().read().split())'
    )sh",
                  "hello fifo fifo");
}

TEST_CASE("a compiler, a sanitiser and make work at low") {
    EXPECT_OUTPUT(R"sh(
        needs cc make
        echo 'int main(void) { return 5; }' >a.c
        run -r low -c 'make -s CFLAGS=-fsanitize=address a && ./a'; result '.exit_code, .denials'
    )sh",
                  "5 []");
}
