"""why_property.py SEED COUNT: draws policies and acts, and holds each answer of `why` against a real run."""

import collections
import json
import os
import random
import shlex
import subprocess
import sys
from pathlib import Path

OUTSIDE = Path(os.environ["T"], "data")
FILES = ["f", ".env", "sub/f", "sub/key.pem", "link", "way-out", "closed", ".git/config", ".git/hooks/h", "new",
         "sub/new", "missing/new", f"{OUTSIDE}/f", f"{OUTSIDE}/deep/f", f"{OUTSIDE}/new", "/tmp/own"]
SYSTEM_FILES = ["/etc/passwd", "/etc/fstab", "/usr/bin/env", "/proc/kallsyms", "/proc/nothing", "/dev/null"]
COMMANDS = ["uname", "uname -r", "id", "curl -V", "az", "./run", "./f", f"{OUTSIDE}/run", "no-such-program",
            "./by-curl -V", "./by-nothing", "/tmp"]
HOSTS = ["api.example.test:80", "api.example.test:8080", "other.example.test:80", "intranet.example.test:80",
         "203.0.113.10:80", "10.99.0.10:80"]
OPTIONS = ["--workspace-mode rw", "--workspace-mode ro", "--workspace-mode none", "--workspace-mode scratch",
           f"--ro {OUTSIDE}", f"--rw {OUTSIDE}/deep", f"--ro {OUTSIDE}/f", "--ro sub", "--rw sub", "--ro .env",
           "--hide **/*.pem", "--hide sub", f"--hide {OUTSIDE}/deep", "--deny uname", "--deny 'uname -r'",
           "--allow-command curl", "--only sh,python3,id", "--allow-net api.example.test", "--network none",
           "--allow-net *.example.test", "--allow-net 10.99.0.0/24", "--ring 2", "--ring 3", "--backend landlock"]
PROBES = {"read": ["sh", "-c", ': <"$0"'], "write": ["sh", "-c", ': >>"$0"'],
          "connect": ["python3", "-c", "import socket, sys; socket.create_connection(sys.argv[1].split(':'), 20)"]}


def agtsbx(*arguments):
    return subprocess.run(["agtsbx", *arguments], capture_output=True, text=True)


def set_the_scene():
    subprocess.run(["git", "init", "-q"], check=True)
    for path in map(Path, FILES):
        if path.name in ("f", ".env", "key.pem", "h", "closed"):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text("text")
    scripts = {"run": "/bin/sh", OUTSIDE / "run": "/bin/sh", "by-curl": "/usr/bin/curl -V", "by-nothing": "/nothing"}
    for script, interpreter in scripts.items():
        Path(script).write_text(f"#!{interpreter}")
        os.chmod(script, 0o755)
    os.chmod("closed", 0)
    os.symlink("sub/key.pem", "link")
    os.symlink(OUTSIDE / "f", "way-out")


def really_works(options, act):
    done = agtsbx(*options, "--", *PROBES.get(act[0], []), *act[1:])
    for made in ("new", "sub/new", OUTSIDE / "new"):
        Path(made).unlink(missing_ok=True)
    return done.returncode == 0


def draw_act(draw):
    kind = draw.choice(["read", "read", "write", "write", "exec", "connect"])
    subjects = {"read": FILES + SYSTEM_FILES, "write": FILES, "exec": COMMANDS, "connect": HOSTS}[kind]
    return [kind, *shlex.split(draw.choice(subjects))]


def main():
    set_the_scene()
    draw = random.Random(int(sys.argv[1]))
    seen = collections.Counter()
    for _ in range(int(sys.argv[2])):
        level = draw.choice(["low", "low", "medium", "medium", "high"])
        options = shlex.split(" ".join(["-r", level, *draw.sample(OPTIONS, draw.randint(0, 3))]))
        act = draw_act(draw)
        answer = agtsbx("why", "--json", *options, *act)
        ruling = json.loads(answer.stdout or '{"allowed": false, "hint": null}')
        seen[act[0], answer.returncode] += 1
        if really_works(options, act) != ruling["allowed"]:
            print("wrong answer:", options, act, ruling)
        elif ruling["hint"] and really_works(options + shlex.split(ruling["hint"]), act) == ruling["allowed"]:
            print("wrong hint:", options, act, ruling)
    print("each act was both allowed and denied:", all(seen[kind, n] for kind in ["exec", *PROBES] for n in (0, 1)))


main()
