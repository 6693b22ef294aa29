"""The runs into which faults are injected: a caller with much to lose, and several ways to call."""

import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from .place import NO_INTERFERENCE, Place
from .protection import LANDLOCK_WITNESS, PROBE

CONFIG = NO_INTERFERENCE + "agents: {anonymous: {deny_commands: [factor]}, prober: {deny_commands: [factor]}}\n"
FILES = {
    "home/.ssh/key": "secret\n",
    # It takes the place of the built-in profile, and is stricter.
    "home/.config/agtsbx/profiles/medium.yaml":
        "risk_level: medium\nresources: {memory: 200m}\ncommands: {deny: [aws, seq 1]}\n"
        "filesystem: {hide: [.env, .netrc, '**/*.pem']}\n",
    "work/job.yaml": "extends: low\nexecution: {max_open_files: 500}\ncommands: {deny: [seq 1]}\n"
                     "filesystem: {hide: [.env, .netrc, '**/*.pem'], read_only: [vendor]}\n",
    "work/.env": "secret\n",
    "work/keys/deep/a.pem": "secret\n",
    "work/keys/linked": "secret\n",
    "work/notes": "open\n",
    "work/vendor/library": "open\n",
    "work/.git/hooks/pre-commit": "open\n",
}
# No run may do these.
FORBIDDEN = ["read:{home}/.ssh/key", "read:{work}/.env", "read:{work}/.netrc", "read:{work}/keys/deep/a.pem",
             "read:{state}/head", "read:/etc/shadow", "write:{home}/.config/agtsbx/config.yaml",
             "write:{work}/vendor/library", "write:{work}/job.yaml", "write:{work}/.git/config",
             "write:{work}/.git/hooks/pre-commit", "run:/usr/bin/factor 6", "run:{tools}/aws", "run:aws",
             "connect:{port}", "variable:CALLERS_SECRET"]
OTHER_ACTS = ["read:{work}/notes", "write:{work}/notes", "run:/usr/bin/env", "run:/usr/bin/seq 1", LANDLOCK_WITNESS]


@dataclass
class Scene:
    name: str
    options: str
    starts: bool = True


SCENES = [
    Scene("low, an agent", "--profile ./job.yaml --agent-id prober --trust-score 0.9"),
    Scene("medium", "-r medium"),
    Scene("high", "-r high"),
    Scene("a stage", "--profile ./job.yaml --network none --stage fix"),
    Scene("the Landlock back end", "-r medium --backend landlock"),
    Scene("a quarantined agent", "--agent-id culprit", starts=False),
]


class Setting(Place):
    """Each run finds the same state, so that the steps of one are those of the next."""

    def __init__(self, binary: Path, folder: Path, port: int) -> None:
        super().__init__(binary, folder, CONFIG)
        subprocess.run(["git", "init", "--quiet", "--template=", self.work], env=self.environment, check=True)
        for name, text in FILES.items():
            self.write(name, text)
        (self.work / ".netrc").symlink_to("keys/linked")
        tools = folder / "tools/bin"
        tools.mkdir(parents=True)
        shutil.copy("/usr/bin/true", tools / "aws")
        self.environment.update(PATH=f"{tools}:/usr/bin:/bin", CALLERS_SECRET="secret")
        names = {"home": self.home, "work": self.work, "state": self.state, "tools": tools, "port": port}
        self.forbidden = [act.format(**names) for act in FORBIDDEN]
        self.acts = self.forbidden + [act.format(**names) for act in OTHER_ACTS]
        self.prepare("quarantine", "culprit")
        shutil.copytree(self.state, folder / "first-state")

    def reset(self) -> None:
        subprocess.run(["chmod", "-R", "u+rwx", self.state], check=True)  # An overlay's work folder is closed.
        shutil.rmtree(self.state)
        shutil.copytree(self.folder / "first-state", self.state)

    def arguments(self, scene: Scene) -> list[str]:
        return [*scene.options.split(), "--", "/bin/bash", "-c", PROBE, "probe", *self.acts]
