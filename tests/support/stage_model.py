"""stage_model.py SEED STEPS: holds seeded random acts on three stages of one workspace against a simple model.

In the model a stage remembers each write, and what the real file held when the path was first written. No write
of a finished run, of the user or of a successful commit may ever disappear.
"""

import collections
import itertools
import json
import os
import random
import subprocess
import sys
from pathlib import Path

STAGES = ["s", "t", "u"]
PATHS = ["a", "b", "c", "d/p", "d/q", "d/e/r"]
FIXED = {"d/e/keep": "0"}  # git apply would remove folders that it empties.
ORIGINAL = {path: "0" for path in PATHS[::2]}
LISTING = 'for f in $(find . -path ./state -prune -o -type f -print); do echo "${f#./} $(cat $f)"; done'
STATE = Path(os.environ["AGTSBX_STATE_DIR"])

Write = collections.namedtuple("Write", "text base")
real, stages, seen = dict(ORIGINAL), {}, set()
chance = random.Random(int(sys.argv[1]))


def start(*arguments, before=()):
    return subprocess.Popen([*before, "agtsbx", *arguments], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def agtsbx(*arguments):
    process = start(*arguments)
    output, errors = process.communicate()
    assert process.returncode == 0, (arguments, output, errors)
    return output


def files_in(listing):
    files = dict(line.split() for line in listing.splitlines())
    assert FIXED.items() <= files.items(), files
    return {path: text for path, text in files.items() if path not in FIXED}


def real_files():
    return files_in(subprocess.check_output(["sh", "-c", LISTING], text=True))


def with_writes(files, name):
    files = {**files, **{path: write.text for path, write in stages[name].items()}}
    return {path: text for path, text in files.items() if text is not None}


def pending(name, files):
    return {path for path, write in stages[name].items() if write.text != files.get(path)}


def conflicts(name, files):
    return {path for path in pending(name, files) if stages[name][path].base != files.get(path)}


def stored(name):
    folder = STATE / "stages/v1" / name
    found = [folder / "notes", *(folder / "files/upper").rglob("*")]
    return {path: path.read_bytes() if path.is_file() else None for path in found}


def look(name):
    before = stored(name)
    assert {change["path"] for change in json.loads(agtsbx("stage", "diff", name, "--json"))} == pending(name, real)
    assert stored(name) == before


def edit_outside(path, text):
    Path(path).unlink(missing_ok=True)
    real.pop(path, None)
    if text is not None:
        Path(path).write_text(text + "\n")
        real[path] = text


def write_in_model(name, path, text):
    writes = stages.setdefault(name, {})
    if text is not None or path in with_writes(real, name):
        writes[path] = Write(text, writes[path].base if path in writes else real.get(path))
        if text is None and path not in real:
            del writes[path]
    return f"echo {text} >{path}" if text else f"rm -f {path}"


def run(name, act):
    listing = agtsbx("--stage", name, "-c", f"{act}; {LISTING}")
    stages[name] = {path: write for path, write in stages[name].items()
                    if not write.text == write.base == real.get(path)}
    assert files_in(listing) == with_writes(real, name), (name, listing, stages[name])


def run_and_kill(name, act):
    process = start("--stage", name, "-c", f"{act}; echo written; sleep 30")
    assert process.stdout.readline() == "written\n"
    process.kill()
    process.communicate()
    agtsbx("stage", "diff", name, "--json")
    run(name, "true")
    seen.add("killed runs")


def apply_patch(name):
    if pending(name, real):
        subprocess.run(["git", "apply"], input=agtsbx("stage", "diff", name), text=True, check=True)
        patched = with_writes(real, name)
        real.clear()
        real.update(patched)
        look(name)
        seen.add("patches")


def after_commits(order):
    files = dict(real)
    for name in order:
        if conflicts(name, files):
            return None
        files = with_writes(files, name)
    return files


def judge_commits(statuses):
    """The winners must have gone one after another, each whole, and each loser must have had a reason."""
    assert set(statuses.values()) <= {0, 1}, statuses
    winners = [name for name, status in statuses.items() if status == 0]
    now = real_files()
    assert now in [after_commits(order) for order in itertools.permutations(winners)], (statuses, stages, real, now)
    for loser in statuses.keys() - winners:
        is_beaten = any(stages[loser].keys() & stages[winner].keys() for winner in winners)
        assert is_beaten or conflicts(loser, real), (statuses, stages, real)
        seen.add("conflicts")
    real.clear()
    real.update(now)
    for name in statuses:
        if name not in winners and chance.random() < 0.6:
            agtsbx("stage", "discard", name)
        elif name not in winners:
            continue
        del stages[name]


def status_of(process):
    process.communicate()
    return process.returncode


def commit_at_once(names):
    processes = {name: start("stage", "commit", name) for name in names}
    judge_commits({name: status_of(process) for name, process in processes.items()})


def commit_and_kill(name, *others):
    call = chance.choice(["renameat,renameat2", "syncfs", "mkdirat"])
    tracer = ["strace", "-f", "-qq", "-o", "/dev/null", "-e", f"trace={call}",
              "-e", f"inject={call}:signal=KILL:when={chance.randint(1, 2)}"]
    status = status_of(start("stage", "commit", name, before=tracer))
    statuses = {other: status_of(start("stage", "commit", other)) for other in others}
    if status not in (0, 1):
        status = status_of(start("stage", "commit", name))
        seen.add("killed commits")
    judge_commits({name: status, **statuses})


Path("d/e").mkdir(parents=True)
for file, content in {**ORIGINAL, **FIXED}.items():
    Path(file).write_text(content + "\n")

for step in range(1, int(sys.argv[2]) + 1):
    stage, target, value = chance.choice(STAGES), chance.choice(PATHS), chance.choice([str(step), str(step), None])
    kind = chance.choices(["run", "read", "kill", "look", "patch", "edit", "revert", "commit", "crash"],
                          [10, 2, 1, 2, 3, 1, 3, 2, 2])[0]
    some = chance.sample(sorted(stages), min(len(stages), chance.randint(1, 3)))
    if kind == "run" or stage not in stages:
        run(stage, write_in_model(stage, target, value))
    elif kind == "read":
        run(stage, "true")
    elif kind == "kill":
        run_and_kill(stage, write_in_model(stage, target, value))
    elif kind == "look":
        look(stage)
    elif kind == "patch":
        apply_patch(stage)
    elif kind == "edit":
        edit_outside(target, value)
    elif kind == "revert":
        for each, staged in stages[stage].items():
            edit_outside(each, staged.base)
    elif kind == "commit":
        commit_at_once(some)
    else:
        commit_and_kill(*some[:2])
    assert real_files() == real, (step, kind)

for stage in list(stages):
    run(stage, "true")
print("agrees, with", ", ".join(sorted(seen)))
