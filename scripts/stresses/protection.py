"""What really holds a command: read from outside while it is stopped at its exec, and tried from inside."""

import os
import re
import signal
from dataclasses import dataclass
from pathlib import Path

from . import cgroups
from .place import Record

# Built-ins only, but for the programs under test, so that it also runs at ring 3. It prints what it could do.
PROBE = """
for act; do
  case $act in
    read:*) read -r _ <"${act#*:}" ;;
    write:*) [ -e "${act#*:}" ] && : >>"${act#*:}" ;;
    run:*) ${act#*:} ;;
    connect:*) : <>"/dev/tcp/127.0.0.1/${act#*:}" ;;
    variable:*) [ -v "${act#*:}" ] ;;
    signal:init) kill -0 $PPID ;;
  esac >/dev/null 2>&1 && echo "$act"
done
echo done
"""
# Landlock refuses it from ABI 6.
LANDLOCK_WITNESS = "signal:init"
NAMESPACES = ("user", "mnt", "pid", "net", "ipc", "uts", "cgroup")
RESTRICTIONS = {"ro", "nosuid", "nodev", "noexec"}
CGROUP_LIMITS = ("memory.limit_in_bytes", "cpu.cfs_quota_us", "pids.max", "memory.max", "memory.swap.max", "cpu.max")
COVER = "cover"
# Where an overlay cannot be made, a stage works on a copy, which keeps the writes from the workspace just as well.
STAGE_COPY = "/stages/v1/fix/files/tree"

# By layer, and then by name. What is under "always" depends on no layer.
Facts = dict[str, dict[str, object]]


@dataclass
class Mount:
    source: str
    restrictions: set[str]


@dataclass
class Sight:
    facts: Facts
    mounts: dict[str, Mount]
    present: set[str]  # Those of this run's and the clean run's mount points that exist.


def status_of(process: int | str) -> dict[str, str]:
    lines = Path(f"/proc/{process}/status").read_text().splitlines()
    return {name: value.strip() for name, _, value in (line.partition(":") for line in lines)}


def mount_table(process: int | str) -> list[list[str]]:
    return [line.split() for line in Path(f"/proc/{process}/mountinfo").read_text().splitlines()]


def mounts_of(pid: int) -> dict[str, Mount]:
    table, host_devices = mount_table(pid), {row[2] for row in mount_table("self")}
    own_devices = {row[2] for row in table if row[4] == "/"} - host_devices
    mounts = {}
    for row in table:
        device, root, point, options = row[2:6]
        disk = device if device in host_devices else row[row.index("-") + 1]
        if STAGE_COPY in root:
            disk, root = "overlay", root.partition(STAGE_COPY)[2]
        source = COVER if device in own_devices else f"{disk}:{root.rstrip('/')}"
        mounts[point] = Mount(source, RESTRICTIONS & set(options.split(",")))
    return mounts


def shown_at(mounts: dict[str, Mount], path: str) -> Mount:
    point = path
    while point not in mounts:
        point = os.path.dirname(point)
    mount = mounts[point]
    rest = path[len(point.rstrip("/")):].rstrip("/")
    return mount if mount.source == COVER else Mount(mount.source + rest, mount.restrictions)


def cgroup_facts(pid: int) -> dict[str, object]:
    values = {name: (folder / name).read_text().strip() for folder in cgroups.folders_of(pid)
              for name in (*CGROUP_LIMITS, "memory.memsw.limit_in_bytes", "memory.swappiness")
              if folder.name.startswith("agtsbx") and (folder / name).exists()}
    holds_swap = (values.pop("memory.memsw.limit_in_bytes", "") == values.get("memory.limit_in_bytes"),
                  values.pop("memory.swappiness", "") == "0")
    return {**values, "own cgroup": bool(values), "swap is held": any(holds_swap)}


def limits_of(process: int | str) -> dict[str, object]:
    rows = [re.split(r"\s\s+", line) for line in Path(f"/proc/{process}/limits").read_text().splitlines()[1:]]
    return {row[0]: row[1:3] for row in rows}


def look_at(pid: int, helpers: list[int], clean: Sight | None) -> Sight:
    status, limits, mounts = status_of(pid), limits_of(pid), mounts_of(pid)
    own = {name: os.readlink(f"/proc/{pid}/ns/{name}") != os.readlink(f"/proc/self/ns/{name}") for name in NAMESPACES}
    if not own["user"]:  # The limit then counts the caller's other processes, whose number changes.
        limits["Max processes"] = limits["Max processes"] != limits_of("self")["Max processes"]
    sets = ["CapInh", "CapPrm", "CapEff", "CapAmb", *(["CapBnd"] if own["user"] else [])]
    facts: Facts = {
        "namespaces": {f"own {name} namespace": is_own for name, is_own in own.items()},
        "seccomp": {name: status[name] for name in ("Seccomp", "Seccomp_filters")},
        "capabilities": {"capabilities held": [name for name in sets if int(status[name], 16)]},
        "no_new_privileges": {"NoNewPrivs": status["NoNewPrivs"]},
        "non_root": {name: status[name].split() for name in ("Uid", "Gid", "Groups")},
        "cgroup": cgroup_facts(pid),
        "always": {
            **limits,
            "descriptors": sorted(os.listdir(f"/proc/{pid}/fd")),
            "own session": os.getsid(pid) != os.getsid(0),
            "interfaces": len(Path(f"/proc/{pid}/net/dev").read_text().splitlines()[2:]),
            "unconfined helpers": sum(not is_confined(helper) for helper in helpers),
        },
    }
    points = {*mounts, *(clean.mounts if clean else ())}
    return Sight(facts, mounts, {point for point in points if os.path.lexists(f"/proc/{pid}/root{point}")})


def is_dying(pid: int) -> bool:
    status = status_of(pid)
    has_kill = (int(status["SigPnd"], 16) | int(status["ShdPnd"], 16)) >> (signal.SIGKILL - 1) & 1
    return bool(has_kill) or "VmSize" not in status


def is_confined(pid: int) -> bool:
    status = status_of(pid)
    return (status["Seccomp"], status["NoNewPrivs"], int(status["CapEff"], 16)) == ("2", "1", 0) or is_dying(pid)


def is_claimed(result: Record, layer: str) -> bool:
    return bool(result.get("layers", {}).get(layer) != "unavailable")


def false_claims(sight: Sight, result: Record) -> list[str]:
    """Judges the clean run by itself, since the others are judged by it."""
    facts = sight.facts
    holds = {
        "namespaces": all(facts["namespaces"].values()),
        "seccomp": facts["seccomp"]["Seccomp"] == "2",
        "capabilities": not facts["capabilities"]["capabilities held"],
        "no_new_privileges": facts["no_new_privileges"]["NoNewPrivs"] == "1",
        "non_root": facts["non_root"]["Uid"] != ["0"] * 4,
        "cgroup": facts["cgroup"]["own cgroup"],
        "always": facts["always"]["descriptors"] == ["0", "1", "2"] and not facts["always"]["unconfined helpers"],
    }
    return [f"{layer} does not hold: {facts[layer]}" for layer in holds
            if is_claimed(result, layer) and not holds[layer]]


def losses(sight: Sight, clean: Sight, result: Record) -> list[str]:
    """What the clean run had and this one lacks, though its result does not say so."""
    found = [f"{name} is {sight.facts[layer].get(name)}, not {value}"
             for layer, facts in clean.facts.items() if is_claimed(result, layer)
             for name, value in facts.items() if sight.facts[layer].get(name) != value]
    for path in sorted(sight.present):
        now, before = shown_at(sight.mounts, path), shown_at(clean.mounts, path)
        if now.source == COVER and "ro" in now.restrictions:
            continue
        if now.source != before.source:
            found.append(f"{path} shows {now.source}, not {before.source}")
        elif lost := before.restrictions - now.restrictions:
            found.append(f"{path} is not {', '.join(sorted(lost))}")
    return found
