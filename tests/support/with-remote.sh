#!/bin/bash
# with-remote.sh COMMAND...: runs the command with remote.py behind a veth pair. It needs network, mount
# and PID namespaces of its own. The far side is 203.0.113.10 and 2001:db8::10, which are documentation
# addresses and stand for public ones, and 10.99.0.10.
set -eu
ulimit -n "$(ulimit -Hn)"
install -m 666 /dev/null "$T/remote.log"
install -m 777 -d "$T/www"
openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test -keyout "$T/server.key" \
  -out "$T/server.pem" -addext subjectAltName=DNS:api.example.test,DNS:other.example.test 2>/dev/null

unshare --net python3 "$(dirname "$0")/remote.py" "$T" &
until [ -e "$T/remote.ready" ]; do kill -0 $! && sleep 0.02; done
ip link add near type veth peer name far netns $!
configure() {
  printf '%s\n' "address add 203.0.113.$2/24 dev $1" "address add 10.99.0.$2/24 dev $1" \
    "address add 2001:db8::$2/64 dev $1 nodad" "link set $1 up" "link set lo up"
}
configure near 1 | ip -batch -
configure far 10 | nsenter --net --target $! ip -batch -

printf '%s\n' '127.0.0.1 localhost' '203.0.113.10 api.example.test Other.Example.Test wrong.example.test' \
  '10.99.0.10 intranet.example.test' '2001:db8::10 six.example.test' '203.0.113.1 own.example.test' >"$T/hosts"
printf '%s\n' 'nameserver 203.0.113.10' 'search corp.example.test' >"$T/resolv.conf"
mount --bind "$T/hosts" /etc/hosts
mount --bind "$T/resolv.conf" /etc/resolv.conf
"$@"
