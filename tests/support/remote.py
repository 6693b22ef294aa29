"""The far side of the network tests: remote.py FOLDER. Each request is noted in FOLDER/remote.log.

HTTP on 80 and 8080, and HTTPS on 443: /stream, /bytes/N, a POST's hash, and files from FOLDER/www.
Port 7000 answers with the length of what it got, once that has ended. 7001 echoes. 3128 is a proxy. 53 is DNS,
which never answers for names under silent.test.
"""

import hashlib
import socket
import ssl
import struct
import sys
import time
from functools import partial
from http.server import SimpleHTTPRequestHandler
from pathlib import Path
from socketserver import BaseRequestHandler, StreamRequestHandler, ThreadingTCPServer, UDPServer
from threading import Thread

FOLDER = Path(sys.argv[1])
ZONE = {"dns.example.test": "203.0.113.10", "rebound.example.test": "127.0.0.1"}


def note(*words):
    with open(FOLDER / "remote.log", "a") as log:
        print(*words, file=log)


class Web(SimpleHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def answer(self, text):
        self.send_response(200)
        self.send_header("Content-Length", str(len(text)))
        self.end_headers()
        self.wfile.write(text)

    def do_GET(self):
        note(self.headers["Host"], self.path, self.headers["Authorization"] or "-")
        if self.path == "/":
            self.answer(b"hello\n")
        elif self.path.startswith("/bytes/"):
            self.answer(bytes(int(self.path[7:])))
        elif self.path == "/stream":
            self.send_response(200)
            self.send_header("Connection", "close")
            self.end_headers()
            self.wfile.write(b"first\n")
            for _ in range(400):
                if (FOLDER / "go-on").exists():
                    self.wfile.write(b"second\n")
                    return
                time.sleep(0.05)
        elif self.path.startswith("/private.git") and not self.headers["Authorization"]:
            self.send_response(401)
            self.send_header("WWW-Authenticate", 'Basic realm="test"')
            self.send_header("Content-Length", "0")
            self.end_headers()
        else:
            super().do_GET()

    def do_POST(self):
        body = b"" if self.headers["Transfer-Encoding"] else self.rfile.read(int(self.headers["Content-Length"]))
        while self.headers["Transfer-Encoding"] and (chunk := self.rfile.read(int(self.rfile.readline(), 16) + 2)[:-2]):
            body += chunk
        note(self.headers["Host"], self.path, self.headers["Authorization"] or "-")
        self.answer(hashlib.sha256(body).hexdigest().encode() + b"\n")

    def log_message(self, *_):
        pass


class Count(StreamRequestHandler):
    def handle(self):
        while (FOLDER / "stall").exists():
            time.sleep(0.05)
        length = len(self.rfile.read())
        note("counted", length)
        self.wfile.write(b"%d\n" % length)


def copy(source, sink):
    while piece := source.recv(65536):
        sink.sendall(piece)
    sink.shutdown(socket.SHUT_WR)


class Echo(BaseRequestHandler):
    def handle(self):
        copy(self.request, self.request)


class Proxy(StreamRequestHandler):
    def handle(self):
        head = [line.decode().strip() for line in iter(self.rfile.readline, b"\r\n")]
        note("proxy", *head[0].split()[:2], *(line for line in head if line.startswith("Proxy-Authorization")))
        if "forbidden" in head[0]:
            self.wfile.write(b"HTTP/1.1 403 Forbidden\r\n\r\n")
            return
        server = socket.create_connection(("127.0.0.1", int(head[0].split()[1].split(":")[-1])))
        self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
        Thread(target=copy, args=(self.request, server), daemon=True).start()
        copy(server, self.request)


class Names(BaseRequestHandler):
    def handle(self):
        query, server = self.request
        labels, at = [], 12
        while query[at]:
            labels.append(query[at + 1:at + 1 + query[at]].decode())
            at += query[at] + 1
        name = ".".join(labels).lower()
        note("dns", name)
        if name.endswith(".silent.test"):
            return
        found = name in ZONE and query[at + 2] == 1
        record = b"\xc0\x0c" + struct.pack("!HHIH", 1, 1, 60, 4) + socket.inet_aton(ZONE[name]) if found else b""
        header = query[:2] + struct.pack("!5H", 0x8180 if name in ZONE else 0x8183, 1, found, 0, 0)
        server.sendto(header + query[12:at + 5] + record, self.client_address)


class Server(ThreadingTCPServer):
    address_family = socket.AF_INET6
    request_queue_size = 4096
    daemon_threads = True

    def handle_error(self, *_):
        if sys.exc_info()[0] is ConnectionResetError and self.server_address[1] == 7000:
            note("reset")


class TlsServer(Server):
    def finish_request(self, request, address):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(FOLDER / "server.pem", FOLDER / "server.key")
        with context.wrap_socket(request, server_side=True) as wrapped:
            super().finish_request(wrapped, address)


web = partial(Web, directory=FOLDER / "www")
servers = [Server(("::", port), handler) for port, handler in
           ((80, web), (8080, web), (7000, Count), (7001, Echo), (3128, Proxy))]
for each in *servers, TlsServer(("::", 443), web), UDPServer(("", 53), Names):
    Thread(target=each.serve_forever).start()
(FOLDER / "remote.ready").touch()
