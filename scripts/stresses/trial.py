"""What a part is given, and where it reports."""

import random
from dataclasses import dataclass
from pathlib import Path

# Far more than any run takes on a slow, busy machine. Only a hang reaches it.
PATIENCE_SECONDS = 120
MOST_LINES = 100


@dataclass
class Trial:
    part: str
    binary: Path
    scratch: Path
    seed: int
    scale: float
    violations: int = 0

    def scaled(self, full: int, least: int = 1) -> int:
        return max(least, round(full * self.scale))

    def dice(self, purpose: str = "") -> random.Random:
        return random.Random(f"{self.seed} {self.part} {purpose}")

    def report(self, figures: str) -> None:
        print(f"{self.part}: {figures}", flush=True)

    def blame(self, case: str, complaints: list[str]) -> None:
        if complaints:
            self.violations += 1
            if self.violations <= MOST_LINES:
                self.report(ascii(f"VIOLATION {case}: {'; '.join(complaints)}")[1:-1][:1000])

    def expect(self, case: str, found: object, wanted: object) -> None:
        self.blame(case, [] if found == wanted else [f"{found!r}, and not {wanted!r}"])
