"""session_model.py ISOLATION SEED: holds seeded random acts in a session against a simple model."""

import json
import random
import subprocess
import sys
from pathlib import Path

isolation, seed = sys.argv[1], int(sys.argv[2])
AGENTS = ["a", "b", "c"]
PATHS = ["x", "y", "d/p", "d/q", "d/e/r"]
LISTING = 'for f in $(find . -path ./state -prune -o -type f -print); do echo "${f#./} $(cat $f)"; done'


def agtsbx(*arguments):
    return subprocess.run(["agtsbx", *arguments], capture_output=True, text=True)


def files_in(listing):
    return dict(line.split() for line in listing.splitlines())


def overlaid(files, writes):
    return {path: text for path, text in {**files, **writes}.items() if text is not None}


class Model:
    def __init__(self):
        self.states = [{path: "0" for path in PATHS[::2]}]
        self.commits = []
        self.views = dict.fromkeys(AGENTS)
        self.writes = {agent: {} for agent in AGENTS}
        self.seen_at = {agent: {} for agent in AGENTS}

    def run(self, agent, path, text):
        """Returns what the agent sees afterwards."""
        if isolation != "snapshot" or self.views[agent] is None:
            self.views[agent] = len(self.commits)
        base, writes = self.states[self.views[agent]], self.writes[agent]
        if not (isolation == "serializable" and any(self.writes[other] for other in AGENTS if other != agent)):
            if text is not None or path in overlaid(base, writes):
                writes[path] = text
                self.seen_at[agent].setdefault(path, self.views[agent])
                if text is None and path not in base:
                    del writes[path], self.seen_at[agent][path]
        # A write that only equals another agent's stays a write.
        for idle in [each for each, seen in self.seen_at[agent].items()
                     if writes[each] == base.get(each) == self.states[seen].get(each)]:
            del writes[idle], self.seen_at[agent][idle]
        return overlaid(base, writes)

    def conflicts(self, agent):
        seen_at = self.seen_at[agent]
        return {(path, other) for path in seen_at for other, paths in self.commits[seen_at[path]:] if path in paths}

    def commit(self, agent, left_out):
        writes = {path: text for path, text in self.writes[agent].items() if path not in left_out}
        if writes:
            self.states.append(overlaid(self.states[-1], writes))
            self.commits.append((agent, set(writes)))
        self.views[agent], self.writes[agent], self.seen_at[agent] = None, {}, {}


model, chance, conflicts = Model(), random.Random(seed), 0
Path("d/e").mkdir(parents=True)
for name, content in model.states[0].items():
    Path(name).write_text(content)
for member in AGENTS:
    agtsbx("trust", "set", member, "1")
assert agtsbx("session", "create", "s", "--isolation", isolation).returncode == 0

for step in range(1, 91):
    actor = chance.choice(AGENTS)
    if chance.random() < 0.65 or model.views[actor] is None:
        target, value = chance.choice(PATHS), chance.choice([str(step), str(step), None])
        act = f"echo {value} >{target}" if value else f"rm -f {target}"
        done = agtsbx("-r", "low", "--network", "none", "--session", "s", "--agent-id", actor,
                      "-c", f"{act}; {LISTING}")
        assert files_in(done.stdout) == model.run(actor, target, value), (step, act, done)
        continue
    expected = model.conflicts(actor)
    answer = json.loads(agtsbx("session", "commit", "s", "--agent-id", actor, "--json").stdout)
    assert {(each["path"], each["agents"][1]) for each in answer["conflicts"]} == expected, (step, answer, expected)
    assert answer["ok"] == (not expected), step
    choice = chance.choice(["mine", "theirs"])
    if expected:
        conflicts += 1
        assert agtsbx("session", "commit", "s", "--agent-id", actor, "--resolve", choice).returncode == 0
    model.commit(actor, {path for path, _ in expected if choice == "theirs"})

assert agtsbx("session", "close", "s", "--apply").returncode == 0
assert files_in(subprocess.check_output(["sh", "-c", LISTING], text=True)) == model.states[-1]
print("agrees,", "with conflicts" if conflicts else "without conflicts")
