"""saga_api.py LOG: answers POSTs on loopback, and logs each path with its idempotency key. Prints its port."""

import sys
from http.server import BaseHTTPRequestHandler, HTTPServer

seen = set()


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        with open(sys.argv[1], "a") as log:
            print(self.path, self.headers["Idempotency-Key"], file=log)
        fails = self.path.endswith("/broken") or (self.path.endswith("/flaky") and self.path not in seen)
        seen.add(self.path)
        self.send_response(500 if fails else 204)
        self.end_headers()


server = HTTPServer(("127.0.0.1", 0), Handler)
print(server.server_port, flush=True)
server.serve_forever()
