# --secret, against a TLS server in a network namespace that each test makes.

load ../support/harness

@test "the server gets the secret from curl, Python and Node, and the sandbox never has it" {
  uses_remote
  needs node
  export API_KEY=hunter2 SSL_CERT_FILE=$T/server.pem
  cat >clients.sh <<'SH'
curl -sH "Authorization: Bearer $API_KEY" https://api.example.test/ https://api.example.test/
curl -su "me:$API_KEY" https://api.example.test/
python3 -c 'import os, urllib.request as r
print(r.urlopen(r.Request("https://api.example.test/", headers={"Authorization": os.environ["API_KEY"]})).read().decode())'
node -e 'fetch("https://api.example.test/", {headers: {Authorization: "token " + process.env.API_KEY}}).then(r => r.text()).then(console.log)'
grep -rls 'hunter[2]' /proc/self/environ /.agtsbx /etc/hosts | wc -l; grep -c 'PRIVATE KEY' "$SSL_CERT_FILE"
SH
  sandbox --profile build --secret API_KEY@api.example.test -e 'API_*' -- sh clients.sh | xargs
  cut -d' ' -f3- "$T/remote.log"
  agtsbx --secret API_KEY@api.example.test --dry-run -- true | cat - "$R" "$T"/log/* | grep -c hunter2

  expect_output <<'END'
hello hello hello hello hello 0 0
Bearer hunter2
Bearer hunter2
Basic bWU6aHVudGVyMg==
hunter2
token hunter2
0
END
}

@test "git clones with it" {
  uses_remote
  needs git
  export TOKEN=hunter2 SSL_CERT_FILE=$T/server.pem
  new_repository "$T/source"
  git clone -q --bare "$T/source" "$T/www/private.git"
  git -C "$T/www/private.git" update-server-info
  agtsbx -r low --secret TOKEN@api.example.test -c 'git clone -q "https://me:$TOKEN@api.example.test/private.git"'
  git -C private log --format=%s
  tail -1 "$T/remote.log" | cut -d' ' -f3-
  grep -c hunter2 private/.git/config

  expect_output <<'END'
first
Basic bWU6aHVudGVyMg==
0
END
}

@test "anywhere else the placeholder is worthless" {
  uses_remote
  export KEY=hunter2 SSL_CERT_FILE=$T/server.pem
  sandbox -r low --secret KEY@api.example.test -c 'send() { curl -sH "Authorization: $KEY" "$@" || echo refused; }
  send https://other.example.test/; send http://api.example.test/; send -k https://203.0.113.10/ -H "Host: api.example.test"
  send https://api.example.test/ -H "Host: other.example.test"; send https://api.example.test/ -X TRACE
  curl -s "https://api.example.test/$KEY" >/dev/null
  [ "$(curl -sd "$KEY" https://api.example.test/)" = "$(printf %s "$KEY" | sha256sum | cut -c1-64)" ] && echo untouched' | xargs
  grep -c hunter2 "$T/remote.log"
  result '.denials[].rule'

  expect_output <<'END'
hello hello hello refused refused untouched
0
--secret: a request names another host --secret: TRACE would send the secret back
END
}

@test "the real server is verified first" {
  uses_remote
  export KEY=hunter2
  send() {
    sandbox -r low --secret "KEY@$1" -c "curl -ksH \"Authorization: \$KEY\" https://$1/"
    result '.denials[].rule'
  }
  send api.example.test
  SSL_CERT_FILE=$T/server.pem send wrong.example.test
  wc -l <"$T/remote.log"

  expect_output <<'END'
--secret: the server's certificate is not trusted: self-signed certificate
--secret: the server's certificate is not trusted: hostname mismatch
0
END
}

@test "replies stream, and large bodies pass whole" {
  uses_remote
  export KEY=hunter2 SSL_CERT_FILE=$T/server.pem
  head -c 5000000 /dev/urandom >body
  agtsbx -r low --secret KEY@api.example.test -- curl -sN https://api.example.test/stream | {
    read -r line
    echo "$line"
    touch "$T/go-on"
    cat
  }
  agtsbx -r low --secret KEY@api.example.test -c 'url=https://api.example.test; sha256sum <body | cut -c1-64
  curl -s --data-binary @body $url; curl -s -X POST -T - $url/ <body; curl -s $url/bytes/5000000 | wc -c' | uniq -c | awk '{ print $1 }' | xargs

  expect_output <<'END'
first
second
3 1
END
}

@test "a body that mentions HTTP fails no request, and brings no secret into a body" {
  uses_remote
  export KEY=hunter2 SSL_CERT_FILE=$T/server.pem
  sandbox -r low --secret KEY@api.example.test -- python3 -c '
import http.client, os, re
link = http.client.HTTPSConnection("api.example.test", timeout=20); link.connect(); link.auto_open = 0
for body in "What does HTTP/1.1 200 OK mean?", "GET / HTTP/1.1\r\n\r\n", "hello", "hello":
    link.request("POST", "/", body, {"Authorization": os.environ["KEY"]}); reply = link.getresponse(); reply.read(); print(reply.status)
def request(line, body="", more=""):
    return f"{line} HTTP/1.1\r\nHost: api.example.test\r\n{more}Content-Length: {len(body)}\r\n\r\n{body}".encode()
# The server leaves the body of a GET unread, so it takes this one for a POST that awaits a body.
smuggled = "POST /smuggled HTTP/1.1\r\nHost: api.example.test\r\nContent-Length: 60\r\n\r\n"
link.sock.sendall(request("GET /bytes/3000000", smuggled) + request("GET /", more="Connection: close\r\nAuthorization: %s\r\n" % os.environ["KEY"]))
replies = link.sock.makefile("rb").read(); print(replies.count(b"200 OK"), replies.count(0), replies.endswith(b"hello\n"))' | xargs
  result .denials
  grep -c '/ hunter2' "$T/remote.log"

  expect_output <<'END'
200 200 200 200 2 3000000 True
[]
5
END
}

@test "malformed TLS or HTTP ends only its own connection" {
  uses_remote
  export KEY=hunter2 SSL_CERT_FILE=$T/server.pem
  sandbox -r low --secret KEY@api.example.test -- python3 -c '
import socket, ssl, urllib.request
host = "api.example.test"; head = b"POST / HTTP/1.1\r\nHost: api.example.test\r\n"
for secure, data in ((False, b"\x16\x03\x01" + bytes(99)), (True, b"\0\r\n\r\n"), (True, head + b"A: " + b"a" * 99999),
                     (True, head + b"Content-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n")):
    connection = socket.create_connection((host, 443), 20)
    connection = ssl.create_default_context().wrap_socket(connection, server_hostname=host) if secure else connection
    try: connection.sendall(data); print(b"HTTP" in connection.recv(99))
    except OSError: print(False)
print(urllib.request.urlopen("https://" + host).status)' | xargs
  result '.outcome, ([.denials[].count] | add)'
  wc -l <"$T/remote.log"

  expect_output <<'END'
False False False False 200
exited 3
1
END
}

@test "a secret that cannot be used is refused, and not repeated" {
  refused 'MISSING is not set' --secret MISSING@a.test -- true
  refused 'for one host' --secret 'HOME@*.a.test' -- true
  KEY=$'a\nb' refused 'several lines' --secret KEY@a.test -- true
  refused 'only sent over TLS' --secret HOME@a.test:80 -- true
  agtsbx --secret KEY=hunter2 -- true 2>&1 | grep -c hunter2

  expect_output <<'END'
refused
refused
refused
refused
0
END
}
