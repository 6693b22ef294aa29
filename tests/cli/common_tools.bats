# Ordinary tools behave inside as they do outside.

load ../support/harness

@test "names, certificates, time zones and alternatives work at every level" {
  probe='
import getpass, grp, os, socket, ssl, time, zoneinfo
print(getpass.getuser(), grp.getgrgid(os.getgid()).gr_name, os.access(os.path.expanduser("~"), os.W_OK),
      socket.gethostbyname(socket.gethostname()), time.tzname[0], ssl.create_default_context().cert_store_stats()["x509_ca"] > 9)'
  for level in low medium high; do TZ=Asia/Tokyo agtsbx -r $level -- python3 -c "$probe"; done | uniq
  agtsbx -c 'echo é b | awk "{ print \$1 }" | wc -m'

  expect_output <<'END'
sandbox sandbox True 127.0.0.1 JST True
2
END
}

@test "a workspace under /tmp, behind a link, with odd characters" {
  real=$(mktemp -d /tmp/agtsbx-test.XXXXXX)
  trap 'rm -r "$real"' EXIT
  odd=$'a b:,é*[x]\n\\'
  mkdir "$real/$odd"
  ln -s "$real/$odd" "$real/link"
  cd "$real/link"
  echo x | tee f >.env
  agtsbx -c 'cat "$PWD/f"; cat .env || echo hidden; echo "${PWD##*/}"; ls /tmp | wc -l' 2>"$T/err" | xargs
  causes <"$T/err"
  PATH=/usr/bin:/bin "$(command -v agtsbx)" -r low -c 'touch /var/tmp/f && ls /var/tmp | cmp - <(echo f) && touch g'
  ls | xargs

  expect_output <<'END'
x hidden link 1
EACCES
f g
END
}

# bats test_tags=root
@test "a file in /etc that is a link to elsewhere can be read" {
  mkdir "$T/etc" "$T/work"
  mount -t overlay -o "lowerdir=/etc,upperdir=$T/etc,workdir=$T/work" none /etc || exit
  echo linked >"$T/real"
  ln -sf "$T/real" /etc/mime.types
  ln -s "$T/real" /etc/anything
  ln -sf "$T/real" /etc/hostname
  agtsbx -- cat /etc/mime.types
  agtsbx -r low -- cat /etc/anything /etc/hostname | xargs

  expect_output <<'END'
linked
linked sandbox
END
}

@test "a virtual environment works wherever it is, without its pip.conf" {
  python3 -m venv --without-pip ~/env
  python3 -m venv --without-pip .venv
  echo token >~/env/pip.conf
  for env in ~/env "$PWD/.venv"; do for level in low high; do
    [ "$(
      # shellcheck source=/dev/null
      . "$env/bin/activate"
      agtsbx -r $level -- python3 -c 'import sys; print(sys.prefix)'
    )" = "$env" ] && echo same
  done; done | xargs
  # shellcheck source=/dev/null
  . ~/env/bin/activate
  attempt agtsbx -r low -- cat ~/env/pip.conf

  expect_output <<'END'
same same same same
ENOENT
END
}

@test "a compiler, a sanitiser and make work at low" {
  needs cc make
  echo 'int main(void) { return 5; }' >a.c
  sandbox -r low -c 'make -s CFLAGS=-fsanitize=address a && ./a'
  result '.exit_code, .denials'

  expect_output <<<'5 []'
}
