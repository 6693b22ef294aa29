"""Traffic through the gateway, in a network namespace of its own with the server on its loopback."""

import os
import socket
import statistics
import subprocess
import sys
import threading
from pathlib import Path

SERVER = ("203.0.113.10", 7000)
BULK_BYTES = 1 << 30
OWN_SOURCE = Path(__file__).read_bytes() if __name__ != "__main__" else b""  # --user may not be able to read it.
CLIENT = f"""
import socket, statistics, time
def connection():
    start = time.perf_counter()
    with socket.create_connection({SERVER}) as server:
        server.send(b"p"); server.recv(1)
        return time.perf_counter() - start
def bulk():
    start, buffer = time.perf_counter(), bytearray(1 << 18)
    with socket.create_connection({SERVER}) as server:
        server.send(b"b")
        return sum(iter(lambda: server.recv_into(buffer), 0)) / (time.perf_counter() - start)
print(statistics.median(connection() for _ in range(500)) * 1000, bulk() / 1e6)
"""


def serve(listener: socket.socket) -> None:
    block = bytes(1 << 18)
    while True:
        with listener.accept()[0] as client:
            if client.recv(1) == b"p":
                client.send(b"p")
                continue
            for _ in range(BULK_BYTES // len(block)):
                client.sendall(block)


def measure(agtsbx: str) -> None:
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    subprocess.run(["ip", "address", "add", SERVER[0], "dev", "lo"], check=True)
    threading.Thread(target=serve, args=(socket.create_server(SERVER),), daemon=True).start()
    through = [agtsbx, "--cpu", "unlimited", "--allow-net", f"{SERVER[0]}:{SERVER[1]}", "--"]
    client = ["python3", "-c", CLIENT]
    outputs = [subprocess.check_output(command).split() for command in [client, through + client] * 5]
    direct_ms, direct_rate = (statistics.median(map(float, figures)) for figures in zip(*outputs[0::2]))
    ms, rate = (statistics.median(map(float, figures)) for figures in zip(*outputs[1::2]))
    print(f"a connection and a round trip: {direct_ms:.2f} ms direct, {ms:.2f} ms through the gateway")
    print(f"a gigabyte: {direct_rate:.0f} MB/s direct, {rate:.0f} MB/s through the gateway, {rate / direct_rate:.2f}")


def report_gateway(agtsbx: str, _rounds: int) -> None:
    own_user = [] if os.getuid() == 0 else ["--map-current-user", "--keep-caps"]
    subprocess.run(["unshare", *own_user, "--net", "python3", "-", agtsbx], input=OWN_SOURCE, check=True)


if __name__ == "__main__":
    measure(sys.argv[1])
