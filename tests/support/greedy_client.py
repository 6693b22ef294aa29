"""What one agent can do to a server: greedy_client.py CASE URL SERVER_PID TOKEN OTHER_TOKEN."""

import collections
import http.client
import json
import os
import re
import signal
import socket
import sys
from urllib.parse import urlsplit

CASE, URL, SERVER, GREEDY, OTHER = sys.argv[1:]
MIB = 1 << 20
# Each byte takes six in JSON, so the result has 12 MiB.
LARGE = {"command": "head -c 1048576 /dev/zero; head -c 1048576 /dev/zero >&2"}
QUEUED = {"command": ["true"], "wait": False}
held = []


def send(token, path, body=None, size=0):
    """Sends a request, padded to a size, and reads nothing."""
    connection = http.client.HTTPConnection(urlsplit(URL).netloc, timeout=60)
    held.append(connection)
    connection.request("POST" if body else "GET", path, body and json.dumps(body).ljust(size),
                       {"Authorization": f"Bearer {token}"})
    return connection


def call(token, path, body=None, size=0):
    connection = send(token, path, body, size)
    response = connection.getresponse()
    answer = json.load(response)
    connection.close()
    return response.status, answer


def begin_upload(token):
    """Sends a request whose body lacks its last byte."""
    connection = socket.create_connection(("127.0.0.1", urlsplit(URL).port), 60)
    held.append(connection)
    connection.sendall(f"POST /v1/runs HTTP/1.1\r\nAuthorization: Bearer {token}\r\nContent-Length: 21\r\n\r\n".encode()
                       + b'{"command": ["true"]')
    return connection


def peak_mib():
    with open(f"/proc/{SERVER}/status") as status:
        return next(int(line.split()[1]) for line in status if line.startswith("VmHWM")) // 1024


def tally(items):
    return " ".join(f"{count}x{item}" for item, count in sorted(collections.Counter(items).items()))


def same_result():
    path = "/v1/runs/" + call(GREEDY, "/v1/runs", LARGE)[1]["id"]
    unread = [connection.getresponse() for connection in [send(GREEDY, path) for _ in range(30)]]
    print(tally(response.status for response in unread), "small" if peak_mib() < 100 else peak_mib())
    print(len(json.load(unread[-1])["stdout"]))


def different_results():
    unread = [send(GREEDY, "/v1/runs", LARGE).getresponse() for _ in range(7)]
    print(tally(response.status for response in unread))
    last = json.load(unread.pop())
    print(last["exit_code"], len(last["stdout"]), last["stdout_truncated"], call(GREEDY, "/v1/runs/" + last["id"])[0])
    print(len(call(OTHER, "/v1/runs", LARGE)[1]["stdout"]))
    print(tally(len(json.load(response)["stdout"]) for response in unread))
    print(len(call(GREEDY, "/v1/runs/" + last["id"])[1]["stdout"]))


def kept_results():
    others = call(OTHER, "/v1/runs", {"command": "printf mine"})[1]["id"]
    own = [call(GREEDY, "/v1/runs", LARGE)[1]["id"] for _ in range(6)]
    print(call(OTHER, "/v1/runs/" + others)[1].get("stdout"), call(GREEDY, "/v1/runs/" + others)[0])
    print(*("stdout" in call(GREEDY, "/v1/runs/" + run_id)[1] for run_id in own[:2]))


def queued_requests():
    print(tally(call(GREEDY, "/v1/runs", QUEUED, 8 * MIB)[0] for _ in range(9)))
    print(call(GREEDY, "/v1/runs", QUEUED)[0], call(OTHER, "/v1/runs", QUEUED, MIB)[0])


def queued_runs():
    print(tally(call(GREEDY, "/v1/runs", QUEUED)[0] for _ in range(14)), call(OTHER, "/v1/runs", QUEUED)[0])


def connections():
    upload = begin_upload(OTHER)
    for _ in range(32):
        begin_upload(GREEDY)
        call(OTHER, "/v1/token")  # By now the server has read the head of each upload.
    status, answer = call(GREEDY, "/v1/token")
    print(status, answer.get("message"))
    for _ in range(70):
        begin_upload(GREEDY)
    call(OTHER, "/v1/token")
    upload.sendall(b"}")
    print(upload.makefile().readline().strip())


def slow_requests():
    """All requests are there at once. The metrics tell how many of the slow ones were answered first."""
    os.kill(int(SERVER), signal.SIGSTOP)
    for _ in range(15):
        send(GREEDY, "/v1/runs/unknown")
    last = send(OTHER, "/metrics")
    os.kill(int(SERVER), signal.SIGCONT)
    answered = re.search(r'code="404"} (\d+)', last.getresponse().read().decode())
    print("overtakes" if not answered or int(answered[1]) < 15 else "comes last")


globals()[CASE]()
