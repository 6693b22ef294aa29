"""Spreads traced runs over processes, since a tracer waits for all of its children."""

import os
import pickle
import tempfile
import traceback
from collections.abc import Callable, Sequence
from typing import TypeVar

Case = TypeVar("Case")
Verdict = TypeVar("Verdict")
WORKERS = 3


def share_out(work: Callable[[int, Sequence[Case]], list[Verdict]], cases: Sequence[Case]) -> list[Verdict]:
    """Each worker gets its number and its share of the cases."""
    started = []
    for number in range(WORKERS):
        answer = tempfile.TemporaryFile(dir=".")
        if (pid := os.fork()) == 0:
            try:
                pickle.dump(work(number, cases[number::WORKERS]), answer)
                answer.flush()
                os._exit(0)
            except Exception:
                traceback.print_exc()
            finally:
                os._exit(1)
        started.append((pid, answer))
    verdicts = []
    for pid, answer in started:
        with answer:
            if os.waitpid(pid, 0)[1] != 0:
                raise RuntimeError("a worker failed")
            answer.seek(0)
            verdicts += pickle.load(answer)
    return verdicts
